#include "coordinator/store/history.h"

#include "shared/base/log.h"
#include "shared/base/order.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    SUITES_KEPT = 200,
    ABSENT_TESTS_KEPT = 1000 * 1000, /* beyond that, a suite's renamed tests are forgotten */
};

/* `times` is an array of Time, sorted by name. */
static const char *const migrations[] = {
    "CREATE TABLE suites (suite BLOB PRIMARY KEY, used_ms INTEGER NOT NULL, times BLOB NOT NULL)",
    NULL,
};

typedef struct G_GNUC_MAY_ALIAS __attribute__((packed)) {
    uint64_t name; /* hashed */
    uint32_t duration_ms;
} Time;

static int compare_times(const void *a, const void *b) {
    uint64_t left = ((const Time *)a)->name;
    uint64_t right = ((const Time *)b)->name;
    return ORDER(left, right);
}

static Time time_of(const Test *test) {
    return (Time){XXH3_64bits(test->name, strlen(test->name)), MAX(test->duration_ms, 1)};
}

static ContentHash suite_key(const Job *job) {
    g_autoptr(GBytes) suite = message_pack(job->record.spec->suite);
    return content_hash(bytes_of(suite));
}

static GArray *read_times(History *history, const ContentHash *suite) {
    GArray *times = g_array_sized_new(FALSE, FALSE, sizeof(Time), 1);
    g_auto(Rows) rows =
        database_read(history, "SELECT times FROM suites WHERE suite = ?", "h", suite);
    if (rows_next(&rows)) {
        Bytes stored = rows_bytes(&rows, 0);
        g_array_append_vals(times, stored.data, (guint)(stored.size / sizeof(Time)));
    }
    return times;
}

static void commit(History *history) {
    g_autoptr(GError) error = NULL;
    if (!database_commit(history, &error))
        log_warning("history-unusable", "cause", error->message);
}

History *history_open(const char *path, bool durable) {
    g_autoptr(GError) error = NULL;
    History *history = database_open(path, migrations, durable, &error);
    if (!history)
        log_warning("history-unusable", "cause", error->message);
    return history;
}

void history_recall(History *history, Job *job) {
    if (!history)
        return;
    ContentHash suite = suite_key(job);
    g_autoptr(GArray) times = read_times(history, &suite);
    commit(history);
    for (uint32_t i = 0; i < job->test_count && times->len > 0; i++) {
        Time wanted = time_of(&job->tests[i]);
        const Time *found = bsearch(&wanted, times->data, times->len, sizeof(Time), compare_times);
        if (found && job->tests[i].state != TEST_DONE)
            job->tests[i].duration_ms = found->duration_ms;
    }
}

void history_remember(History *history, const Job *job, Millis now) {
    if (!history || job->done_count == 0)
        return;
    ContentHash suite = suite_key(job);
    g_autoptr(GArray) times = read_times(history, &suite);
    if (times->len > job->test_count + ABSENT_TESTS_KEPT)
        g_array_set_size(times, 0);
    guint earlier = times->len;
    for (uint32_t i = 0; i < job->test_count; i++) {
        if (job->tests[i].verdict == VERDICT__NOT_RUN)
            continue;
        Time time = time_of(&job->tests[i]);
        Time *found = bsearch(&time, times->data, earlier, sizeof(Time), compare_times);
        if (found)
            *found = time;
        else
            g_array_append_val(times, time);
    }
    g_array_sort(times, compare_times);
    database_write(history, "REPLACE INTO suites VALUES (?, ?, ?)", "hib", &suite, now,
                   (Bytes){(const uint8_t *)times->data, times->len * sizeof(Time)});
    database_write(history,
                   "DELETE FROM suites WHERE suite NOT IN "
                   "(SELECT suite FROM suites ORDER BY used_ms DESC LIMIT ?)",
                   "i", (int64_t)SUITES_KEPT);
    commit(history);
}
