#include "worker/executor/slots.h"

#include "worker/executor/runner.h"

enum {
    CANCEL_POLL_US = 10 * 1000
};

struct Slots {
    GMutex mutex;
    GCond changed;
    GQueue waiting; /* of SlotClaim */
    unsigned present;
    unsigned most_present;
    uint64_t held; /* exceeds most_present while a test that wants more runs alone */
};

Slots *slots_new(void) {
    Slots *slots = g_new0(Slots, 1);
    g_mutex_init(&slots->mutex);
    g_cond_init(&slots->changed);
    return slots;
}

void slots_free(Slots *slots) {
    g_cond_clear(&slots->changed);
    g_mutex_clear(&slots->mutex);
    g_free(slots);
}

SlotClaim slots_enter(Slots *slots) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&slots->mutex);
    slots->present++;
    slots->most_present = MAX(slots->most_present, slots->present);
    g_cond_broadcast(&slots->changed);
    return (SlotClaim){.slots = slots};
}

static bool may_start(Slots *slots, const SlotClaim *claim, unsigned count) {
    return g_queue_peek_head(&slots->waiting) == claim &&
           (slots->held == 0 || slots->held + count <= slots->most_present);
}

bool slots_hold(SlotClaim *claim, unsigned count, int cancel, GError **error) {
    Slots *slots = claim->slots;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&slots->mutex);
    g_queue_push_tail(&slots->waiting, claim);
    bool wanted = true;
    while (wanted && !may_start(slots, claim, count)) {
        g_cond_wait_until(&slots->changed, &slots->mutex, g_get_monotonic_time() + CANCEL_POLL_US);
        wanted = pause_unless_cancelled(cancel, 0, error);
    }
    g_queue_remove(&slots->waiting, claim);
    claim->held = wanted ? count : 0;
    slots->held += claim->held;
    g_cond_broadcast(&slots->changed);
    return wanted;
}

void slots_leave(SlotClaim *claim) {
    Slots *slots = claim->slots;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&slots->mutex);
    slots->present--;
    slots->held -= claim->held;
    g_cond_broadcast(&slots->changed);
}
