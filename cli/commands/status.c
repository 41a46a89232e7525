#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "cli/print/progress.h"
#include "client/job_names.h"
#include "shared/job/status_json.h"

#include <stdio.h>

static const Usage usage = {
    .arguments = "[JOB]",
    .summary = "Shows a farm's open and latest jobs and its workers, or one job.",
    .examples = "  covfarm status --access client.access\n"
                "  covfarm status 42 --json\n",
};

static const char *state_of(const JobStatus *job) {
    const char *outcome = job_outcome_name(job);
    return outcome ? outcome : job_state_name(job->state);
}

/* Under a row, with every line indented. */
static void print_remark(const char *label, const char *text) {
    g_autoptr(GString) indented = g_string_new(text);
    g_string_replace(indented, "\n", "\n       ", 0);
    g_print("       %s%s\n", label, indented->str);
}

static void print_origin(const JobStatus *job) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (*job->label)
        g_string_append_printf(text, "label %s%s", job->label, *job->commit ? ", " : "");
    if (*job->commit)
        g_string_append_printf(text, "commit %.12s%s", job->commit,
                               job->cleanliness == CLEANLINESS__EDITED ? " with edits" : "");
    if (text->len > 0)
        print_remark("", text->str);
}

static void print_jobs(JobStatus *const *jobs, size_t count) {
    puts(count ? "JOB    STATE       OWNER        TIME         SUITE" : "No jobs.");
    for (size_t i = 0; i < count; i++) {
        const JobStatus *job = jobs[i];
        g_autofree char *time = format_duration((Millis)job->elapsed_ms);
        g_autofree char *progress = progress_text(job);
        g_print("%-6" G_GUINT64_FORMAT " %-11s %-12s %-12s %s\n       %s\n", job->id, state_of(job),
                job->owner, time, job->title, progress);
        print_origin(job);
        if (job->only_explains)
            print_remark("", "with --explain, so no test is run");
        if (*job->waiting_for)
            print_remark("waiting: ", job->waiting_for);
        if (*job->verdict)
            print_remark("", job->verdict);
    }
}

static void print_workers(const FarmStatus *farm) {
    puts(farm->n_workers ? "\nWORKER                           BUSY     LAST HEARD"
                         : "No workers.");
    for (size_t i = 0; i < farm->n_workers; i++) {
        const WorkerStatus *worker = farm->workers[i];
        g_autofree char *busy = g_strdup_printf("%u/%u", worker->running, worker->slots);
        g_autofree char *silence = format_duration((Millis)worker->silent_ms);
        g_print("%-32s %-8s %s ago\n", worker->name, busy, silence);
        for (size_t j = 0; j < worker->n_set_aside; j++) {
            g_autofree char *label = g_strdup_printf("set aside for job %" G_GUINT64_FORMAT ": ",
                                                     worker->set_aside[j]->job);
            print_remark(label, worker->set_aside[j]->reason);
        }
    }
}

static void print_reply(const Reply *reply, bool as_json) {
    bool one_job = reply->body_case == REPLY__BODY_JOB_STATUS;
    if (as_json) {
        json_auto_t *json =
            one_job ? job_status_json(reply->job_status) : farm_status_json(reply->farm_status);
        json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
        putchar('\n');
    } else if (one_job) {
        print_jobs(&reply->job_status, 1);
    } else {
        print_jobs(reply->farm_status->jobs, reply->farm_status->n_jobs);
        print_workers(reply->farm_status);
    }
}

ExitCode command_status(int argc, char **argv) {
    g_autofree char *access = NULL;
    g_auto(GStrv) words = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        ACCESS_OPTION(&access),
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
        WORDS_OPTION(&words),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = NULL;
    const char *name = NULL;
    uint64_t job = 0;
    if (!project_file_parse(context, SECTION_FARM, argc, argv, &error) ||
        (words && !job_name_parse(words, &name, &error)) ||
        !(client = client_new(access, &error)) ||
        (name && !job_name_resolve(client, name, JOB_TO_WATCH, &job, &error)))
        return report_error(error, EXIT_USAGE);
    g_autoptr(Reply) reply =
        job ? client_call(client, request_for_job(job), REPLY__BODY_JOB_STATUS, &error)
            : client_call(client, request_new(MESSAGE_NEW(farm_query)), REPLY__BODY_FARM_STATUS,
                          &error);
    if (!reply)
        return report_error(error, EXIT_UNREACHABLE);
    print_reply(reply, as_json);
    return EXIT_OK;
}
