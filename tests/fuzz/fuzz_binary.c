/* An ELF file: its facts, its compiler, and the records of a correlated build. */
#include "client/inspect/inspect.h"
#include "shared/binary/correlate.h"
#include "shared/job/problem.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file((Bytes){data, size});
    g_autoptr(Binary) binary = binary_open(path, NULL);
    if (!binary)
        return 0;
    g_autoptr(GPtrArray) problems = problem_array_new();
    json_decref(inspect_file(path, &(InspectOptions){0}, problems, NULL));

    RawProfile raw = {
        .version = RAW_VERSION_NEWEST,
        .pointer_size = binary_facts(binary)->pointer_size,
        .shape.counters = (uint16_t)(binary_section(binary, "__llvm_prf_cnts").size / 8),
        .shape.bitmap_bytes = (uint16_t)binary_section(binary, "__llvm_prf_bits").size,
    };
    g_autoptr(Module) module = binary_correlated_module(binary, &raw, NULL);
    if (module)
        module_prepare(module);
    return 0;
}
