/* The head of a shipped program, as a worker reads it before any test. */
#include "shared/binary/platform.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_auto(ProgramNeeds) needs = program_needs((Bytes){data, size});
    g_assert_cmpint(!!needs.foreign + !!needs.loader + !!needs.interpreter, <=, 1);
    g_assert_true(needs.interpreter || !needs.command);
    return 0;
}
