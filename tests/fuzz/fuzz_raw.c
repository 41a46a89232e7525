/* A raw file, all the way to an indexed profile. */
#include "tests/fuzz/support.h"

static void check_template(const RawProfile *raw, const Module *module) {
    RawProfile view;
    g_assert_true(raw_profile_from_template(&raw->parts, &view, NULL));
    g_assert_true(module_matches(module, &view));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GArray) profiles = raw_file_read((Bytes){data, size}, NULL);
    if (!profiles)
        return 0;
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func((GDestroyNotify)counter_sum_free);
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(ReduceInput));
    for (guint i = 0; i < profiles->len; i++) {
        const RawProfile *raw = &g_array_index(profiles, RawProfile, i);
        g_autoptr(Module) module = module_from_raw(raw, NULL);
        if (!module)
            continue;
        check_template(raw, module);
        CounterSum *sum = counter_sum_new(module);
        g_ptr_array_add(sums, sum);
        g_assert_true(counter_sum_add_raw(sum, raw, NULL));
        fuzz_check_encoding(sum);
        g_array_append_val(inputs, ((ReduceInput){.sum = sum, .path = "input"}));
    }
    fuzz_check_reduce((const ReduceInput *)inputs->data, inputs->len, size / 8);
    return 0;
}
