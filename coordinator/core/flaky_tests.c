#include "coordinator/core/flaky_tests.h"

#include "coordinator/core/failure_output.h"
#include "coordinator/store/failure_store.h"
#include "shared/job/result.h"

/* NULL unless the test has failed under an earlier lease. */
static FailedAttempt *take_remembered(Job *job, Store *store, uint32_t test) {
    if (!job->tests[test].has_failed)
        return NULL;
    job->tests[test].has_failed = false;
    uint64_t output_size;
    FailedAttempt *attempt = store_take_failed_attempt(store, job->record.id, test, &output_size);
    job->output_bytes -= MIN(output_size, job->output_bytes);
    if (!attempt) { /* its row is damaged */
        attempt = MESSAGE_NEW(failed_attempt);
        attempt->number = 1;
    }
    return attempt;
}

/* A worker is told of earlier attempts, except after a restart of the coordinator. */
static uint32_t number_after(const FailedAttempt *earlier, const TestResult *result) {
    return MAX(result->attempts, (earlier ? earlier->number : 0) + 1);
}

void flaky_tests_remember(Job *job, Store *store, const char *worker, const TestResult *result) {
    if (result->verdict != VERDICT__FAILED)
        return;
    g_autoptr(FailedAttempt) earlier = take_remembered(job, store, result->index);
    g_autoptr(FailedAttempt) attempt = MESSAGE_NEW(failed_attempt);
    attempt->number = number_after(earlier, result);
    attempt->code = g_strdup(*result->code ? result->code : "FAIL");
    attempt->duration_ms = result->duration_ms;
    attempt->output = message_bytes(result->output.data, result->output.len);
    attempt->worker = g_strdup(worker);
    bool cut = failure_output_fit(&attempt->output, job->output_bytes);
    store_add_failed_attempt(store, job->record.id, result->index, attempt);
    job->tests[result->index].has_failed = true;
    job->output_bytes += attempt->output.len;
    job->has_cut_output |= cut;
}

/* A worker of an earlier release shows a failure only by these signs. */
static bool has_signs_of_failure(const TestResult *result) {
    return result_shows_health(result) &&
           (result->attempts > 1 || g_str_equal(result->code, "FLAKYPASS"));
}

bool flaky_tests_mark(Job *job, Store *store, const char *worker, TestResult *result) {
    g_autoptr(FailedAttempt) earlier = take_remembered(job, store, result->index);
    g_autoptr(FailedAttempt) own = g_steal_pointer(&result->failed_attempt);
    if (!earlier && !own && has_signs_of_failure(result)) {
        own = MESSAGE_NEW(failed_attempt);
        own->number = MAX(result->attempts, 2) - 1;
    }
    if (!earlier && !own)
        return false;
    if (own && earlier && own->number <= earlier->number)
        own->number += earlier->number;
    if (own)
        message_set_text(&own->worker, worker);
    result->attempts = number_after(own ? own : earlier, result);
    if (result->verdict == VERDICT__PASSED) {
        result->failed_attempt = own ? g_steal_pointer(&own) : g_steal_pointer(&earlier);
        message_set_text(&result->name, job->tests[result->index].name);
    }
    return true;
}

static void load_attempt(uint64_t test, uint64_t output_size, void *context) {
    Job *job = context;
    if (test >= job->test_count)
        return;
    job->tests[test].has_failed = true;
    job->output_bytes += output_size;
}

void flaky_tests_load(Job *job, Store *store) {
    store_each_failed_attempt(store, job->record.id, load_attempt, job);
}
