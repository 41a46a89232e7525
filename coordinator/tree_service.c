#include "coordinator/tree_service.h"

#include "coordinator/store/state_folder.h"
#include "coordinator/store/tree_store.h"
#include "shared/tree/object.h"

struct TreeService {
    TreeStore *store;
    GThreadPool *thread;
};

typedef struct {
    Request *request; /* NULL means: expire */
    Exchange *exchange;
    GArray *needed;
    Millis time;
    Reply *reply;
} TreeTask;

static gboolean end_task(void *data) {
    g_autofree TreeTask *task = data;
    if (task->reply)
        exchange_reply(task->exchange, task->reply);
    message_free(task->reply);
    message_free(task->request);
    g_array_unref(task->needed);
    return G_SOURCE_REMOVE;
}

static void run_task(void *data, void *store) {
    TreeTask *task = data;
    if (task->request)
        task->reply = tree_store_answer(store, task->request, task->needed, task->time);
    else
        tree_store_expire(store, task->needed, task->time);
    g_idle_add_full(G_PRIORITY_DEFAULT, end_task, task, NULL);
}

TreeService *tree_service_new(const char *state, uint64_t limit, GError **error) {
    g_autofree char *path = g_build_filename(state, TREES_FILE, NULL);
    TreeStore *store = tree_store_open(path, limit, error);
    if (!store)
        return NULL;
    TreeService *service = g_new(TreeService, 1);
    *service = (TreeService){store, g_thread_pool_new(run_task, store, 1, FALSE, NULL)};
    return service;
}

bool is_tree_request(const Request *request) {
    return request->body_case == REQUEST__BODY_OBJECT_QUERY ||
           request->body_case == REQUEST__BODY_OBJECT_UPLOAD ||
           request->body_case == REQUEST__BODY_OBJECT_FETCH;
}

static void begin_task(TreeService *service, const Farm *farm, TreeTask task) {
    task.needed = id_array_new();
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const Shipment *shipment = assignment->job->record.spec->shipment;
        ContentHash tree;
        if (shipment && content_hash_from_bytes(BYTES_OF_FIELD(shipment->tree), &tree))
            g_array_append_val(task.needed, tree);
    }
    g_thread_pool_push(service->thread, g_memdup2(&task, sizeof task), NULL);
}

void tree_service_receive(TreeService *service, const Farm *farm, Request *request,
                          Exchange *exchange) {
    begin_task(service, farm,
               (TreeTask){.request = request, .exchange = exchange, .time = clock_now()});
}

void tree_service_expire(TreeService *service, const Farm *farm, Millis oldest) {
    begin_task(service, farm, (TreeTask){.time = oldest});
}
