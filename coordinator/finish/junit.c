#include "coordinator/finish/junit.h"

#include "shared/base/plain_text.h"

#include <string.h>

/* Escaped, and without a terminal's escape sequences or the characters that XML cannot hold. */
static void put_output(FILE *out, Bytes text) {
    g_autofree char *plain = plain_text(text);
    g_autofree char *utf8 = g_utf8_make_valid(plain, -1);
    g_autoptr(GString) valid = g_string_new(utf8);
    g_string_replace(valid, "\uFFFE", "", 0);
    g_string_replace(valid, "\uFFFF", "", 0);
    g_autofree char *escaped = g_markup_escape_text(valid->str, (gssize)valid->len);
    fputs(escaped, out);
}

static void put_text(FILE *out, const char *text) {
    put_output(out, bytes_of_text(text));
}

static void put_attribute(FILE *out, const char *name, const char *value) {
    fprintf(out, " %s=\"", name);
    put_text(out, value);
    fputc('"', out);
}

/* CI pages group by class: for lit's "SUITE :: folder/file", that is all but the file. */
static void open_case(FILE *out, const char *name, uint32_t duration_ms) {
    const char *path = strstr(name, " :: ");
    const char *file = path ? strrchr(path, '/') : NULL;
    g_autofree char *class =
        path ? g_strndup(name, (size_t)((file ? file : path) - name)) : g_strdup("covfarm");
    fputs("<testcase", out);
    put_attribute(out, "classname", class);
    put_attribute(out, "name", name);
    fprintf(out, " time=\"%u.%03u\">", duration_ms / 1000, duration_ms % 1000);
}

static void put_unfinished(FILE *out, const char *name) {
    open_case(out, name, 0);
    fputs("<error message=\"the test did not run to its end\"/></testcase>\n", out);
}

/* As Maven's Surefire writes it, which is what CI systems read. */
static void put_flaky_failure(FILE *out, const FailedAttempt *failure) {
    fputs("<flakyFailure", out);
    put_attribute(out, "message", *failure->code ? failure->code : "FAIL");
    put_attribute(out, "type", *failure->code ? failure->code : "FAIL");
    fputs("><stackTrace>", out);
    put_output(out, BYTES_OF_FIELD(failure->output));
    fprintf(out, "</stackTrace><system-out>Attempt %u failed on ", failure->number);
    put_text(out, *failure->worker ? failure->worker : "an unknown worker");
    fputs("</system-out></flakyFailure>", out);
}

static void put_result(FILE *out, const char *name, const char *worker, const TestResult *result) {
    open_case(out, name, result->duration_ms);
    if (result->verdict == VERDICT__FAILED) {
        fputs("<failure", out);
        put_attribute(out, "message", result->code);
        fputc('>', out);
        put_output(out, BYTES_OF_FIELD(result->output));
        fputs("</failure><system-out>Failed on ", out);
        put_text(out, worker);
        fputs("</system-out>", out);
    } else if (result->verdict == VERDICT__SKIPPED) {
        fputs("<skipped", out);
        put_attribute(out, "message", result->code);
        fputs("/>", out);
    } else if (result->failed_attempt) {
        put_flaky_failure(out, result->failed_attempt);
    } else if (result->reused) {
        fputs("<system-out>Reused from an earlier job</system-out>", out);
    }
    fputs("</testcase>\n", out);
}

typedef struct {
    const Job *job;
    FILE *out;
} Writing;

static bool put_entry(const Entry *entry, void *context) {
    const Writing *writing = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->verdict != VERDICT__NOT_RUN)
            put_result(writing->out, writing->job->tests[result->index].name, entry->worker,
                       result);
    }
    return true;
}

static void put_totals(FILE *out, const JobStatus *status) {
    fprintf(out, " tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
            status->total, status->failed, status->total - job_status_done(status), status->skipped,
            (double)status->elapsed_ms / 1000);
}

bool junit_write(Finishing *finishing, GError **error) {
    const Job *job = finishing->job;
    g_autoptr(AtomicFile) file =
        finishing_open_artifact(finishing, output_types[OUTPUT_JUNIT].artifact, error);
    if (!file)
        return false;
    FILE *out = atomic_file_stream(file);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites", out);
    put_totals(out, finishing->status);
    fputs("<testsuite", out);
    put_attribute(out, "name", finishing->status->title);
    put_totals(out, finishing->status);
    store_each_entry(finishing->store, job->record.id, put_entry, &(Writing){job, out});
    for (uint32_t i = 0; i < job->test_count; i++)
        if (job->tests[i].verdict == VERDICT__NOT_RUN)
            put_unfinished(out, job->tests[i].name);
    fputs("</testsuite>\n</testsuites>\n", out);
    return finishing_commit_artifact(finishing, file, output_types[OUTPUT_JUNIT].artifact, error);
}
