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

struct SuiteTimes {
    ContentHash suite;
    GArray *stored; /* of Time, by name */
    GArray *fresh;  /* of Time, as they were set */
};

static int compare_times(const void *a, const void *b) {
    uint64_t left = ((const Time *)a)->name;
    uint64_t right = ((const Time *)b)->name;
    return ORDER(left, right);
}

static void commit(History *history) {
    g_autoptr(GError) error = NULL;
    if (!database_commit(history, &error))
        log_warning("history-unusable", "cause", error->message);
}

History *history_open(const char *path, bool durable) {
    g_autoptr(GError) error = NULL;
    History *history = database_open_cache(path, migrations, durable, &error);
    if (!history)
        log_warning("history-unusable", "cause", error->message);
    return history;
}

SuiteTimes *history_read(History *history, const SuiteSpec *suite) {
    SuiteSpec lasting = *suite; /* one new test must not cost the times of all the others */
    lasting.n_tests = lasting.n_roots = lasting.n_own_sources = 0;
    g_autoptr(GBytes) packed = message_pack(&lasting);
    SuiteTimes *times = g_new(SuiteTimes, 1);
    *times = (SuiteTimes){content_hash(bytes_of(packed)),
                          g_array_sized_new(FALSE, FALSE, sizeof(Time), 1),
                          g_array_sized_new(FALSE, FALSE, sizeof(Time), 1)};
    if (!history)
        return times;
    Rows rows = database_read(history, "SELECT times FROM suites WHERE suite = ?", &times->suite);
    Bytes stored = rows_next(&rows) ? rows_bytes(&rows, 0) : (Bytes){0};
    g_array_append_vals(times->stored, stored.data, (guint)(stored.size / sizeof(Time)));
    rows_close(&rows);
    commit(history);
    return times;
}

void suite_times_free(SuiteTimes *times) {
    g_array_unref(times->stored);
    g_array_unref(times->fresh);
    g_free(times);
}

static uint64_t name_key(const char *test) {
    return XXH3_64bits(test, strlen(test));
}

static Time *find(const GArray *sorted, uint64_t name) {
    return bsearch(&(Time){.name = name}, sorted->data, sorted->len, sizeof(Time), compare_times);
}

uint32_t suite_times_find(const SuiteTimes *times, const char *test) {
    const Time *found = times->stored->len > 0 ? find(times->stored, name_key(test)) : NULL;
    return found ? found->duration_ms : 0;
}

void suite_times_set(SuiteTimes *times, const char *test, uint32_t duration_ms) {
    g_array_append_val(times->fresh, ((Time){name_key(test), MAX(duration_ms, 1)}));
}

void history_write(History *history, SuiteTimes *times, uint32_t tests_in_job, Millis now) {
    if (!history)
        return;
    GArray *all = times->stored;
    if (all->len > tests_in_job + ABSENT_TESTS_KEPT)
        g_array_set_size(all, 0);
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(Time));
    for (guint i = 0; i < times->fresh->len; i++) {
        Time time = g_array_index(times->fresh, Time, i);
        Time *found = find(all, time.name);
        if (found)
            *found = time;
        else
            g_array_append_val(added, time);
    }
    g_array_sort(g_array_append_vals(all, added->data, added->len), compare_times);
    Bytes blob = {(const uint8_t *)all->data, all->len * sizeof(Time)};
    database_write(history, "REPLACE INTO suites VALUES (?, ?, ?)", &times->suite, now, blob);
    database_write(history,
                   "DELETE FROM suites WHERE suite NOT IN "
                   "(SELECT suite FROM suites ORDER BY used_ms DESC LIMIT ?)",
                   SUITES_KEPT);
    commit(history);
}
