/* The first document that the pages read: the job, and each file's totals. */
#include "coverage/report/notes.h"
#include "coverage/site/documents.h"
#include "shared/base/json.h"
#include "shared/job/summary_keys.h"

json_t *notes_to_site_json(const GPtrArray *notes) {
    json_t *list = json_array();
    for (guint i = 0; i < notes->len; i++) {
        const Note *note = notes->pdata[i];
        json_array_append_new(list,
                              json_pack("{s:o,s:o}", "words", json_text(note->words), "names",
                                        note->names ? names_to_json(note->names) : json_array()));
    }
    return list;
}

static bool put_jobs(GString *out, const Bundle *bundle, GError **error) {
    static const char *const keys[] = {SUMMARY_JOB,    SUMMARY_SUITE, SUMMARY_LABEL,
                                       SUMMARY_COMMIT, SUMMARY_CLEAN, SUMMARY_NARROWED_BY};
    put_list(out, "jobs");
    for (guint i = 0; i < bundle->jobs->len; i++) {
        json_auto_t *summary = bundle_summary(bundle, i, error);
        if (!summary)
            return false;
        json_t *job = json_object();
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            json_object_set(job, keys[k], json_object_get(summary, keys[k]));
        put_value(out, job);
    }
    put_close(out, ']');
    return true;
}

static void put_flag(GString *out, const char *key, bool value) {
    put_key(out, key);
    put_value(out, json_boolean(value));
}

static void put_file(GString *out, const FileFigures *file, size_t root_length) {
    put_open(out, '{');
    put_key(out, "path");
    put_text(out, file->path + root_length);
    if (file->is_generated)
        put_flag(out, "generated", true);
    if (file->stored->is_newer)
        put_flag(out, "newer", true);
    for (Measure measure = 0; measure < MEASURES; measure++) {
        put_key(out, measure_keys[measure]);
        PUT_ROW(out, file->shares.of[measure].covered, file->shares.of[measure].count);
    }
    put_close(out, '}');
}

static void put_doubts(GString *out, const SiteSubject *subject) {
    const TestIndex *index = job_tests_index(subject->tests);
    json_t *warnings = names_to_json(subject->now->bundle->warnings);
    if (index && index_scope(index).lacks_lines)
        json_array_append_new(warnings, json_text("a program had no coverage mapping, so the "
                                                  "tests that reach its lines are not known"));
    put_key(out, "warnings");
    put_value(out, warnings);
    put_key(out, "notes");
    put_value(out, notes_to_site_json(subject->now->notes));
    put_flag(out, "incomplete", subject->now->incomplete);
}

bool index_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out, GError **error) {
    const SiteSubject *subject = &site->subject;
    g_autofree char *root = figures_root(subject->now);
    put_open(out, '{');
    put_key(out, "version");
    put_number(out, SITE_VERSION);
    put_key(out, "title");
    put_text(out, subject->now->title);
    if (!put_jobs(out, subject->now->bundle, error))
        return false;
    put_doubts(out, subject);
    put_key(out, "test_count");
    put_number(out, job_tests_names(subject->tests)->len);
    put_key(out, "tests_in_reach");
    put_number(out, job_tests_index(subject->tests) ? TESTS_IN_REACH_DOCUMENT : 0);
    put_flag(out, "has_patch", subject->patch);
    put_flag(out, "has_comparison", subject->comparison);
    put_key(out, "root");
    put_text(out, root);
    put_list(out, "files");
    for (guint i = 0; i < site->files->len; i++)
        put_file(out, site->files->pdata[i], strlen(root));
    put_close(out, ']');
    put_close(out, '}');
    return true;
}
