/* An indexed profile, inspected and merged with itself. */
#include "client/inspect/inspect.h"
#include "client/merge/indexed_sums.h"
#include "shared/job/problem.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    IndexedProfile profile;
    if (!indexed_read((Bytes){data, size}, &profile, NULL))
        return 0;
    g_autoptr(GPtrArray) problems = problem_array_new();
    json_decref(inspect_file(fuzz_file((Bytes){data, size}),
                             &(InspectOptions){.list_functions = true}, problems, NULL));
    g_autoptr(IndexedSums) sums = indexed_sums_new();
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(ReduceInput));
    if (indexed_sums_add(sums, &profile, "b", 1, NULL) &&
        indexed_sums_add(sums, &profile, "a", 3, NULL) && indexed_sums_finish(sums, inputs, NULL))
        fuzz_check_reduce((const ReduceInput *)inputs->data, inputs->len, size);
    return 0;
}
