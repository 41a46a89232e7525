/* A module and some counts, as a coordinator gets them from a worker. */
#include "shared/base/writer.h"
#include "tests/fuzz/support.h"

enum {
    PLACES_TRIED = 1 << 16 /* more are legal, and only slow */
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* No compiler writes these encodings, so the seeds are raw files, and their first mutation is what
 * a worker makes of them. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                               unsigned seed G_GNUC_UNUSED) {
    g_autoptr(GArray) profiles = raw_file_read((Bytes){data, size}, NULL);
    const RawProfile *raw = profiles ? &g_array_index(profiles, RawProfile, 0) : NULL;
    g_autoptr(Module) module = raw ? module_from_raw(raw, NULL) : NULL;
    if (!module)
        return LLVMFuzzerMutate(data, size, capacity);
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    counter_sum_add_raw(sum, raw, NULL);
    g_autoptr(GBytes) counts = counter_sum_encode(sum);
    g_autoptr(GString) input = g_string_new(NULL);
    write_u32(input, (uint32_t)g_bytes_get_size(module_encoding(module)));
    write_bytes(input, bytes_of(module_encoding(module)));
    write_bytes(input, bytes_of(counts));
    memcpy(data, input->str, MIN(input->len, capacity));
    return MIN(input->len, capacity);
}

static void check_restricted(Module *module, Bytes counts) {
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (module_info(module)->shape.records > 0) {
        FunctionRecord first = module_record(module, 0);
        g_array_append_val(kept, first.name_hash);
    }
    g_autoptr(Module) restricted = module_restrict(module, kept, NULL);
    g_assert_true(!restricted || counts_check(restricted, counts, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (raw_file_has_magic((Bytes){data, size}))
        return 0;
    Bytes encoded;
    Bytes counts;
    fuzz_split((Bytes){data, size}, &encoded, &counts);
    g_autoptr(GBytes) encoding = g_bytes_new(encoded.data, encoded.size);
    g_autoptr(Module) module = module_decode(encoding, NULL);
    const ProfileShape *shape = module ? &module_info(module)->shape : NULL;
    if (!shape || shape->counters + shape->bitmap_bytes + shape->sites > PLACES_TRIED)
        return 0;
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    if (counter_sum_add(sum, counts, NULL))
        check_restricted(module, counts);
    fuzz_check_encoding(sum);
    ReduceInput input = {.sum = sum, .path = "input"};
    fuzz_check_reduce((ReduceInput[]){input, input}, 2, size);
    return 0;
}
