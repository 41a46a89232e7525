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
    if (indexed_read_records(bytes_of(subject->content), &subject->profile, error))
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

bool summary_is_incomplete(const json_t *summary) {
    return json_is_object(summary) && !json_is_true(json_object_get(summary, SUMMARY_COMPLETE));
}

/* A summary has the gravest first. */
const char *summary_first_loss(const json_t *summary) {
    const json_t *problem = json_array_get(json_object_get(summary, SUMMARY_PROBLEMS), 0);
    return json_string_value(json_object_get(problem, SUMMARY_PROBLEM_MESSAGE));
}

static void append_paths(GString *title, const char *cause, const json_t *paths) {
    const char *first = json_string_value(json_array_get(paths, 0));
    if (first)
        g_string_append_printf(title, "; %s and NOT COUNTED: %s", cause, first);
    if (first && json_array_size(paths) > 1)
        g_string_append_printf(title, " and %zu more", json_array_size(paths) - 1);
}

/* The figures lack what these programs ran. */
static void append_uncounted(GString *title, const json_t *summaries) {
    json_auto_t *built = json_array();
    json_auto_t *absent = json_array();
    for (size_t job = 0; job < json_array_size(summaries); job++) {
        const json_t *summary = json_array_get(summaries, job);
        const json_t *left_out = json_object_get(summary, SUMMARY_LEFT_OUT);
        for (size_t i = 0; i < json_array_size(left_out); i++) {
            const json_t *module = json_array_get(left_out, i);
            if (json_is_true(json_object_get(module, SUMMARY_MODULE_WARNED)))
                json_array_append(built, json_object_get(module, SUMMARY_MODULE_PATH));
        }
        json_array_extend(absent, json_object_get(summary, SUMMARY_ABSENT_MODULES));
    }
    append_paths(title, "built during the job", built);
    append_paths(title, "gone since the job", absent);
}

static unsigned count_tests(const json_t *summaries, const char *key) {
    unsigned count = 0;
    for (size_t i = 0; i < json_array_size(summaries); i++)
        count += (unsigned)json_integer_at(
            json_object_get(json_array_get(summaries, i), SUMMARY_TESTS), key);
    return count;
}

char *summaries_title(const char *name, const json_t *summaries) {
    size_t jobs = json_array_size(summaries);
    bool all_known = true;
    bool has_tests = false;
    for (size_t i = 0; i < jobs; i++) {
        all_known &= json_is_object(json_array_get(summaries, i));
        has_tests |= json_object_get(json_array_get(summaries, i), SUMMARY_TESTS) != NULL;
    }
    const json_t *shard = json_object_get(json_array_get(summaries, 0), SUMMARY_SHARD);
    GString *title = g_string_new(name);
    if (!all_known)
        g_string_append(title, jobs > 1 ? " (no record of one job)" : " (no record of its job)");
    if (jobs > 1)
        g_string_append_printf(title, ", %zu jobs", jobs);
    else if (shard)
        g_string_append_printf(title, ", shard %d of %d",
                               (int)json_integer_at(shard, SUMMARY_SHARD_INDEX),
                               (int)json_integer_at(shard, SUMMARY_SHARD_COUNT));
    if (has_tests)
        g_string_append_printf(title, " (%u passed, %u failed, %u skipped)",
                               count_tests(summaries, SUMMARY_TESTS_PASSED),
                               count_tests(summaries, SUMMARY_TESTS_FAILED),
                               count_tests(summaries, SUMMARY_TESTS_SKIPPED));
    unsigned reused = count_tests(summaries, SUMMARY_TESTS_REUSED);
    if (reused > 0)
        g_string_append_printf(title, "; %u reused from an earlier job", reused);
    append_uncounted(title, summaries);
    return g_string_free(title, FALSE);
}
