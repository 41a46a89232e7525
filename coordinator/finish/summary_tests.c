#include "coordinator/finish/summary_tests.h"

#include "coordinator/store/previous_job.h"
#include "shared/base/json.h"
#include "shared/job/limits.h"
#include "shared/job/summary_keys.h"

enum {
    OUTPUT_END_LINES = 10,
    OUTPUT_END_SIZE = 2048,
};

static json_t *names_with_verdict(const Job *job, Verdict verdict) {
    json_t *names = json_array();
    for (uint32_t i = 0; i < job->test_count; i++)
        if (job->tests[i].verdict == verdict)
            json_array_append_new(names, json_text(job->tests[i].name));
    return names;
}

static void set_for_test(json_t *object, const char *test, json_t *value) {
    g_autofree char *name = g_utf8_make_valid(test, -1);
    json_object_set_new(object, name, value);
}

static json_t *end_of_output(Bytes output) {
    size_t end = output.size;
    while (end > 0 && g_ascii_isspace(output.data[end - 1]))
        end--;
    size_t start = end;
    for (int lines = 1; start > 0 && end - start < OUTPUT_END_SIZE; start--)
        if (output.data[start - 1] == '\n' && lines++ == OUTPUT_END_LINES)
            break;
    g_autofree char *text =
        g_utf8_make_valid(end ? (const char *)output.data + start : "", (gssize)(end - start));
    return json_string(text);
}

typedef struct {
    json_t *failed_on;
    json_t *flaky_failures;
    uint32_t last_with_output; /* the index of the last flaky test whose output is given */
} Failures;

static json_t *describe_flaky(const TestResult *result, bool with_output) {
    const FailedAttempt *failure = result->failed_attempt;
    return json_pack("{s:I,s:o,s:o,s:o*}", SUMMARY_FLAKY_ATTEMPTS, (json_int_t)result->attempts,
                     SUMMARY_FLAKY_CODE, json_text(failure->code), SUMMARY_FLAKY_WORKER,
                     json_text(failure->worker), SUMMARY_FLAKY_OUTPUT_END,
                     with_output ? end_of_output(BYTES_OF_FIELD(failure->output)) : NULL);
}

static bool gather_entry(const Entry *entry, void *context) {
    const Failures *failures = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->verdict == VERDICT__FAILED)
            set_for_test(failures->failed_on, result->name, json_text(entry->worker));
        else if (result->failed_attempt)
            set_for_test(failures->flaky_failures, result->name,
                         describe_flaky(result, result->index <= failures->last_with_output));
    }
    return true;
}

static void add_previous_verdicts(const Finishing *finishing, json_t *summary) {
    const Job *job = finishing->job;
    g_autoptr(PreviousJob) previous = job->verdicts[VERDICT__FAILED] + job->flaky_count > 0
                                          ? previous_job_load(finishing->store, finishing->status)
                                          : NULL;
    json_t *verdicts = json_object();
    for (uint32_t i = 0; previous && i < job->test_count; i++) {
        const Test *test = &job->tests[i];
        if (test->verdict == VERDICT__FAILED || test->is_flaky)
            set_for_test(verdicts, test->name,
                         json_string(previous_job_verdict(previous, test->name)));
    }
    json_object_set_new(summary, SUMMARY_PREVIOUS_JOB,
                        previous ? json_integer((json_int_t)previous->id) : json_null());
    json_object_set_new(summary, SUMMARY_PREVIOUS_VERDICTS, verdicts);
}

void summary_add_tests(const Finishing *finishing, json_t *summary) {
    const Job *job = finishing->job;
    Failures failures = {json_object(), json_object(), 0};
    json_t *flaky = json_array();
    for (uint32_t i = 0; i < job->test_count; i++) {
        if (!job->tests[i].is_flaky)
            continue;
        json_array_append_new(flaky, json_text(job->tests[i].name));
        if (json_array_size(flaky) <= MAX_FLAKY_OUTPUTS)
            failures.last_with_output = i;
    }
    store_each_notable_entry(finishing->store, job->record.id, 0, gather_entry, &failures);
    json_object_set_new(summary, SUMMARY_FAILED_TESTS, names_with_verdict(job, VERDICT__FAILED));
    json_object_set_new(summary, SUMMARY_FAILED_ON, failures.failed_on);
    json_object_set_new(summary, SUMMARY_FLAKY_TESTS, flaky);
    json_object_set_new(summary, SUMMARY_FLAKY_FAILURES, failures.flaky_failures);
    add_previous_verdicts(finishing, summary);
    json_object_set_new(summary, SUMMARY_NOT_RUN_TESTS, names_with_verdict(job, VERDICT__NOT_RUN));
}
