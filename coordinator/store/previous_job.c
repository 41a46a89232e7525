#include "coordinator/store/previous_job.h"

static const char *word_for(const TestResult *result) {
    switch (result->verdict) {
    case VERDICT__FAILED:
        return "failed";
    case VERDICT__PASSED:
        return result->failed_attempt ? "flaky" : "passed";
    case VERDICT__SKIPPED:
        return "skipped";
    default:
        return NULL;
    }
}

typedef struct {
    const Listing *listing;
    GHashTable *verdicts;
} Reading;

static bool read_entry(const Entry *entry, void *context) {
    const Reading *reading = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->index < reading->listing->n_tests)
            g_hash_table_insert(reading->verdicts,
                                g_strdup(reading->listing->tests[result->index]->name),
                                (char *)word_for(result));
    }
    return true;
}

static PreviousJob *read_job(Store *store, uint64_t id) {
    g_autoptr(Listing) listing = id ? store_listing(store, id) : NULL;
    if (!listing)
        return NULL;
    PreviousJob *previous = g_new(PreviousJob, 1);
    *previous = (PreviousJob){id, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    store_each_entry(store, id, read_entry, &(Reading){listing, previous->verdicts});
    return previous;
}

PreviousJob *previous_job_load(Store *store, const JobStatus *job) {
    bool was_sound = database_was_sound(store, NULL);
    PreviousJob *previous = read_job(store, store_previous_job(store, job));
    if (!database_was_sound(store, NULL))
        g_clear_pointer(&previous, previous_job_free);
    if (!was_sound)
        database_note_damage(store, "a stored record is not what was written");
    return previous;
}

void previous_job_free(PreviousJob *previous) {
    if (previous)
        g_hash_table_unref(previous->verdicts);
    g_free(previous);
}

const char *previous_job_verdict(const PreviousJob *previous, const char *test) {
    const char *word = g_hash_table_lookup(previous->verdicts, test);
    return word ? word : "not_run";
}
