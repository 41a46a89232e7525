#include "coordinator/core/test_queue.h"

void test_queue_init(TestQueue *queue, const Job *job) {
    *queue = (TestQueue){.job = job, .heap = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void test_queue_clear(TestQueue *queue) {
    g_array_unref(queue->heap);
}

/* The smallest key goes first. Negating puts 0, the unknown time, before the longest. */
static uint64_t key_of(uint32_t duration_ms, uint32_t test) {
    return (uint64_t)-duration_ms << 32 | test;
}

static uint32_t duration_in(uint64_t key) {
    return -(uint32_t)(key >> 32);
}

void test_queue_push(TestQueue *queue, uint32_t test) {
    uint32_t duration_ms = queue->job->tests[test].duration_ms;
    queue->recorded_ms += duration_ms;
    queue->longest_ms = MAX(queue->longest_ms, duration_ms);
    queue->unrecorded += duration_ms == 0;

    uint64_t key = key_of(duration_ms, test);
    g_array_append_val(queue->heap, key);
    uint64_t *heap = (uint64_t *)queue->heap->data;
    size_t hole = queue->heap->len - 1;
    for (; hole > 0 && heap[(hole - 1) / 2] > key; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = key;
}

uint32_t test_queue_pop(TestQueue *queue) {
    uint64_t *heap = (uint64_t *)queue->heap->data;
    guint length = queue->heap->len - 1;
    uint64_t first = heap[0];
    uint64_t last = heap[length];
    size_t hole = 0;
    for (size_t child; (child = (2 * hole) + 1) < length; hole = child) {
        child += child + 1 < length && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    g_array_set_size(queue->heap, length);

    queue->recorded_ms -= duration_in(first);
    queue->unrecorded -= duration_in(first) == 0;
    if (duration_in(first) > 0) /* so every test that is left has a recorded time too */
        queue->longest_ms = length > 0 ? duration_in(g_array_index(queue->heap, uint64_t, 0)) : 0;
    return (uint32_t)first;
}

Millis test_queue_next_duration(const TestQueue *queue) {
    uint32_t recorded = duration_in(g_array_index(queue->heap, uint64_t, 0));
    return recorded ? recorded : job_typical_duration(queue->job);
}

Millis test_queue_total_duration(const TestQueue *queue) {
    return (Millis)queue->recorded_ms + (queue->unrecorded * job_typical_duration(queue->job));
}
