#include "worker/inputs/completeness.h"

typedef struct {
    uint64_t inode;
    int64_t unanswered; /* launches, less the starts and failures */
} Balance;

static bool is_tallied(const TraceEvent *event) {
    return event->kind >= TRACE_LAUNCH && event->kind <= TRACE_START;
}

/* Only the name, which is the same for the programs that several tests build. */
static char *describe_untraced(const TraceEvent *event) {
    g_autofree char *name = g_path_get_basename(event->text);
    if (event->kind == TRACE_START)
        return g_strdup_printf("the test started %s in a way that cannot be traced", name);
    return g_strdup_printf("the test ran %s, which is static or lacked covfarm's LD_PRELOAD", name);
}

char *trace_gap(const GArray *events) {
    g_autoptr(GHashTable) balances =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = 0; i < events->len; i++) {
        const TraceEvent *event = &g_array_index(events, TraceEvent, i);
        if (event->kind == TRACE_OBSTACLE)
            return g_strdup(event->text);
        if (!is_tallied(event))
            continue;
        Balance *balance = g_hash_table_lookup(balances, &event->inode);
        if (!balance) {
            balance = g_memdup2(&(Balance){event->inode, 0}, sizeof *balance);
            g_hash_table_add(balances, balance);
        }
        balance->unanswered += event->kind == TRACE_LAUNCH ? 1 : -1;
    }
    for (guint i = 0; i < events->len; i++) {
        const TraceEvent *event = &g_array_index(events, TraceEvent, i);
        const Balance *balance =
            is_tallied(event) ? g_hash_table_lookup(balances, &event->inode) : NULL;
        if (balance &&
            (event->kind == TRACE_LAUNCH ? balance->unanswered > 0 : balance->unanswered < 0))
            return describe_untraced(event);
    }
    return NULL;
}
