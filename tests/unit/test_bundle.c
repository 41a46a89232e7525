/* A bundle as a job makes it: from each module's own sum, with tests and texts, and stored as
 * separate blocks. */
#include "coverage/bundle/builder.h"
#include "shared/base/writer.h"
#include "shared/profile/names.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"

/* One file. Lines 1 to 5 have counter 0, and line 3 within them has counter 1. */
#define FUNCTION LITERAL("\1\1\0\2\1\1\1\4\2\5\2\1\0\x09")
#define TEXT "a\nb\nc\nd\ne\n"

/* A program whose one function, f0, lies in a source of this name. */
typedef struct {
    GString *file_lists;
    GString *functions;
    CounterSum *sum;
    CountTable *counts;
} Sample;

static void sample_clear(Sample *sample) {
    g_string_free(sample->file_lists, TRUE);
    g_string_free(sample->functions, TRUE);
    count_table_free(sample->counts);
    counter_sum_free(sample->sum);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static Sample add_sample(BundleBuilder *builder, char source, const uint64_t *counters) {
    g_autoptr(Module) module = synthetic_module("f", (uint32_t[]){2}, 1);
    Sample sample = {g_string_new(NULL), g_string_new(NULL), counter_sum_new(module), NULL};
    counter_sum_add_function(sample.sum, 0, counters, NULL, NULL);
    sample.counts = count_table_of_sum(sample.sum);

    const uint8_t names[] = {2, 5, 0, 2, '/', 's', 1, (uint8_t)source};
    Bytes list = {names, sizeof names};
    write_u32(sample.file_lists, 0);
    write_u32(sample.file_lists, (uint32_t)list.size);
    write_u32(sample.file_lists, 0);
    write_u32(sample.file_lists, 6);
    write_bytes(sample.file_lists, list);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    write_u64(sample.functions, module_record(module, 0).name_hash);
    write_u32(sample.functions, (uint32_t)FUNCTION.size);
    write_u64(sample.functions, module_record(module, 0).function_hash);
    write_u64(sample.functions, name_hash(md5, list));
    write_bytes(sample.functions, FUNCTION);

    ModuleInput input = {.path = "/bin/p",
                         .build = "ab",
                         .file_lists = bytes_written(sample.file_lists),
                         .functions = bytes_written(sample.functions),
                         .names = {module_info(module)->names},
                         .counts = sample.counts};
    g_assert_true(bundle_builder_add_module(builder, &input, NULL));
    return sample;
}

static Bundle *make_bundle(bool without_texts) {
    g_autoptr(BundleBuilder) builder =
        bundle_builder_new(&(BundleSettings){.name = "job", .purpose = BUNDLE_TO_KEEP});
    g_auto(Sample) first = add_sample(builder, 'a', (uint64_t[]){7, 0});
    g_auto(Sample) second = add_sample(builder, 'b', (uint64_t[]){0, 0});
    g_auto(Sample) third = add_sample(builder, 'a', (uint64_t[]){2, 1});
    g_autoptr(GBytes) text = g_bytes_new_static(TEXT, strlen(TEXT));
    ContentHash hash = content_hash(bytes_of(text));
    if (without_texts)
        bundle_builder_add_source_hash(builder, "/s/a", &hash, true);
    else
        bundle_builder_add_source(builder, "/s/a", text, true);
    g_autoptr(GPtrArray) missing = bundle_builder_missing_sources(builder);
    g_assert_cmpuint(missing->len, ==, 1);
    g_assert_cmpstr(missing->pdata[0], ==, "/s/b");

    json_auto_t *summary = json_pack("{s:s}", "label", "night");
    const BundleTest tests[] = {{"one", "PASS", VERDICT__PASSED, 30, 1},
                                {"two", NULL, VERDICT__FAILED, 5000, 3}};
    return bundle_builder_finish(
        builder, &(JobInput){.summary = summary, .tests = tests, .test_count = 2}, NULL);
}

/* As a farm would put it together from its store. */
static Bundle *through_blocks(const Bundle *bundle) {
    g_autoptr(GPtrArray) blocks = bundle_blocks(bundle);
    BlockSet *set = block_set_new();
    for (guint i = 0; i < blocks->len; i++)
        block_set_add_packed(set, blocks->pdata[i]);
    return bundle_of_blocks(set, &((const Block *)blocks->pdata[0])->hash, "copy", NULL);
}

static void describe_test(const BundleTest *test, guint job, void *text) {
    g_string_append_printf(text, "%u %s %s %u %u %u;", job, test->name, test->code, test->verdict,
                           test->duration_ms, test->attempts);
}

static void test_modules_keep_their_own_counts(void) {
    g_autoptr(Bundle) made = make_bundle(false);
    g_autoptr(Bundle) bundle = through_blocks(made);
    g_assert_cmpuint(bundle->warnings->len, ==, 0);
    const BundleFile *file = bundle_find_file(bundle, "/s/a");
    g_autoptr(SourceCoverage) coverage = bundle_coverage(bundle, file, SOURCE_EVERYTHING, NULL);
    g_assert_cmpuint(lines_find(coverage->lines, 2)->count, ==, 9);
    g_assert_null(lines_find(coverage->lines, 6));
    g_assert_cmpuint(coverage->regions->len, ==, 2);
    g_assert_cmpuint(g_array_index(coverage->regions, Point, 1).count, ==, 1);
    SourceFunction function = g_array_index(coverage->functions, SourceFunction, 0);
    g_assert_cmpstr(function.name, ==, "f0");
    g_assert_cmpuint(function.calls, ==, 9);
    g_assert_cmpuint(function.extent.last_line, ==, 5);
    g_assert_cmpmem(&coverage->totals, sizeof(Shares), &file->totals, sizeof(Shares));

    Share namesake = bundle_find_file(bundle, "/s/b")->totals.of[MEASURE_LINES];
    g_assert_cmpuint(namesake.covered, ==, 0);
    g_assert_cmpuint(namesake.count, ==, 5);
}

static void test_the_job_is_kept(void) {
    g_autoptr(Bundle) made = make_bundle(false);
    g_autoptr(Bundle) bundle = through_blocks(made);
    json_auto_t *summary = bundle_summary(bundle, 0, NULL);
    g_assert_cmpstr(json_string_value(json_object_get(summary, "label")), ==, "night");
    g_autoptr(GString) tests = g_string_new(NULL);
    g_assert_true(bundle_each_test(bundle, describe_test, tests, NULL));
    g_assert_cmpstr(tests->str, ==, "0 one PASS 1 30 1;0 two  2 5000 3;");
    const BundleFile *file = bundle_find_file(bundle, "/s/a");
    g_autoptr(GBytes) text = bundle_text(bundle, file, NULL);
    g_assert_true(bytes_equal(bytes_of(text), bytes_of_text(TEXT)) && file->is_newer);
    g_assert_false(bundle_has_index(bundle));
}

static void test_texts_can_be_kept_out(void) {
    g_autoptr(Bundle) bundle = make_bundle(true);
    const BundleFile *file = bundle_find_file(bundle, "/s/a");
    ContentHash hash = content_hash(bytes_of_text(TEXT));
    g_assert_true(content_hash_equal(&file->text, &hash));
    g_autoptr(GError) error = NULL;
    g_assert_null(bundle_text(bundle, file, &error));
    g_assert_cmpstr(error->message, ==, "job was made without the text of /s/a");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bundle/modules-keep-their-own-counts", test_modules_keep_their_own_counts);
    g_test_add_func("/bundle/the-job-is-kept", test_the_job_is_kept);
    g_test_add_func("/bundle/texts-can-be-kept-out", test_texts_can_be_kept_out);
    return g_test_run();
}
