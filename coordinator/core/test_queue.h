/* Tests that wait for a worker, longest first. Those with no recorded time lead, since any of them
 * may be the longest. Up to millions of tests; a step costs their logarithm. */
#pragma once

#include "coordinator/core/job.h"

typedef struct {
    const Job *job;
    GArray *heap; /* of uint64_t: a test's rank, then its index */
    uint64_t recorded_ms;
    uint32_t longest_ms; /* of the recorded times */
    uint32_t unrecorded;
} TestQueue;

void test_queue_init(TestQueue *queue, const Job *job); /* borrows job */
void test_queue_clear(TestQueue *queue);

static inline uint32_t test_queue_length(const TestQueue *queue) {
    return queue->heap->len;
}

void test_queue_push(TestQueue *queue, uint32_t test);
uint32_t test_queue_pop(TestQueue *queue); /* it must not be empty */

/* The expected time of the next test, which must exist, and of all of them. */
Millis test_queue_next_duration(const TestQueue *queue);
Millis test_queue_total_duration(const TestQueue *queue);
