/* Raw profiles and templates that are built field by field, so that each can be damaged alone. */
#include "shared/base/writer.h"
#include "shared/profile/counter_sum.h"
#include "shared/profile/names.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"
#include "worker/capture/preload/protocol.h"
#include "worker/capture/template.h"

/* Where the parts of sound_profile start. */
enum {
    RECORD = 128,
    COUNTERS = RECORD + 64,
    BITMAP = COUNTERS + 16,
    NAMES = BITMAP + 8,
    VALUES = NAMES + 8,
    END = VALUES + 40,
    NAMES_SIZE = 3,
};

#define SOUND_COUNTS LITERAL("\1\7\1\5\0\1\3\0\1\1\x08\2\0")

/* Version 10. The function f counted 7 and 5, set two bits, and copied 8 bytes twice. */
static GString *sound_profile(void) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    const uint64_t words[] = {
        // clang-format off
        UINT64_C(0xff6c70726f667281), PROFILE_IR | 10,
        0, 1, 0, 2, 0, 1, 7, NAMES_SIZE, 0, 0, 0, 0, 0, 2,
        name_hash(md5, LITERAL("f")), 99, 0, 0, 0, 0, 2 | UINT64_C(1) << 48, UINT64_C(1) << 32,
        7, 5,
        3,
        1 | 'f' << 16,
        40 | UINT64_C(1) << 32, VALUE_MEMORY_SIZE | UINT64_C(1) << 32, 1, 8, 2,
        // clang-format on
    };
    GString *file = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        write_u64(file, words[i]);
    g_assert_cmpuint(file->len, ==, END);
    return file;
}

static RawProfile only_profile(const GString *file) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) profiles = raw_file_read(bytes_written(file), &error);
    g_assert_no_error(error);
    g_assert_cmpuint(profiles->len, ==, 1);
    return g_array_index(profiles, RawProfile, 0);
}

static void assert_sum(const CounterSum *sum, Bytes expected) {
    g_autoptr(GBytes) counts = counter_sum_encode(sum);
    assert_bytes(bytes_of(counts), expected);
}

static void test_every_cut_is_named(void) {
    g_autoptr(GString) file = sound_profile();
    for (size_t size = 1; size < END; size++) {
        g_autofree uint8_t *cut = g_memdup2(file->str, size);
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) profiles = raw_file_read((Bytes){cut, size}, &error);
        if (size == VALUES) { /* as continuous mode leaves it */
            g_assert_true(g_array_index(profiles, RawProfile, 0).lacks_values);
            continue;
        }
        g_assert_null(profiles);
        g_assert_error(error, PROFILE_ERROR, PROFILE_TRUNCATED);
    }
}

static void test_damaged_values(void) {
    const struct {
        size_t offset;
        char byte;
    } damages[] = {
        {VALUES, 41},                    /* a size that is no whole number of words */
        {VALUES + 4, 4},                 /* more kinds than there are */
        {VALUES + 8, 3},                 /* an unknown kind */
        {VALUES + 8, VALUE_CALL_TARGET}, /* one that the record has no site for */
        {VALUES + 12, 2},                /* more sites than the record has */
        {VALUES + 16, 2},                /* more values than fit the block */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_autoptr(GString) file = sound_profile();
        file->str[damages[i].offset] = damages[i].byte;
        g_autoptr(GError) error = NULL;
        g_assert_null(raw_file_read(bytes_written(file), &error));
        g_assert_error(error, PROFILE_ERROR, PROFILE_INCONSISTENT);
        assert_refused(error, "the value profile of function record 1 is damaged");
    }
}

static void test_profile_of_another_module_adds_nothing(void) {
    g_autoptr(GString) file = sound_profile();
    RawProfile raw = only_profile(file);
    const FunctionRecord records[] = {
        {.counter_count = 3, .bitmap_size = 1, .site_counts = {0, 1}},
        {.counter_count = 2, .bitmap_size = 2, .site_counts = {0, 1}},
        {.counter_count = 2, .bitmap_size = 1, .site_counts = {0, 2}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        g_autoptr(Module) other = synthetic_module_of("f", PROFILE_IR, &records[i], 1);
        g_autoptr(CounterSum) sum = counter_sum_new(other);
        g_autoptr(GError) error = NULL;
        g_assert_false(counter_sum_add_raw(sum, &raw, &error));
        assert_refused(error, "its counters are not those of module *");
        assert_sum(sum, LITERAL("\0\0\0"));
    }
}

static void test_weights_leave_bitmaps_alone(void) {
    g_autoptr(GString) file = sound_profile();
    RawProfile raw = only_profile(file);
    g_autoptr(Module) module = module_from_raw(&raw, NULL);
    g_autoptr(CounterSum) once = counter_sum_new(module);
    g_assert_true(counter_sum_add_raw(once, &raw, NULL));
    assert_sum(once, SOUND_COUNTS);

    g_autoptr(CounterSum) total = counter_sum_new(module);
    g_assert_false(counter_sum_add(total, LITERAL("\0\1\x80\2\0\0"), NULL)); /* a byte of 256 */
    g_assert_true(counter_sum_add(total, LITERAL("\0\1\5\0\0"), NULL));
    counter_sum_add_sum(total, once, 3);
    assert_sum(total, LITERAL("\1\x15\1\x0f\0\1\7\0\1\1\x08\6\0"));
}

static GString *template_of(const GString *profile, size_t names_size) {
    const uint8_t *start = (const uint8_t *)profile->str;
    const Bytes parts[TEMPLATE_PARTS] = {
        {start, RECORD}, {0}, {start + RECORD, COUNTERS - RECORD}, {start + NAMES, names_size}};
    GString *file = g_string_new(NULL);
    for (size_t i = 0; i < TEMPLATE_PARTS; i++)
        write_u64(file, parts[i].size);
    for (size_t i = 0; i < TEMPLATE_PARTS; i++)
        write_bytes(file, parts[i]);
    return file;
}

static void test_templates(void) {
    g_autoptr(GString) profile = sound_profile();
    RawProfile whole = only_profile(profile);
    g_autoptr(Module) module = module_from_raw(&whole, NULL);
    g_autoptr(GString) sound = template_of(profile, NAMES_SIZE);
    RawProfile raw;
    g_assert_true(template_read(bytes_written(sound), &raw, NULL));
    g_autoptr(Module) same = module_from_raw(&raw, NULL);
    g_assert_true(content_hash_equal(module_id(same), module_id(module)));

    g_autoptr(GError) error = NULL;
    while (sound->len > 0) {
        g_string_truncate(sound, sound->len - 1);
        g_assert_false(template_read(bytes_written(sound), &raw, &error));
        assert_refused(error, "its records and names are cut short");
    }
    g_autoptr(GString) longer = template_of(profile, NAMES_SIZE + 1);
    g_assert_false(template_read(bytes_written(longer), &raw, &error));
    assert_refused(error, "its records and names are not of the sizes that its header gives");
    profile->str[8] = 99;
    g_autoptr(GString) newer = template_of(profile, NAMES_SIZE);
    g_assert_false(template_read(bytes_written(newer), &raw, &error));
    assert_refused(error, "it has raw version 99, and covfarm reads versions 8 to 11 *");
}

static void test_damaged_module(void) {
    const struct {
        size_t offset;
        uint8_t byte;
        const char *message;
    } damages[] = {
        {0, 0, "it is not a covfarm module"},
        {16, 1, "the module's header is damaged"}, /* an unknown flag */
        {28, 1, "function record 1 of 1 points outside its counters"},
        {32, 0, "function record 1 of 1 points outside its counters"},
        {36, 0, "function record 1 of 1 points outside its counters"},
        {31, 0x20, "it claims 536870916 counters; the limit is 268435456"},
        {48, NAMES_SIZE - 1, "the module's header is damaged"}, /* a byte is left over */
    };
    g_autoptr(GString) profile = sound_profile();
    RawProfile raw = only_profile(profile);
    g_autoptr(Module) module = module_from_raw(&raw, NULL);
    Bytes sound = bytes_of(module_encoding(module));
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        uint8_t *copy = g_memdup2(sound.data, sound.size);
        copy[damages[i].offset] = damages[i].byte;
        g_autoptr(GBytes) damaged = g_bytes_new_take(copy, sound.size);
        g_autoptr(GError) error = NULL;
        g_assert_null(module_decode(damaged, &error));
        assert_refused(error, damages[i].message);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/raw/every-cut", test_every_cut_is_named);
    g_test_add_func("/raw/damaged-values", test_damaged_values);
    g_test_add_func("/raw/another-module", test_profile_of_another_module_adds_nothing);
    g_test_add_func("/raw/weights", test_weights_leave_bitmaps_alone);
    g_test_add_func("/raw/templates", test_templates);
    g_test_add_func("/raw/damaged-module", test_damaged_module);
    return g_test_run();
}
