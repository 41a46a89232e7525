#include "worker/executor/session.h"

#include "shared/job/outputs.h"
#include "worker/capture/library.h"
#include "worker/executor/command_runner.h"
#include "worker/executor/diagnosis.h"
#include "worker/executor/folders.h"
#include "worker/executor/kept_files.h"
#include "worker/executor/mappings.h"
#include "worker/executor/preflight.h"
#include "worker/executor/selection.h"
#include "worker/executor/tracker.h"
#include "worker/reuse/check.h"
#include "worker/reuse/reuse.h"
#include "worker/suites/define.h"
#include "worker/suites/suite.h"

#include <unistd.h>

enum {
    REPORTED_OUTPUT_LIMIT = 64 << 10
};

struct Session {
    const OpenJob *job;
    GStrv worker_env;
    RunnerPool *commands;
    Collector *collector;
    Tracker *tracker;   /* NULL without --per-test */
    Mappings *mappings; /* NULL without a bundle */
    BlockFetcher fetcher;
    Reuse *reuse; /* NULL without --reusable and --reuse */
    const SuiteType *type;
    void *suite;
    Folders *folders;
    GMutex keeping;
    KeptTotals kept; /* what this machine has sent; the coordinator has the job's own totals */
};

static void take_on_environment(const JobSpec *spec) {
    for (size_t i = 0; i < spec->n_env; i++) {
        g_auto(GStrv) parts = g_strsplit(spec->env[i], "=", 2);
        if (parts[0] && *parts[0] && parts[1])
            g_setenv(parts[0], parts[1], TRUE);
    }
    if (*spec->directory)
        g_setenv("PWD", spec->directory, TRUE);
    g_unsetenv("COVFARM_ACCESS");
    /* Set by an instrumented ancestor; it would keep the tests from starting their profiles. */
    g_unsetenv("__LLVM_PROFILE_RT_INIT_ONCE");
    library_withdraw_enclosing();
}

Session *session_new(const OpenJob *job, BlockFetcher fetcher, GError **error) {
    const JobSpec *spec = job->spec;
    const SuiteType *type = spec && spec->suite ? suite_type(spec->suite->kind) : NULL;
    if (!type) {
        fail(error, ERROR_INVALID, "covfarm " COVFARM_VERSION " does not know this kind of suite");
        return NULL;
    }
    if (*spec->directory && chdir(spec->directory) != 0) {
        fail_errno(error, "cannot enter the job's folder %s (--directory names another)",
                   spec->directory);
        return NULL;
    }
    Session *session = g_new0(Session, 1);
    g_mutex_init(&session->keeping);
    session->job = job;
    session->type = type;
    session->fetcher = fetcher;
    session->folders = folders_new(job->scratch);
    session->worker_env = g_environ_unsetenv(g_get_environ(), "COVFARM_ACCESS");
    session->commands = runner_pool_new(command_runner_start, (void *)session->worker_env);
    if (spec->output && spec->output->per_test)
        session->tracker = tracker_new(job->scratch);
    take_on_environment(spec);
    return session;
}

void session_free(Session *session) {
    if (!session)
        return;
    runner_pool_free(session->commands);
    if (session->suite)
        session->type->close(session->suite);
    reuse_free(session->reuse);
    tracker_free(session->tracker);
    mappings_free(session->mappings);
    collector_free(session->collector);
    folders_free(session->folders);
    g_strfreev(session->worker_env);
    g_mutex_clear(&session->keeping);
    g_free(session);
}

static Attempt new_attempt(const Session *session, const char *folder, int cancel) {
    Attempt attempt = {.folder = folder, .commands = session->commands, .cancel = cancel};
    attempt_begin(&attempt);
    return attempt;
}

typedef struct {
    const Session *session;
    int cancel;
} ReadingAhead;

/* A suite loads on one core, and lit takes half a second even for a small one. */
static void *read_ahead(void *data) {
    const ReadingAhead *reading = data;
    if (reading->session->mappings)
        mappings_read_sources(reading->session->mappings);
    if (reading->session->reuse)
        reuse_read_ahead(reading->session->reuse, reading->cancel);
    return NULL;
}

bool session_open(Session *session, int cancel, GError **error) {
    const Shipment *shipment = session->job->spec->shipment;
    if (shipment && !preflight_check(shipment, error))
        return false;
    if (suite_counts_built(session->job->spec->suite->kind) && session->job->spec->capture)
        session->job->spec->capture->counts_built = true;
    const JobSpec *spec = session->job->spec;
    session->collector = collector_new(session->job, error);
    if (!session->collector)
        return false;
    if (spec->capture && spec->output && output_has_bundle(spec->output))
        session->mappings =
            mappings_new(session->job, collector_settings(session->collector)->began_ns);
    if (spec->capture && (spec->capture->traces_inputs || spec->reuse))
        session->reuse = reuse_new(session->job, session->collector, session->fetcher);
    g_autofree char *folder = folders_take(session->folders);
    g_auto(Attempt) attempt = new_attempt(session, folder, cancel);
    ReadingAhead reading = {session, cancel};
    GThread *reader = g_thread_new("read-ahead", read_ahead, &reading);
    session->suite = session->type->open(session->job->spec, &attempt, error);
    g_thread_join(reader);
    return session->suite != NULL;
}

Listing *session_list(Session *session, int cancel, GError **error) {
    g_autofree char *folder = folders_take(session->folders);
    g_auto(Attempt) attempt = new_attempt(session, folder, cancel);
    g_autoptr(Listing) listing = MESSAGE_NEW(listing);
    bool listed = session->type->list(session->suite, &attempt, listing, error) &&
                  selection_apply(session->job->spec->selection, listing, error);
    return listed ? g_steal_pointer(&listing) : NULL;
}

static void move_problems(const TestCase *test, Collected *collected, TestResult *result) {
    for (size_t i = 0; i < collected->n_problems; i++) {
        Problem *problem = collected->problems[i];
        if (!*problem->test)
            problem->test = g_strdup(test->name);
        MESSAGE_APPEND(result, problems, problem);
    }
    collected->n_problems = 0;
}

static TestResult *describe(const TestCase *test, Attempt *attempt, Collected *collected) {
    TestResult *result = MESSAGE_NEW(test_result);
    result->index = test->index;
    result->verdict = attempt->verdict;
    result->code = g_strdup(attempt->code);
    result->duration_ms = attempt_duration_ms(attempt);
    if (attempt->verdict == VERDICT__FAILED) {
        g_autoptr(GString) excerpt = output_excerpt(&attempt->output, REPORTED_OUTPUT_LIMIT);
        result->output = message_bytes(excerpt->str, excerpt->len);
        Problem *link = diagnose_link(&attempt->output);
        if (link)
            g_ptr_array_add(attempt->problems, link);
    }
    while (attempt->problems->len > 0)
        MESSAGE_APPEND(collected, problems, g_ptr_array_steal_index(attempt->problems, 0));
    move_problems(test, collected, result);
    return result;
}

static FailedAttempt *describe_failure(const Attempt *attempt, uint32_t number) {
    g_autoptr(GString) excerpt = output_excerpt(&attempt->output, REPORTED_OUTPUT_LIMIT);
    FailedAttempt *failure = MESSAGE_NEW(failed_attempt);
    failure->number = number;
    failure->code = g_strdup(attempt->verdict == VERDICT__FAILED ? attempt->code : "FAIL");
    failure->duration_ms = attempt_duration_ms(attempt);
    failure->output = message_bytes(excerpt->str, excerpt->len);
    return failure;
}

/* NULL once the job has no room for another test. */
static KeptTest *keep_test(Session *session, const Attempt *attempt) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->keeping);
    if (session->kept.tests >= KEPT_TESTS_OF_JOB)
        return NULL;
    KeptTest *kept = MESSAGE_NEW(kept_test);
    kept->folder = g_strdup(attempt->folder);
    kept->script = rerun_script_text(attempt->rerun);
    kept_files_add(kept, attempt->folder);
    kept_totals_admit(&session->kept, kept);
    return kept;
}

/* What a test's attempts have come to so far. */
typedef struct {
    uint32_t attempts; /* the one in hand included */
    uint32_t retries_left;
    FailedAttempt *failure; /* the latest before the one in hand, or NULL */
} Tries;

static void tries_clear(Tries *tries) {
    message_free(tries->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tries, tries_clear)

/* Adds what --per-test and a bundle need beside the counts. */
static bool add_mappings(const Session *session, Collected *collected, GError **error) {
    if (session->tracker && !tracker_add_hit_sets(session->tracker, collected, error))
        return false;
    if (session->mappings)
        mappings_describe(session->mappings, collected);
    return true;
}

static Finished *finish(Session *session, const TestCase *test, Attempt *attempt, Tries *tries,
                        GError **error) {
    g_autoptr(Collected) collected = spool_collect(attempt->spool, error);
    if (!collected || !add_mappings(session, collected, error))
        return NULL;
    if (attempt->passed_late && !tries->failure)
        tries->failure = describe_failure(attempt, tries->attempts++);
    Finished *finished = MESSAGE_NEW(finished);
    TestResult *result = finished->result = describe(test, attempt, collected);
    finished->collected = g_steal_pointer(&collected);
    result->attempts = tries->attempts;
    if (attempt->verdict == VERDICT__PASSED)
        result->failed_attempt = g_steal_pointer(&tries->failure);
    if (attempt->verdict == VERDICT__FAILED)
        result->retries_left = tries->retries_left;
    if (attempt->verdict == VERDICT__FAILED && attempt->rerun && tries->retries_left == 0)
        result->kept = keep_test(session, attempt);
    return finished;
}

static const char *recipe_of(const TestCase *test) {
    return *test->recipe ? test->recipe : test->name;
}

static bool run_attempt(Session *session, const TestCase *test, Attempt *attempt, GError **error) {
    if (!session->type->run(session->suite, attempt, recipe_of(test), error) ||
        !attempt_settle(attempt, error))
        return false;
    return (attempt->verdict != VERDICT__FAILED && !g_str_equal(attempt->code, "XFAIL")) ||
           diagnose_machine(session->job, &attempt->output, error);
}

/* With a `definition`, the test is kept for later jobs. */
static Finished *run_attempts(Session *session, const TestCase *test, const Definition *definition,
                              const char *folder, int cancel, GStrv *scaffolding, GError **error) {
    const JobSpec *spec = session->job->spec;
    g_auto(Tries)
        tries = {.attempts = test->earlier_attempts + 1,
                 .retries_left = spec->retries - MIN(test->earlier_attempts, spec->retries)};
    for (unsigned repeat = 0;; tries.attempts++) {
        g_autoptr(Spool) spool = spool_new(session->collector, error);
        g_auto(Attempt) attempt = new_attempt(session, folder, cancel);
        g_autoptr(RerunScript) rerun =
            spec->output && spec->output->keep_failed ? rerun_script_new(folder) : NULL;
        attempt.rerun = rerun;
        attempt.repeat = repeat;
        attempt.timeout_ms = spec->timeout_ms;
        attempt.spool = spool;
        if (!spool || !run_attempt(session, test, &attempt, error))
            return NULL;
        bool failed = attempt.verdict == VERDICT__FAILED;
        if (!attempt.again && (!failed || test->no_retries || tries.retries_left == 0)) {
            *scaffolding = g_steal_pointer(&attempt.scaffolding);
            Finished *finished = finish(session, test, &attempt, &tries, error);
            if (finished && definition)
                reuse_keep_run(session->reuse, test, definition, spool, finished);
            return finished;
        }
        if (failed) {
            message_free(tries.failure);
            tries.failure = describe_failure(&attempt, tries.attempts);
        }
        tries.retries_left -= !attempt.again;
        repeat = attempt.again ? repeat + 1 : 0;
    }
}

static Finished *run_test(Session *session, const TestCase *test, const Definition *definition,
                          int cancel, GError **error) {
    char *folder = folders_take(session->folders);
    g_auto(GStrv) scaffolding = NULL;
    Finished *finished =
        run_attempts(session, test, definition, folder, cancel, &scaffolding, error);
    folders_give_back(session->folders, folder, (const char *const *)scaffolding);
    return finished;
}

/* ---- Reuse ---- */

/* The first run is the one that counts. The others only show whether a difference repeats. */
static bool check_reuse(Session *session, const TestCase *test, const Finished *reused,
                        Finished *first, int cancel, GError **error) {
    g_autoptr(ReuseCheck) check = reuse_check_new(reuse_builds(session->reuse), reused);
    for (bool again = reuse_check_add(check, first); again;) {
        g_autoptr(Finished) run = run_test(session, test, NULL, cancel, error);
        if (!run)
            return false;
        again = reuse_check_add(check, run);
    }
    first->result->was_checked = true;
    Problem *loss = reuse_check_conclude(check);
    if (loss) {
        loss->test = g_strdup(test->name);
        MESSAGE_APPEND(first->result, problems, loss);
    }
    return true;
}

static Finished *reuse_or_run(Session *session, const TestCase *test, int cancel, GError **error) {
    const JobSpec *spec = session->job->spec;
    g_autoptr(Definition) definition = suite_define(spec, session->suite, recipe_of(test));
    g_autofree char *why_run = NULL;
    g_autoptr(Finished) reused = reuse_earlier(session->reuse, test, definition, cancel, &why_run);
    if (spec->reuse && spec->reuse->explains)
        return reuse_explanation(test, why_run);
    if (!why_run && reused) {
        if (!add_mappings(session, reused->collected, error))
            return NULL;
        move_problems(test, reused->collected, reused->result);
        return g_steal_pointer(&reused);
    }
    g_autoptr(Finished) finished = run_test(session, test, definition, cancel, error);
    if (!finished || (reused && !check_reuse(session, test, reused, finished, cancel, error)))
        return NULL;
    finished->result->why_run = why_run ? g_utf8_make_valid(why_run, -1) : NULL;
    return g_steal_pointer(&finished);
}

Finished *session_run(Session *session, const TestCase *test, int cancel, GError **error) {
    return session->reuse ? reuse_or_run(session, test, cancel, error)
                          : run_test(session, test, NULL, cancel, error);
}
