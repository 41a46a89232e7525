/* nng's threads touch a call only between link_send and their g_idle_add, and a link only through
 * its atomic members. */
#include "shared/net/link.h"

#include "shared/error.h"
#include "shared/net/tls.h"

#include <nng/protocol/reqrep0/req.h>
#include <nng/supplemental/util/platform.h>

enum {
    REDIAL_SOONEST_MS = 50,
    REDIAL_LATEST_MS = 1000,
    LONGEST_CLEANUP_MS = 1000,
    REJECTIONS_TO_BELIEVE = 3,
    LARGE_REQUEST_SIZE = 64 << 10,
};

struct Link {
    char *url;
    char *token;
    nng_tls_config *tls; /* NULL for a local socket */
    nng_socket socket;
    nng_dialer dialer;
    GQueue calls;
    int pipe;          /* atomic: the id of the connection, or 0 */
    int dial_error;    /* atomic: why there is none, or 0 if that is not known */
    int was_connected; /* atomic: since count_rejections last looked */
    uint64_t earlier_rejections;
    int closed_pipe; /* the latest that was closed for its silence */
    Millis closed_at;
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

static void track_pipe(nng_pipe pipe, nng_pipe_ev event, void *data) {
    Link *link = data;
    if (event == NNG_PIPE_EV_ADD_POST) {
        g_atomic_int_set(&link->pipe, nng_pipe_id(pipe));
        g_atomic_int_set(&link->dial_error, 0);
        g_atomic_int_set(&link->was_connected, true);
    } else {
        g_atomic_int_compare_and_exchange(&link->pipe, nng_pipe_id(pipe), 0);
    }
    g_main_context_wakeup(NULL);
}

/* Only a blocking dial tells why it failed. After one success, nng redials by itself. */
static void *dial_until_connected(void *data) {
    Link *link = data;
    for (int pause = REDIAL_SOONEST_MS;; pause = MIN(2 * pause, REDIAL_LATEST_MS)) {
        int result = nng_dialer_start(link->dialer, 0);
        g_atomic_int_set(&link->dial_error, result);
        g_main_context_wakeup(NULL);
        if (result == 0)
            return NULL;
        nng_msleep(pause);
    }
}

static int create_dialer(Link *link) {
    int result = nng_dialer_create(&link->dialer, link->socket, link->url);
    if (result != 0 || !link->tls)
        return result;
    nng_dialer_set_bool(link->dialer, NNG_OPT_TCP_KEEPALIVE, true);
    return nng_dialer_set_ptr(link->dialer, NNG_OPT_TLS_CONFIG, link->tls);
}

static uint64_t dialer_statistic(const Link *link, const char *name) {
    nng_stat *all;
    if (nng_stats_get(&all) != 0)
        return 0;
    nng_stat *statistic = nng_stat_find(nng_stat_find_dialer(all, link->dialer), name);
    uint64_t value = statistic ? nng_stat_value(statistic) : 0;
    nng_stats_free(all);
    return value;
}

static int open_socket(Link *link) {
    int result = nng_req0_open(&link->socket);
    if (result != 0)
        return result;
    nng_socket_set_ms(link->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    nng_socket_set_ms(link->socket, NNG_OPT_RECONNMINT, REDIAL_SOONEST_MS);
    nng_socket_set_ms(link->socket, NNG_OPT_RECONNMAXT, REDIAL_LATEST_MS);
    nng_socket_set_size(link->socket, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_SIZE);
    nng_pipe_notify(link->socket, NNG_PIPE_EV_ADD_POST, track_pipe, link);
    nng_pipe_notify(link->socket, NNG_PIPE_EV_REM_POST, track_pipe, link);
    return create_dialer(link);
}

Link *link_new(const Access *access, GError **error) {
    g_autoptr(nng_tls_config) tls = NULL;
    if (g_str_has_prefix(access->url, ACCESS_TLS_SCHEME) &&
        !(tls = tls_client_config(access, error))) {
        g_prefix_error(error, "the access file is damaged, so copy all of it again: ");
        return NULL;
    }
    Link *link = g_new(Link, 1);
    *link = (Link){.url = g_strdup(access->url),
                   .token = g_strdup(access->token),
                   .tls = g_steal_pointer(&tls)};
    int result = open_socket(link);
    if (result != 0) {
        fail(error, EXIT_USAGE, "cannot dial %s: %s", access->url, nng_strerror(result));
        return NULL;
    }
    g_thread_unref(g_thread_new("dialer", dial_until_connected, link));
    return link;
}

bool link_is_rejected(Link *link) {
    int result = g_atomic_int_get(&link->dial_error);
    return result == NNG_ECRYPTO || result == NNG_EPEERAUTH;
}

static bool fail_to_reach(Link *link, int result, GError **error) {
    if (link_is_rejected(link))
        return fail(error, EXIT_UNREACHABLE,
                    "the TLS handshake with %s failed: the access file is not from this "
                    "coordinator, or its certificates were replaced. Get a new one",
                    link->url);
    int dial_error = g_atomic_int_get(&link->dial_error);
    return fail(error, EXIT_UNREACHABLE, "cannot reach the coordinator at %s: %s", link->url,
                nng_strerror(dial_error ? dial_error : result));
}

static gboolean raise_flag(void *flag) {
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

bool link_await_connection(Link *link, Millis patience, GError **error) {
    bool late = false;
    guint timer = g_timeout_add((guint)patience, raise_flag, &late);
    while (!late && !g_atomic_int_get(&link->pipe) && !link_is_rejected(link))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
    return g_atomic_int_get(&link->pipe) || fail_to_reach(link, NNG_ETIMEDOUT, error);
}

/* nng 1.5 can hang for good in cleaning up a connection that was closed as a reply arrived. Its
 * dialer then never dials again, but a new one does. */
static void replace_stuck_dialer(Link *link) {
    if (clock_now() - link->closed_at < LONGEST_CLEANUP_MS || dialer_statistic(link, "pipes") == 0)
        return;
    nng_dialer_close(link->dialer);
    link->earlier_rejections = 0;
    if (create_dialer(link) || nng_dialer_start(link->dialer, NNG_FLAG_NONBLOCK))
        g_error("out of memory");
}

/* After a partition, TCP may take minutes to notice that the way is free; a new connection does
 * not. But on a slow network, a large request may be all that held the call up. */
static void replace_silent_connection(Link *link) {
    for (const GList *each = link->calls.head; each; each = each->next)
        if (((const Call *)each->data)->size > LARGE_REQUEST_SIZE)
            return;
    int pipe = g_atomic_int_get(&link->pipe);
    if (link->tls && pipe && pipe != link->closed_pipe) {
        nng_pipe_close((nng_pipe){(uint32_t)pipe});
        link->closed_pipe = pipe;
        link->closed_at = clock_now();
    } else if (link->closed_pipe) {
        replace_stuck_dialer(link);
    }
}

/* Only nng's statistics tell that its redials fail in the TLS handshake, as they do once the
 * coordinator has new certificates. A single such failure may be a handshake that was cut off. */
static void count_rejections(Link *link) {
    uint64_t rejections = dialer_statistic(link, "auth");
    if (g_atomic_int_compare_and_exchange(&link->was_connected, true, false))
        link->earlier_rejections = rejections;
    else if (rejections >= link->earlier_rejections + REJECTIONS_TO_BELIEVE)
        g_atomic_int_set(&link->dial_error, NNG_EPEERAUTH);
}

static Reply *take_reply(const Call *call, GError **error) {
    int result = nng_aio_result(call->aio);
    nng_msg *message = result == 0 || !call->sent ? nng_aio_get_msg(call->aio) : NULL;
    Reply *reply = NULL;
    if (result != 0)
        count_rejections(call->link);
    if (result != 0)
        fail_to_reach(call->link, result, error);
    else if (!(reply =
                   message_unpack(&reply__descriptor, nng_msg_body(message), nng_msg_len(message))))
        fail(error, EXIT_UNREACHABLE, "%s sent a malformed reply", call->link->url);
    nng_msg_free(message);
    if (result == NNG_ETIMEDOUT)
        replace_silent_connection(call->link);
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
        nng_ctx_open(&call->context, link->socket))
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
