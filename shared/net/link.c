/* Over TCP, a link has two connections. Large messages take the second, which is dialled when the
 * first of them is sent. So on a slow network a poll never waits behind a transfer, and the silence
 * of the first connection always means that the network is gone.
 *
 * nng's threads touch a call only between link_send and their g_idle_add. */
#include "shared/net/link.h"

#include "shared/base/error.h"
#include "shared/net/connection.h"

enum {
    LARGE_REQUEST_SIZE = 32 << 10
};

struct Link {
    Connection *connection;
    Connection *bulk; /* NULL until it is needed */
    Access *access;
    GQueue calls;
};

typedef struct {
    Link *link;
    Connection *connection;
    nng_ctx context;
    nng_aio *aio;
    bool sent;
    LinkHandler *handle;
    void *handler_context;
} Call;

Link *link_new(const Access *access, GError **error) {
    Connection *connection = connection_new(access, error);
    if (!connection)
        return NULL;
    Link *link = g_new(Link, 1);
    *link = (Link){.connection = connection, .access = access_copy(access)};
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

static Connection *connection_for(Link *link, const Request *request, size_t size) {
    bool large = request->body_case != REQUEST__BODY_POLL &&
                 (size > LARGE_REQUEST_SIZE || request_has_large_reply(request));
    if (!large || !g_str_has_prefix(link->access->url, ACCESS_TLS_SCHEME))
        return link->connection;
    if (!link->bulk) /* the first connection has shown that the access file is sound */
        link->bulk = connection_new(link->access, NULL);
    return link->bulk;
}

/* Its calls have long timeouts, and need not wait them out. */
static void give_up_bulk(const Link *link) {
    for (const GList *each = link->calls.head; each; each = each->next)
        if (((const Call *)each->data)->connection == link->bulk)
            nng_aio_abort(((const Call *)each->data)->aio, NNG_ETIMEDOUT);
    connection_replace_silent(link->bulk);
}

static Reply *take_reply(const Call *call, GError **error) {
    Connection *connection = call->connection;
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
    if (result == NNG_ETIMEDOUT)
        connection_replace_silent(connection);
    if (result == NNG_ETIMEDOUT && connection != call->link->bulk && call->link->bulk)
        give_up_bulk(call->link);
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
    envelope.token = link->access->token;
    size_t size = request__get_packed_size(&envelope);
    Call *call = g_new(Call, 1);
    *call = (Call){.link = link,
                   .connection = connection_for(link, request, size),
                   .handle = handle,
                   .handler_context = context};
    nng_msg *message;
    if (nng_msg_alloc(&message, size) || nng_aio_alloc(&call->aio, advance_call, call) ||
        nng_ctx_open(&call->context, connection_socket(call->connection)))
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
