#include "coordinator/http/tests.h"

#include "coordinator/http/limits.h"
#include "coordinator/store/finished_jobs.h"
#include "shared/base/json.h"
#include "shared/job/status_json.h"

static json_t *describe_result(const Entry *entry, const TestResult *result) {
    static const char *const verdicts[] = {[VERDICT__NOT_RUN] = "not_run",
                                           [VERDICT__PASSED] = "passed",
                                           [VERDICT__FAILED] = "failed",
                                           [VERDICT__SKIPPED] = "skipped"};
    return json_pack("{s:o,s:s,s:o,s:f,s:I,s:o,s:b}", "id",
                     json_sprintf("%" G_GUINT64_FORMAT "-%u", entry->id, result->index), "verdict",
                     result->failed_attempt ? "flaky" : verdicts[result->verdict], "code",
                     json_text(result->code), "seconds", result->duration_ms / 1000.0, "attempts",
                     (json_int_t)result->attempts, "worker", json_text(entry->worker), "reused",
                     result->reused);
}

/* ---- The slowest ---- */

typedef struct {
    uint32_t duration_ms;
    json_t *description;
} RankedTest;

typedef struct {
    const Listing *listing;
    const char *matching; /* in lower case */
    guint capacity;
    GArray *slowest; /* of RankedTest, the slowest first */
    json_int_t matches;
} Ranking;

static void ranked_test_clear(void *test) {
    json_decref(((RankedTest *)test)->description);
}

static bool name_matches(const char *name, const char *matching) {
    g_autofree char *lower = *matching ? g_ascii_strdown(name, -1) : NULL;
    return !lower || strstr(lower, matching);
}

static void rank_result(Ranking *ranking, const Entry *entry, const TestResult *result) {
    const char *name = ranking->listing->tests[result->index]->name;
    if (!name_matches(name, ranking->matching))
        return;
    ranking->matches++;
    GArray *slowest = ranking->slowest;
    guint place = slowest->len;
    while (place > 0 &&
           g_array_index(slowest, RankedTest, place - 1).duration_ms < result->duration_ms)
        place--;
    if (place == ranking->capacity)
        return;
    RankedTest test = {result->duration_ms, describe_result(entry, result)};
    json_object_set_new(test.description, "test", json_text(name));
    g_array_insert_val(slowest, place, test);
    g_array_set_size(slowest, MIN(slowest->len, ranking->capacity));
}

static bool rank_entry(const Entry *entry, void *context) {
    Ranking *ranking = context;
    for (size_t i = 0; i < entry->results->n_results; i++)
        if (entry->results->results[i]->index < ranking->listing->n_tests)
            rank_result(ranking, entry, entry->results->results[i]);
    return true;
}

HttpResponse answer_slowest_tests(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t count = HTTP_DEFAULT_TESTS;
    if (!query_number(query, "count", 1, HTTP_MAX_TESTS, &count, &error))
        return bad_request(error);
    g_autoptr(Listing) listing = store_listing(query->store, query->job->id);
    g_autofree char *matching = g_ascii_strdown(query_text(query, "matching"), -1);
    g_autoptr(GArray) slowest = g_array_new(FALSE, FALSE, sizeof(RankedTest));
    g_array_set_clear_func(slowest, ranked_test_clear);
    Ranking ranking = {listing, matching, (guint)count, slowest, 0};
    if (listing)
        store_each_entry(query->store, query->job->id, rank_entry, &ranking);
    json_t *tests = json_array();
    for (guint i = 0; i < slowest->len; i++)
        json_array_append(tests, g_array_index(slowest, RankedTest, i).description);
    return http_json(json_pack("{s:o,s:I}", "tests", tests, "matches", ranking.matches));
}

/* ---- One test's history ---- */

/* `name` is as the API gave it, so it has U+FFFD where the listing has bytes that are not text. */
static bool find_in_listing(Store *store, uint64_t job, const char *name, uint32_t *index) {
    g_autoptr(Listing) listing = store_listing(store, job);
    bool is_mended = strstr(name, "\uFFFD") != NULL;
    for (*index = 0; listing && *index < listing->n_tests; ++*index) {
        const char *listed = listing->tests[*index]->name;
        g_autofree char *mended = is_mended ? g_utf8_make_valid(listed, -1) : NULL;
        if (g_str_equal(mended ? mended : listed, name))
            return true;
    }
    return false;
}

typedef struct {
    uint32_t index;
    json_t *found;
} ResultSearch;

static bool search_entry(const Entry *entry, void *context) {
    ResultSearch *search = context;
    for (size_t i = 0; !search->found && i < entry->results->n_results; i++)
        if (entry->results->results[i]->index == search->index)
            search->found = describe_result(entry, entry->results->results[i]);
    return !search->found;
}

static void add_run(json_t *runs, Store *store, const JobStatus *job, const char *test) {
    ResultSearch search = {0};
    if (!find_in_listing(store, job->id, test, &search.index))
        return;
    store_each_entry(store, job->id, search_entry, &search);
    json_array_append_new(
        runs, json_pack("{s:o,s:o?}", "job", job_status_json(job), "result", search.found));
}

HttpResponse answer_test_history(const Query *query) {
    const JobStatus *job = query->job;
    const char *test = query_text(query, "test");
    g_autoptr(GError) error = NULL;
    uint64_t before = G_MAXINT64;
    if (!query_number(query, "before", 1, G_MAXINT64, &before, &error))
        return bad_request(error);
    if (!*test)
        return http_error(NNG_HTTP_STATUS_BAD_REQUEST, "name a test with ?test=NAME");
    JobFilter filter = JOB_FILTER__INIT;
    filter.any_owner = true;
    filter.label = job->label;
    filter.suite_key = *job->label ? 0 : job->suite_key;
    g_autoptr(FarmStatus) page = MESSAGE_NEW(farm_status);
    bool more = finished_jobs_before(query->store, before, &filter, HTTP_JOBS_IN_HISTORY, page);

    json_t *runs = json_array();
    bool is_open = job->state != JOB_STATE__DONE;
    if (is_open && before == G_MAXINT64)
        add_run(runs, query->store, job, test);
    for (size_t i = 0; i < page->n_jobs; i++)
        if (!is_open || page->jobs[i]->id != job->id) /* it may have finished just now */
            add_run(runs, query->store, page->jobs[i], test);
    return http_json(
        json_pack("{s:o,s:o?}", "runs", runs, "next",
                  more ? json_integer((json_int_t)page->jobs[page->n_jobs - 1]->id) : NULL));
}
