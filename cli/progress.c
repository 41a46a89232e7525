#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    TERMINAL_INTERVAL_MS = 250,
    QUERY_INTERVAL_MS = 1000,
    PLAIN_INTERVAL_MS = 10 * 1000,
    FOLLOWING_PATIENCE_MS = 10 * 60 * 1000,
    WAITING_NOTICE_MS = 2000, /* workers that are just starting need no mention */
};

typedef struct {
    bool terminal;
    Millis next_plain_line;
    char *waiting_for;
} Display;

char *progress_text(const JobStatus *status) {
    if (status->state == JOB_STATE__LISTING)
        return g_strdup(status->shipped ? "a worker is fetching the files and listing the tests"
                                        : "listing the tests");
    uint32_t done = status->passed + status->failed + status->skipped;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u/%u tests, %u failed", done, status->total, status->failed);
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

static void erase_line(const Display *display) {
    if (display->terminal)
        fputs("\r\033[K", stderr);
}

static void show_failure(const TestResult *result, const char *worker) {
    printf("%s: %s (on %s", *result->code ? result->code : "FAIL", result->name, worker);
    if (result->attempts > 1)
        printf(", attempt %u", result->attempts);
    puts(")");
    if (result->output.len > 0) {
        fwrite(result->output.data, 1, result->output.len, stdout);
        fputs(result->output.data[result->output.len - 1] == '\n' ? "\n" : "\n\n", stdout);
    }
}

static void show_news(const JobStatus *status) {
    for (size_t i = 0; i < status->n_news; i++) {
        const Results *results = status->news[i]->results;
        for (size_t j = 0; results && j < results->n_results; j++)
            if (results->results[j]->verdict == VERDICT__FAILED)
                show_failure(results->results[j], status->news[i]->worker);
    }
    fflush(stdout);
}

static void show_waiting(Display *display, const JobStatus *status) {
    if (status->elapsed_ms < WAITING_NOTICE_MS ||
        g_strcmp0(display->waiting_for, status->waiting_for) == 0)
        return;
    g_free(display->waiting_for);
    display->waiting_for = g_strdup(status->waiting_for);
    if (*status->waiting_for)
        fprintf(stderr, "covfarm: waiting: %s\n", status->waiting_for);
}

static void show_progress(Display *display, const JobStatus *status) {
    g_autofree char *text = progress_text(status);
    if (display->terminal) {
        struct winsize size = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        fprintf(stderr, "%.*s", size.ws_col > 1 ? size.ws_col - 1 : INT_MAX, text);
    } else if (clock_now() >= display->next_plain_line) {
        display->next_plain_line = clock_now() + PLAIN_INTERVAL_MS;
        fprintf(stderr, "covfarm: %s\n", text);
    }
}

JobStatus *progress_follow(Client *client, uint64_t job, GError **error) {
    Display display = {
        .terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .next_plain_line = clock_now() + PLAIN_INTERVAL_MS,
    };
    client->patience = FOLLOWING_PATIENCE_MS;
    JobQuery query = JOB_QUERY__INIT;
    query.job = job;
    query.want_news = true;
    for (;;) {
        g_autoptr(JobStatus) status =
            client_call_for_status(client, request_new(message_copy(&query)), error);
        erase_line(&display);
        if (status)
            show_news(status);
        if (!status || (status->state == JOB_STATE__DONE && !status->more_news)) {
            g_free(display.waiting_for);
            return g_steal_pointer(&status);
        }
        show_waiting(&display, status);
        show_progress(&display, status);
        if (status->n_news > 0)
            query.news_after = status->news[status->n_news - 1]->id;
        query.wait_ms = display.terminal ? TERMINAL_INTERVAL_MS : QUERY_INTERVAL_MS;
        if (status->more_news)
            query.wait_ms = 0;
    }
}
