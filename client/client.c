#include "client/client.h"

#include "client/claims.h"

#include <nng/nng.h>
#include <nng/supplemental/util/platform.h>

enum {
    CONNECT_MS = 5 * 1000,
    USUAL_PATIENCE_MS = 20 * 1000,
    CALL_TIMEOUT_MS = 15 * 1000,
    FETCH_TIMEOUT_MS = 120 * 1000,
    PROBE_INTERVAL_MS = 5 * 1000,
    PAUSE_MS = 250,
};

static const char *access_path_of(const char *option) {
    return option ? option : g_getenv("COVFARM_ACCESS");
}

Access *access_from_option(const char *path, GError **error) {
    path = access_path_of(path);
    if (path && *path)
        return claim_input(path, "the access file", error) ? access_load(path, error) : NULL;
    fail(error, ERROR_INVALID,
         "name the coordinator with --access FILE or COVFARM_ACCESS. It writes worker.access and "
         "client.access into its state folder");
    return NULL;
}

Client *client_new(const char *access_path, GError **error) {
    g_autoptr(Access) access = access_from_option(access_path, error);
    Link *link = access ? link_new(access, error) : NULL;
    if (!link || !link_await_connection(link, CONNECT_MS, error))
        return NULL;
    Client *client = g_new(Client, 1);
    *client = (Client){.link = link,
                       .access_path = g_strdup(access_path_of(access_path)),
                       .patience = USUAL_PATIENCE_MS};
    return client;
}

void client_free(Client *client) {
    if (!client)
        return;
    g_clear_error(&client->abort);
    g_free(client->access_path);
    g_free(client);
}

void client_abort(Client *client, ErrorCode code, const char *format, ...) {
    if (client->abort)
        return;
    va_list arguments;
    va_start(arguments, format);
    client->abort = g_error_new_valist(COVFARM_ERROR, (int)code, format, arguments);
    va_end(arguments);
    link_cancel_calls(client->link);
}

static gboolean raise_flag(void *flag) {
    *(bool *)flag = true;
    return G_SOURCE_REMOVE;
}

static void pause_briefly(void) {
    bool over = false;
    g_timeout_add(PAUSE_MS, raise_flag, &over);
    while (!over)
        g_main_context_iteration(NULL, TRUE);
}

static void ignore_reply(Reply *reply, const GError *error G_GNUC_UNUSED,
                         void *context G_GNUC_UNUSED) {
    message_free(reply);
}

/* A transfer may rightly take minutes. If a small call beside it times out, the link ends both. */
static gboolean probe_network(void *link) {
    g_autoptr(Request) request = request_for_job(0);
    link_send(link, request, CALL_TIMEOUT_MS, ignore_reply, NULL);
    return G_SOURCE_CONTINUE;
}

/* Returns NULL if trying again may help. */
static Reply *try_call(Client *client, const Request *request, GError **error) {
    bool large = request_has_large_reply(request) || request->body_case == REQUEST__BODY_SUBMIT ||
                 request->body_case == REQUEST__BODY_OBJECT_QUERY ||
                 request->body_case == REQUEST__BODY_OBJECT_UPLOAD;
    guint probe = large ? g_timeout_add(PROBE_INTERVAL_MS, probe_network, client->link) : 0;
    g_autoptr(Reply) reply =
        link_call(client->link, request, large ? FETCH_TIMEOUT_MS : CALL_TIMEOUT_MS, error);
    g_clear_handle_id(&probe, g_source_remove);
    if (reply && reply->body_case == REPLY__BODY_REFUSAL &&
        reply->refusal->kind == REFUSAL_KIND__TRY_AGAIN) {
        fail(error, ERROR_UNREACHABLE, "%s", reply->refusal->message);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

static Reply *call_patiently(Client *client, const Request *request, GError **error) {
    Millis give_up = NEVER;
    while (!client->abort) {
        g_autoptr(GError) cause = NULL;
        Reply *reply = try_call(client, request, &cause);
        if (reply)
            return reply;
        if (client->abort)
            break;
        if (clock_now() >= give_up) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        pause_briefly();
        if (give_up == NEVER && !client->abort)
            g_printerr("\ncovfarm: %s; trying again\n", cause->message);
        give_up = MIN(give_up, clock_now() + client->patience);
    }
    g_propagate_error(error, g_error_copy(client->abort));
    return NULL;
}

Reply *client_call(Client *client, Request *request, Reply__BodyCase expected, GError **error) {
    g_autoptr(Reply) reply = call_patiently(client, request, error);
    message_free(request);
    if (!reply || reply->body_case == expected)
        return g_steal_pointer(&reply);
    if (reply->body_case != REPLY__BODY_REFUSAL)
        fail(error, ERROR_UNREACHABLE, "the coordinator sent a reply of kind %d, not %d",
             reply->body_case, expected);
    else if (reply->refusal->kind == REFUSAL_KIND__DAMAGED)
        fail(error, ERROR_DAMAGED, "%s", reply->refusal->message);
    else if (reply->refusal->kind == REFUSAL_KIND__BAD_REQUEST)
        fail(error, ERROR_INVALID, "%s", reply->refusal->message);
    else
        fail(error, ERROR_UNREACHABLE, "the coordinator refused: %s", reply->refusal->message);
    return NULL;
}

static bool check_identity(Client *client, const JobStatus *status, GError **error) {
    if (status->id == client->job && client->identity && status->identity &&
        status->identity != client->identity)
        return fail(
            error, ERROR_INVALID,
            "the coordinator has lost this job, as when its state is restored from a backup, "
            "and the number %" G_GUINT64_FORMAT " is now another job's; submit it again",
            status->id);
    client->job = status->id;
    client->identity = status->identity;
    return true;
}

JobStatus *client_call_for_status(Client *client, Request *request, GError **error) {
    g_autoptr(Reply) reply = client_call(client, request, REPLY__BODY_JOB_STATUS, error);
    return reply && check_identity(client, reply->job_status, error)
               ? g_steal_pointer(&reply->job_status)
               : NULL;
}

JobStatus *client_finished_job(Client *client, uint64_t job, GError **error) {
    g_autoptr(JobStatus) status = client_call_for_status(client, request_for_job(job), error);
    if (!status || status->state == JOB_STATE__DONE)
        return g_steal_pointer(&status);
    fail(error, ERROR_FAILED,
         "job %" G_GUINT64_FORMAT
         " is not done (%u of %u tests): use 'covfarm wait', or cancel it to get what "
         "it has",
         job, job_status_done(status), status->total);
    return NULL;
}

Request *request_for_job(uint64_t job) {
    JobQuery *query = MESSAGE_NEW(job_query);
    query->job = job;
    return request_new(query);
}

Request *request_to_cancel(uint64_t job) {
    Request *request = request_new(NULL);
    request->body_case = REQUEST__BODY_CANCEL;
    request->cancel = job;
    return request;
}

Request *request_to_submit(const JobSpec *spec) {
    Submit *submit = MESSAGE_NEW(submit);
    submit->spec = message_copy(spec);
    submit->nonce = (uint64_t)nng_random() << 32 | nng_random();
    return request_new(submit);
}
