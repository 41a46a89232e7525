#include "coordinator/http/timeline.h"

#include "coordinator/http/limits.h"
#include "coordinator/store/lost_workers.h"
#include "shared/base/json.h"

enum {
    LONGEST_HOLD_MS = 5000 /* before a worker delivers a result */
};

/* Times count from the job's submission. */
typedef struct {
    Millis start;
    Millis end;
    Millis busy; /* the sum of the tests' times */
    uint32_t tests;
    uint32_t failed;
} Span;

typedef struct {
    char *worker;
    GArray *spans; /* one for each delivery */
} Lane;

typedef struct {
    Millis submitted;
    Millis end;
    GPtrArray *lanes; /* by first delivery */
    GHashTable *lanes_by_worker;
} Timeline;

static void lane_free(void *data) {
    Lane *lane = data;
    g_free(lane->worker);
    g_array_unref(lane->spans);
    g_free(lane);
}

static Lane *lane_of(Timeline *timeline, const char *worker) {
    Lane *lane = g_hash_table_lookup(timeline->lanes_by_worker, worker);
    if (lane)
        return lane;
    lane = g_new(Lane, 1);
    *lane = (Lane){g_strdup(worker), g_array_new(FALSE, FALSE, sizeof(Span))};
    g_ptr_array_add(timeline->lanes, lane);
    g_hash_table_insert(timeline->lanes_by_worker, lane->worker, lane);
    return lane;
}

static bool add_delivery(const Entry *entry, void *context) {
    Timeline *timeline = context;
    if (!*entry->worker) /* the coordinator's own word */
        return true;
    Span span = {.end = MAX(entry->time - timeline->submitted, 0)};
    Millis longest = 0;
    for (; span.tests < entry->results->n_results; span.tests++) {
        const TestResult *result = entry->results->results[span.tests];
        span.failed += result->verdict == VERDICT__FAILED;
        span.busy += result->duration_ms;
        longest = MAX(longest, (Millis)result->duration_ms);
    }
    /* A worker that goes from test to test also spends time between them, so one whose previous
     * delivery is recent enough counts as busy ever since. */
    GArray *spans = lane_of(timeline, entry->worker)->spans;
    Millis earliest = span.end - longest - LONGEST_HOLD_MS;
    Millis previous = spans->len ? g_array_index(spans, Span, spans->len - 1).end : -NEVER;
    bool continues = previous >= earliest - LONGEST_HOLD_MS;
    span.start = continues ? previous : MAX(earliest, span.end - span.busy);
    span.start = MAX(MIN(span.start, span.end - longest), 0);
    g_array_append_val(spans, span);
    timeline->end = MAX(timeline->end, span.end);
    return true;
}

/* Deliveries that arrived within the same `step` of time become one span. */
static json_t *describe_lane(const Lane *lane, Millis step) {
    const Span *deliveries = (const Span *)lane->spans->data;
    json_t *spans = json_array();
    for (guint i = 0; i < lane->spans->len;) {
        Span span = deliveries[i++];
        for (; i < lane->spans->len && deliveries[i].end / step <= span.end / step; i++) {
            span.start = MIN(span.start, deliveries[i].start);
            span.end = MAX(span.end, deliveries[i].end);
            span.busy += deliveries[i].busy;
            span.tests += deliveries[i].tests;
            span.failed += deliveries[i].failed;
        }
        json_array_append_new(
            spans, json_pack("{s:f,s:f,s:f,s:i,s:i}", "start", (double)span.start / 1000, "end",
                             (double)span.end / 1000, "test_seconds", (double)span.busy / 1000,
                             "tests", span.tests, "failed", span.failed));
    }
    return json_pack("{s:o,s:o}", "name", json_text(lane->worker), "spans", spans);
}

typedef struct {
    Millis submitted;
    json_t *list;
} Losses;

static void add_loss(const LostWorker *worker, void *context) {
    const Losses *losses = context;
    json_array_append_new(losses->list,
                          json_pack("{s:o,s:f,s:i}", "worker", json_text(worker->name), "time",
                                    (double)MAX(worker->time - losses->submitted, 0) / 1000,
                                    "tests", worker->tests));
}

HttpResponse answer_timeline(const Query *query) {
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(lane_free);
    g_autoptr(GHashTable) lanes_by_worker = g_hash_table_new(g_str_hash, g_str_equal);
    Timeline timeline = {query->job->submitted_unix_ms, 0, lanes, lanes_by_worker};
    store_each_entry(query->store, query->job->id, add_delivery, &timeline);

    Millis steps = CLAMP(HTTP_SPANS_IN_TIMELINE / MAX(lanes->len, 1), 1, HTTP_SPANS_OF_WORKER);
    json_t *workers = json_array();
    for (guint i = 0; i < lanes->len; i++)
        json_array_append_new(workers, describe_lane(lanes->pdata[i], (timeline.end / steps) + 1));
    Losses losses = {timeline.submitted, json_array()};
    lost_workers_each(query->store, query->job->id, add_loss, &losses);
    return http_json(json_pack("{s:o,s:o}", "workers", workers, "lost", losses.list));
}
