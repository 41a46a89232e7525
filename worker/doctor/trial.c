#include "worker/doctor/trial.h"

#include "shared/job/problem.h"
#include "shared/os/process.h"
#include "worker/executor/channel.h"

#include <unistd.h>

enum {
    ENOUGH_TESTS = 8, /* once an instrumented program has shown up */
    ENOUGH_SECONDS = 4,
    MOST_TESTS = 200,
    MOST_SECONDS = 15,
    TEST_TIMEOUT_MS = 3000,
    EXIT_PATIENCE_MS = 5000,
    /* A prime, so that stepping by it visits every test, scattered over the suite. */
    STRIDE = 1000000007,
};

void trial_clear(Trial *trial) {
    g_free(trial->first_failure);
    g_clear_pointer(&trial->modules, g_ptr_array_unref);
    g_clear_pointer(&trial->problems, g_ptr_array_unref);
}

static Report *ask(int executor, const Order *order, GError **error) {
    g_autoptr(Report) report =
        channel_send(executor, order) ? channel_receive(executor, &report__descriptor) : NULL;
    if (report && report->what_case != REPORT__WHAT_FAULT)
        return g_steal_pointer(&report);
    fail(error, ERROR_INVALID, "%s",
         report ? report->fault : "the process that runs tests has died");
    return NULL;
}

static bool open_job(int executor, const DoctorRequest *request, const char *scratch,
                     GError **error) {
    g_autoptr(Order) order = MESSAGE_NEW(order);
    order->what_case = ORDER__WHAT_OPEN;
    OpenJob *job = order->open = MESSAGE_NEW(open_job);
    job->scratch = g_strdup(scratch);
    job->spool_parent = g_strdup(request->spool_parent ? request->spool_parent : "");
    JobSpec *spec = job->spec = MESSAGE_NEW(job_spec);
    spec->suite = message_copy(request->suite);
    spec->directory = g_get_current_dir();
    spec->timeout_ms = TEST_TIMEOUT_MS;
    spec->capture = message_copy(request->capture);
    spec->capture->abrupt_exits = ABRUPT_EXITS__ALL; /* a test that is cut short still tells */
    g_autoptr(Report) report = ask(executor, order, error);
    return report != NULL;
}

static gboolean same_path(const void *module, const void *path) {
    return g_str_equal(((const ModuleUse *)module)->path, path);
}

static void record(Trial *trial, const TestCase *test, const Finished *finished) {
    const TestResult *result = finished->result;
    bool cut_short = g_str_equal(result->code, "TIMEOUT");
    trial->spool_peak = MAX(trial->spool_peak, finished->collected->spool_peak);
    trial->tried += result->verdict != VERDICT__SKIPPED;
    if (result->verdict == VERDICT__FAILED && !cut_short && trial->failed++ == 0)
        trial->first_failure = g_strdup(test->name);
    for (size_t i = 0; i < result->n_problems && !cut_short; i++)
        g_ptr_array_add(trial->problems, message_copy(result->problems[i]));
    for (size_t i = 0; i < finished->collected->n_modules; i++) {
        const ModuleUse *module = finished->collected->modules[i];
        if (!g_ptr_array_find_with_equal_func(trial->modules, module->path, same_path, NULL))
            g_ptr_array_add(trial->modules, message_copy(module));
    }
}

static bool seen_enough(const Trial *trial, gint64 began) {
    gint64 seconds = (g_get_monotonic_time() - began) / G_TIME_SPAN_SECOND;
    for (guint i = 0; i < trial->modules->len; i++)
        if (!*((const ModuleUse *)trial->modules->pdata[i])->left_out)
            return trial->tried >= ENOUGH_TESTS || seconds >= ENOUGH_SECONDS;
    return trial->tried >= MOST_TESTS || seconds >= MOST_SECONDS;
}

static bool try_tests(int executor, Trial *trial, GError **error) {
    ListTests list = LIST_TESTS__INIT;
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_LIST;
    order.list = &list;
    g_autoptr(Report) listed = ask(executor, &order, error);
    if (!listed)
        return false;
    trial->listed = listed->listing->n_tests;
    for (size_t i = 0; i < listed->listing->n_problems; i++)
        if (listed->listing->problems[i]->severity > SEVERITY__NOTE)
            g_ptr_array_add(trial->problems, message_copy(listed->listing->problems[i]));
    gint64 began = g_get_monotonic_time();
    for (size_t i = 0; i < trial->listed && !seen_enough(trial, began); i++) {
        order.what_case = ORDER__WHAT_RUN;
        order.run = listed->listing->tests[i * STRIDE % trial->listed];
        g_autoptr(Report) report = ask(executor, &order, error);
        if (!report)
            return false;
        record(trial, order.run, report->finished);
    }
    return true;
}

bool trial_run(const DoctorRequest *request, Trial *trial, GError **error) {
    *trial = (Trial){.modules = g_ptr_array_new_with_free_func(message_free),
                     .problems = problem_array_new()};
    int socket;
    pid_t executor = process_start_self((const char *[]){"executor", NULL}, &socket, error);
    if (executor < 0)
        return false;
    g_autofree char *scratch = g_dir_make_tmp("covfarm-XXXXXX", error);
    bool tried =
        scratch && open_job(socket, request, scratch, error) && try_tests(socket, trial, error);
    close(socket);
    process_finish(executor, EXIT_PATIENCE_MS);
    return tried;
}
