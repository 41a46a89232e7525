/* A failure's id is "ENTRY-TEST": the store's entry that holds it, and its place in the listing. */
#include "coordinator/http/failures.h"

#include "coordinator/http/limits.h"
#include "coordinator/store/previous_job.h"
#include "shared/base/json.h"

/* Reads the label's previous job only if there is a failure to describe. */
typedef struct {
    const Query *query;
    bool has_looked;
    PreviousJob *previous;
} Describer;

static json_t *describe_previous(Describer *describer, const char *test) {
    if (!describer->has_looked)
        describer->previous = previous_job_load(describer->query->store, describer->query->job);
    describer->has_looked = true;
    const PreviousJob *previous = describer->previous;
    return previous ? json_pack("{s:I,s:s}", "job", (json_int_t)previous->id, "verdict",
                                previous_job_verdict(previous, test))
                    : json_null();
}

/* Of a flaky test, it describes the attempt that failed. */
static json_t *describe_failure(Describer *describer, const Entry *entry,
                                const TestResult *result) {
    const FailedAttempt *flaky = result->failed_attempt;
    return json_pack("{s:o,s:o,s:o,s:f,s:I,s:o,s:o,s:o*}", "id",
                     json_sprintf("%" G_GUINT64_FORMAT "-%u", entry->id, result->index), "test",
                     json_text(result->name), "code", json_text(flaky ? flaky->code : result->code),
                     "seconds", (flaky ? flaky->duration_ms : result->duration_ms) / 1000.0,
                     "attempts", (json_int_t)result->attempts, "worker",
                     json_text(flaky ? flaky->worker : entry->worker), "previous",
                     describe_previous(describer, result->name), "passed_on",
                     flaky ? json_text(entry->worker) : NULL);
}

static bool has_failure(const TestResult *result) {
    return result->verdict == VERDICT__FAILED || result->failed_attempt;
}

typedef struct {
    Describer describer;
    json_t *failures;
    json_t *flaky;
    uint64_t last_entry;
    size_t results_seen;
    bool more;
} Page;

static bool add_to_page(const Entry *entry, void *context) {
    Page *page = context;
    page->more = page->results_seen >= HTTP_RESULTS_IN_PAGE;
    if (page->more)
        return false;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (has_failure(result))
            json_array_append_new(result->failed_attempt ? page->flaky : page->failures,
                                  describe_failure(&page->describer, entry, result));
    }
    page->results_seen += entry->results->n_results;
    page->last_entry = entry->id;
    return true;
}

HttpResponse answer_failures(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t after = 0;
    if (!query_number(query, "after", 0, G_MAXINT64, &after, &error))
        return bad_request(error);
    Page page = {.describer.query = query,
                 .failures = json_array(),
                 .flaky = json_array(),
                 .last_entry = after};
    store_each_notable_entry(query->store, query->job->id, after, add_to_page, &page);
    previous_job_free(page.describer.previous);
    return http_json(json_pack("{s:o,s:o,s:I,s:b}", "failures", page.failures, "flaky", page.flaky,
                               "next", (json_int_t)page.last_entry, "more", page.more));
}

typedef struct {
    Describer describer;
    uint64_t entry;
    uint64_t test;
    json_t *found;
} FailureLookup;

static bool search_entry(const Entry *entry, void *context) {
    FailureLookup *search = context;
    for (size_t i = 0; entry->id == search->entry && i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->index != search->test || !has_failure(result))
            continue;
        ProtobufCBinaryData printed =
            result->failed_attempt ? result->failed_attempt->output : result->output;
        const char *bytes = printed.len ? (const char *)printed.data : "";
        g_autofree char *output = g_utf8_make_valid(bytes, (gssize)printed.len);
        search->found = describe_failure(&search->describer, entry, result);
        json_object_set_new(search->found, "output", json_string_nocheck(output));
        break;
    }
    return false;
}

HttpResponse answer_failure(const Query *query) {
    g_auto(GStrv) parts = g_strsplit(query->rest, "-", 2);
    FailureLookup search = {.describer.query = query};
    if (g_strv_length(parts) == 2 &&
        g_ascii_string_to_unsigned(parts[0], 10, 1, G_MAXINT64, &search.entry, NULL) &&
        g_ascii_string_to_unsigned(parts[1], 10, 0, G_MAXUINT32, &search.test, NULL))
        store_each_notable_entry(query->store, query->job->id, search.entry - 1, search_entry,
                                 &search);
    previous_job_free(search.describer.previous);
    return search.found ? http_json(search.found)
                        : http_error(NNG_HTTP_STATUS_NOT_FOUND,
                                     "job %" G_GUINT64_FORMAT " has no failure '%s'",
                                     query->job->id, query->rest);
}
