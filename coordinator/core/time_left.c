#include "coordinator/core/time_left.h"

enum {
    PACE_PRIOR_MS = 5000 /* so that the first few short tests do not set the pace of long ones */
};

typedef struct {
    double pace; /* measured time for each unit of recorded time */
    Millis typical;
    Millis work;
    Millis longest;
    Millis overdue; /* the most by which a running test has passed its expected time */
    uint32_t leased;
    uint32_t waiting;
    bool runs_unrecorded;
} Outlook;

static Millis at_pace(const Outlook *outlook, uint64_t recorded_ms) {
    return (Millis)((double)recorded_ms * outlook->pace);
}

static void add_queue(const TestQueue *queue, void *context) {
    Outlook *outlook = context;
    outlook->work += at_pace(outlook, queue->recorded_ms) + (queue->unrecorded * outlook->typical);
    outlook->longest = MAX(outlook->longest, at_pace(outlook, queue->longest_ms));
    outlook->waiting += test_queue_length(queue);
}

/* A worker starts tests in the order of the lease. Only an idle slot is given a long test, so a
 * long one is as old as its lease. */
static void add_lease(Outlook *outlook, const Lease *lease, Millis now) {
    const Job *job = lease->assignment->job;
    Millis age = MAX(now - lease->granted, 0);
    uint32_t started = lease->held - MIN(lease->unstarted, lease->held);
    outlook->leased += lease->held;
    outlook->waiting += lease->held - started;
    for (guint i = 0, place = 0; i < lease->tests->len; i++) {
        uint32_t index = g_array_index(lease->tests, uint32_t, i);
        if (!lease_holds(lease, index))
            continue;
        uint32_t recorded = job->tests[index].duration_ms;
        Millis left = recorded ? at_pace(outlook, recorded) : outlook->typical;
        if (place++ < started) {
            if (lease->running == 0) /* it has ended, and its result is on its way */
                continue;
            outlook->runs_unrecorded |= !recorded;
            outlook->overdue = MAX(outlook->overdue, age - left);
            left = MAX(left - age, 0);
        }
        outlook->work += left;
        outlook->longest = MAX(outlook->longest, left);
    }
}

Millis job_time_left(const Farm *farm, const Assignment *assignment) {
    const Job *job = assignment->job;
    if (job->done_count == 0)
        return 0;
    Outlook outlook = {
        .pace = (double)(job->paced.measured_ms + PACE_PRIOR_MS) /
                (double)(job->paced.recorded_ms + PACE_PRIOR_MS),
        .typical = job_typical_duration(job),
    };
    add_queue(&assignment->queue, &outlook);
    add_queue(&assignment->suspects, &outlook);
    health_each_queue(assignment->health, add_queue, &outlook);
    for (const GList *link = assignment->leases.head; link; link = link->next)
        add_lease(&outlook, link->data, farm->now);
    if (outlook.leased == 0)
        return 0;
    /* Tests that were leased a moment ago are not yet known to run. */
    uint32_t at_once = assignment->running > 0 ? assignment->running : outlook.leased;
    Millis left = MAX(outlook.work / MAX(MIN(at_once, farm->slots), 1), outlook.longest);
    bool is_guess = (outlook.runs_unrecorded && outlook.waiting == 0) || outlook.overdue > left;
    return is_guess ? 0 : left;
}
