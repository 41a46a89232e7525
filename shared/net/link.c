/* nng's threads touch a call only between link_send and their g_idle_add. */
#include "shared/net/link.h"

#include "shared/base/error.h"
#include "shared/net/connection.h"

enum {
    LARGE_REQUEST_SIZE = 64 << 10
};

struct Link {
    Connection *connection;
    char *token;
    GQueue calls;
};

typedef struct {
    Link *link;
    nng_ctx context;
    nng_aio *aio;
    size_t size;
    bool sent;
    LinkHandler *handle;
    void *handler_context;
} Call;

Link *link_new(const Access *access, GError **error) {
    Connection *connection = connection_new(access, error);
    if (!connection)
        return NULL;
    Link *link = g_new(Link, 1);
    *link = (Link){.connection = connection, .token = g_strdup(access->token)};
    static GSList *kept; /* to the process's end, which a leak checker cannot know otherwise */
    kept = g_slist_prepend(kept, link);
    return link;
}

bool link_await_connection(Link *link, Millis patience, GError **error) {
    return connection_await(link->connection, patience, error);
}

bool link_is_rejected(Link *link) {
    return connection_is_rejected(link->connection);
}

/* On a slow network, such a request may be all that held another call up. */
static bool has_large_call(const Link *link) {
    for (const GList *each = link->calls.head; each; each = each->next)
        if (((const Call *)each->data)->size > LARGE_REQUEST_SIZE)
            return true;
    return false;
}

static Reply *take_reply(const Call *call, GError **error) {
    Connection *connection = call->link->connection;
    int result = nng_aio_result(call->aio);
    nng_msg *message = result == 0 || !call->sent ? nng_aio_get_msg(call->aio) : NULL;
    Reply *reply = result == 0 ? message_unpack(&reply__descriptor, nng_msg_body(message),
                                                nng_msg_len(message))
                               : NULL;
    nng_msg_free(message);
    if (result != 0)
        connection_explain(connection, result, error);
    else if (!reply)
        fail(error, ERROR_UNREACHABLE, "%s sent a malformed reply", connection_url(connection));
    if (result == NNG_ETIMEDOUT && !has_large_call(call->link))
        connection_replace_silent(connection);
    return reply;
}

static gboolean end_call(void *data) {
    g_autofree Call *call = data;
    g_queue_remove(&call->link->calls, call);
    g_autoptr(GError) error = NULL;
    Reply *reply = take_reply(call, &error);
    nng_aio_free(call->aio);
    nng_ctx_close(call->context);
    call->handle(reply, error, call->handler_context);
    return G_SOURCE_REMOVE;
}

static void advance_call(void *data) {
    Call *call = data;
    if (call->sent || nng_aio_result(call->aio) != 0) {
        g_idle_add_full(G_PRIORITY_DEFAULT, end_call, call, NULL);
        return;
    }
    call->sent = true;
    nng_ctx_recv(call->context, call->aio);
}

void link_send(Link *link, const Request *request, Millis timeout, LinkHandler *handle,
               void *context) {
    Request envelope = *request;
    envelope.token = link->token;
    Call *call = g_new(Call, 1);
    *call = (Call){.link = link,
                   .size = request__get_packed_size(&envelope),
                   .handle = handle,
                   .handler_context = context};
    nng_msg *message;
    if (nng_msg_alloc(&message, call->size) || nng_aio_alloc(&call->aio, advance_call, call) ||
        nng_ctx_open(&call->context, connection_socket(link->connection)))
        g_error("out of memory");
    request__pack(&envelope, nng_msg_body(message));
    g_queue_push_tail(&link->calls, call);
    nng_aio_set_timeout(call->aio, (nng_duration)timeout);
    nng_aio_set_msg(call->aio, message);
    nng_ctx_send(call->context, call->aio);
}

typedef struct {
    Reply *reply;
    GError *error;
} Answer;

static void keep_answer(Reply *reply, const GError *error, void *answer) {
    *(Answer *)answer = (Answer){reply, error ? g_error_copy(error) : NULL};
}

Reply *link_call(Link *link, const Request *request, Millis timeout, GError **error) {
    Answer answer = {0};
    link_send(link, request, timeout, keep_answer, &answer);
    while (!answer.reply && !answer.error)
        g_main_context_iteration(NULL, TRUE);
    if (answer.error)
        g_propagate_error(error, answer.error);
    return answer.reply;
}

void link_cancel_calls(Link *link) {
    for (const GList *each = link->calls.head; each; each = each->next)
        nng_aio_cancel(((const Call *)each->data)->aio);
}
