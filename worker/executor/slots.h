/* Lets a test hold several of its worker's slots, as ctest's PROCESSORS asks. Thread-safe.
 *
 * The worker starts one test for each free slot, and knows nothing of this. So a test holds further
 * slots by keeping the tests that occupy them waiting. Tests start in the order in which they ask,
 * so a stream of small tests cannot keep a large one waiting.
 *
 * The number of slots is taken to be the most tests that have been here at once. That is never too
 * high, and it is exact as soon as the worker has had a test for every slot. */
#pragma once

#include "shared/base/error.h"

typedef struct Slots Slots;

Slots *slots_new(void);
void slots_free(Slots *slots); /* when no claim is left */

typedef struct {
    Slots *slots;
    unsigned held;
} SlotClaim;

/* Tells that a test is here. Call it before the test waits for anything. */
SlotClaim slots_enter(Slots *slots);

/* Waits until `count` slots are free, or all of them if there are fewer. Call it at most once, and
 * wait for no lock afterwards. Fails when `cancel` becomes readable. */
bool slots_hold(SlotClaim *claim, unsigned count, int cancel, GError **error);

void slots_leave(SlotClaim *claim);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlotClaim, slots_leave)
