#include "coverage/report/subject.h"

#include "shared/base/json.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

Subject *subject_new(const char *name, const char *profile, json_t *summary, GError **error) {
    g_autoptr(Subject) subject = g_new0(Subject, 1);
    subject->name = g_strdup(name);
    subject->summary = json_incref(summary);
    subject->path = g_canonicalize_filename(profile, NULL);
    subject->content = map_file(profile, error);
    if (!subject->content)
        return NULL;
    if (indexed_read(bytes_of(subject->content), &subject->profile, error))
        return g_steal_pointer(&subject);
    g_prefix_error(error, "%s: ", profile);
    return NULL;
}

void subject_free(Subject *subject) {
    if (!subject)
        return;
    g_free(subject->name);
    json_decref(subject->summary);
    g_free(subject->path);
    g_bytes_unref(subject->content);
    g_free(subject);
}

bool subject_is_incomplete(const Subject *subject) {
    return subject->summary && !json_is_true(json_object_get(subject->summary, SUMMARY_COMPLETE));
}

/* A summary has the gravest first. */
const char *subject_first_loss(const Subject *subject) {
    const json_t *problem = json_array_get(json_object_get(subject->summary, SUMMARY_PROBLEMS), 0);
    return json_string_value(json_object_get(problem, SUMMARY_PROBLEM_MESSAGE));
}

/* The figures lack what these programs ran, in the libraries that they use too. */
static void append_uncounted(GString *title, const json_t *left_out) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(left_out); i++) {
        const json_t *module = json_array_get(left_out, i);
        if (json_is_true(json_object_get(module, SUMMARY_MODULE_WARNED)) && count++ == 0)
            g_string_append_printf(title, "; built during the job and NOT COUNTED: %s",
                                   json_text_at(module, SUMMARY_MODULE_PATH));
    }
    if (count > 1)
        g_string_append_printf(title, " and %zu more", count - 1);
}

char *subject_title(const Subject *subject) {
    const json_t *tests = json_object_get(subject->summary, SUMMARY_TESTS);
    const json_t *shard = json_object_get(subject->summary, SUMMARY_SHARD);
    GString *title = g_string_new(subject->name);
    if (!subject->summary)
        g_string_append(title, " (no record of its job)");
    if (shard)
        g_string_append_printf(title, ", shard %d of %d",
                               (int)json_integer_at(shard, SUMMARY_SHARD_INDEX),
                               (int)json_integer_at(shard, SUMMARY_SHARD_COUNT));
    if (tests)
        g_string_append_printf(title, " (%d passed, %d failed, %d skipped)",
                               (int)json_integer_at(tests, SUMMARY_TESTS_PASSED),
                               (int)json_integer_at(tests, SUMMARY_TESTS_FAILED),
                               (int)json_integer_at(tests, SUMMARY_TESTS_SKIPPED));
    append_uncounted(title, json_object_get(subject->summary, SUMMARY_LEFT_OUT));
    return g_string_free(title, FALSE);
}
