#include "coverage/engine/parallel.h"

#include "shared/os/cpus.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t next;
    size_t count;
    ParallelTask *task;
    void *context;
} Queue;

static void *drain(void *data) {
    Queue *queue = data;
    for (size_t number; (number = atomic_fetch_add(&queue->next, 1)) < queue->count;)
        queue->task(number, queue->context);
    return NULL;
}

void parallel_for(size_t count, ParallelTask *task, void *context) {
    Queue queue = {0, count, task, context};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t more = count > 1 ? MIN(count, usable_cpus()) - 1 : 0; more > 0; more--) {
        GThread *thread = g_thread_try_new("engine", drain, &queue, NULL);
        if (thread)
            g_ptr_array_add(threads, thread);
    }
    drain(&queue);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

bool propagate_first_error(GError **errors, size_t count, GError **error) {
    bool sound = true;
    for (size_t i = 0; i < count; i++) {
        if (errors[i] && sound) {
            g_propagate_error(error, g_steal_pointer(&errors[i]));
            sound = false;
        }
        g_clear_error(&errors[i]);
    }
    return sound;
}
