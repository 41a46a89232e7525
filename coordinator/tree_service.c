#include "coordinator/tree_service.h"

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
} Errand;

static gboolean end_errand(void *data) {
    g_autofree Errand *errand = data;
    if (errand->reply)
        exchange_reply(errand->exchange, errand->reply);
    message_free(errand->reply);
    message_free(errand->request);
    g_array_unref(errand->needed);
    return G_SOURCE_REMOVE;
}

static void run_errand(void *data, void *store) {
    Errand *errand = data;
    if (errand->request)
        errand->reply = tree_store_answer(store, errand->request, errand->needed, errand->time);
    else
        tree_store_expire(store, errand->needed, errand->time);
    g_idle_add_full(G_PRIORITY_DEFAULT, end_errand, errand, NULL);
}

TreeService *tree_service_new(const char *state, uint64_t limit, GError **error) {
    g_autofree char *path = g_build_filename(state, "trees.db", NULL);
    TreeStore *store = tree_store_open(path, limit, error);
    if (!store)
        return NULL;
    TreeService *service = g_new(TreeService, 1);
    *service = (TreeService){store, g_thread_pool_new(run_errand, store, 1, FALSE, NULL)};
    return service;
}

bool is_tree_request(const Request *request) {
    return request->body_case == REQUEST__BODY_OBJECT_QUERY ||
           request->body_case == REQUEST__BODY_OBJECT_UPLOAD ||
           request->body_case == REQUEST__BODY_OBJECT_FETCH;
}

static void begin_errand(TreeService *service, const Farm *farm, Errand errand) {
    errand.needed = id_array_new();
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const Shipment *shipment = assignment->job->record.spec->shipment;
        ContentHash tree;
        if (shipment && content_hash_from_bytes(BYTES_OF_FIELD(shipment->tree), &tree))
            g_array_append_val(errand.needed, tree);
    }
    g_thread_pool_push(service->thread, g_memdup2(&errand, sizeof errand), NULL);
}

void tree_service_receive(TreeService *service, const Farm *farm, Request *request,
                          Exchange *exchange) {
    begin_errand(service, farm,
                 (Errand){.request = request, .exchange = exchange, .time = clock_now()});
}

void tree_service_expire(TreeService *service, const Farm *farm, Millis oldest) {
    begin_errand(service, farm, (Errand){.time = oldest});
}
