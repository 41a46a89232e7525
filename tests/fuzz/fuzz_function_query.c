/* What a person asks for, and a function's name in a profile. */
#include "coverage/query/function_query.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes asked;
    Bytes named;
    fuzz_split((Bytes){data, size}, &asked, &named);
    g_autofree char *text = text_of_bytes(asked);
    g_autofree char *name = text_of_bytes(named);
    g_autoptr(FunctionQuery) query = function_query_new(text);
    function_query_matches(query, name);
    g_free(function_readable_name(name));
    g_assert_true(function_query_matches(query, text));
    return 0;
}
