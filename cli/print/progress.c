#include "cli/print/progress.h"

#include "shared/base/plain_text.h"
#include "shared/os/status_line.h"

#include <stdio.h>

enum {
    TERMINAL_INTERVAL_MS = 250,
    QUERY_INTERVAL_MS = 1000,
    FOLLOWING_PATIENCE_MS = 10 * 60 * 1000,
    WAITING_NOTICE_MS = 2000, /* workers that are just starting need no mention */
};

char *progress_text(const JobStatus *status) {
    if (status->state == JOB_STATE__LISTING && *status->waiting_for)
        return g_strdup("waiting for a worker");
    if (status->state == JOB_STATE__LISTING)
        return g_strdup(status->shipped ? "a worker is fetching the files and listing the tests"
                                        : "listing the tests");
    uint32_t done = job_status_done(status);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u/%u tests, %u failed", done, status->total, status->failed);
    if (status->flaky > 0)
        g_string_append_printf(text, ", %u flaky", status->flaky);
    if (status->state == JOB_STATE__REDUCING)
        g_string_append(text, ", writing the profile");
    if (status->state == JOB_STATE__RUNNING && done > 0)
        g_string_append_printf(text, ", %.1f/s",
                               done * 1000.0 / (double)MAX(status->elapsed_ms, 1));
    if (status->state == JOB_STATE__RUNNING && status->time_left_ms > 0) {
        g_autofree char *left = format_duration((Millis)status->time_left_ms);
        g_string_append_printf(text, ", %s left", left);
    }
    return g_string_free(text, FALSE);
}

static void show_output(ProtobufCBinaryData output) {
    g_autofree char *text = plain_text(BYTES_OF_FIELD(output));
    if (*text)
        printf(g_str_has_suffix(text, "\n") ? "%s\n" : "%s\n\n", text);
}

static void show_flaky(const TestResult *result) {
    const FailedAttempt *failure = result->failed_attempt;
    g_print("FLAKY: %s (attempt %u failed%s%s)\n", result->name, failure->number,
            *failure->worker ? " on " : "", failure->worker);
    show_output(failure->output);
}

static void show_failure(const TestResult *result, const char *worker) {
    g_print("%s: %s (on %s", *result->code ? result->code : "FAIL", result->name, worker);
    if (result->attempts > 1)
        g_print(", attempt %u", result->attempts);
    puts(")");
    show_output(result->output);
}

static void show_news(const JobStatus *status) {
    for (size_t i = 0; i < status->n_news; i++) {
        const Results *results = status->news[i]->results;
        for (size_t j = 0; results && j < results->n_results; j++)
            if (results->results[j]->verdict == VERDICT__FAILED)
                show_failure(results->results[j], status->news[i]->worker);
            else if (results->results[j]->failed_attempt)
                show_flaky(results->results[j]);
    }
    fflush(stdout);
}

/* `shown` is the reason that was last printed. */
static void show_waiting(const JobStatus *status, GString *shown) {
    if (status->elapsed_ms < WAITING_NOTICE_MS || g_str_equal(shown->str, status->waiting_for))
        return;
    g_string_assign(shown, status->waiting_for);
    if (*status->waiting_for)
        g_printerr("covfarm: waiting: %s\n", status->waiting_for);
}

static JobStatus *follow(Client *client, uint64_t job, bool shows_line, GError **error) {
    StatusLine line = status_line_start();
    g_autoptr(GString) waiting_for = g_string_new(NULL);
    client->patience = FOLLOWING_PATIENCE_MS;
    JobQuery query = JOB_QUERY__INIT;
    query.job = job;
    query.want_news = true;
    for (;;) {
        g_autoptr(JobStatus) status =
            client_call_for_status(client, request_new(message_copy(&query)), error);
        status_line_erase(&line);
        if (status)
            show_news(status);
        if (!status || (status->state == JOB_STATE__DONE && !status->more_news))
            return g_steal_pointer(&status);
        if (shows_line) {
            show_waiting(status, waiting_for);
            g_autofree char *text = progress_text(status);
            status_line_show(&line, text);
        }
        if (status->n_news > 0)
            query.news_after = status->news[status->n_news - 1]->id;
        query.wait_ms = line.terminal ? TERMINAL_INTERVAL_MS : QUERY_INTERVAL_MS;
        if (status->more_news)
            query.wait_ms = 0;
    }
}

JobStatus *progress_follow(Client *client, uint64_t job, GError **error) {
    return follow(client, job, true, error);
}

JobStatus *progress_follow_quietly(Client *client, uint64_t job, GError **error) {
    return follow(client, job, false, error);
}
