#include "client/local_farm.h"

#include "shared/os/cpus.h"
#include "shared/os/files.h"
#include "shared/os/process.h"
#include "shared/os/stop.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    THE_JOB = 1, /* the first in a fresh store */
    /* After a signal: the workers drain, the job is reduced, and all is gone within 5 s. */
    CANCEL_AFTER_MS = 1500,
    ABORT_AFTER_MS = 3500,
    EXIT_PATIENCE_MS = 1400,
    MOST_REPLACEMENTS = 1000,
};

typedef struct {
    LocalFarm *farm;
    int number; /* of a worker, from 1 */
    pid_t id;   /* 0 once it is reaped */
    int lifeline;
} Child;

struct LocalFarm {
    const LocalFarmSettings *settings;
    char *folder;
    int folder_descriptor;
    Client *client;
    Child coordinator;
    Child *workers;
    int living_workers;
    unsigned replacements;
    bool interrupted;
};

static char *path_in(const LocalFarm *farm, const char *name) {
    return g_build_filename(farm->folder, name, NULL);
}

static void add_option(GStrvBuilder *arguments, const char *name, const char *value) {
    g_autofree char *word = value ? g_strconcat(name, "=", value, NULL) : NULL;
    if (word)
        g_strv_builder_add(arguments, word);
}

static bool start_child(Child *child, GStrvBuilder *arguments, GError **error) {
    if (!child->farm->settings->verbose)
        g_strv_builder_add(arguments, "--quiet");
    g_auto(GStrv) words = g_strv_builder_end(arguments);
    pid_t id = process_start_self((const char *const *)words, &child->lifeline, error);
    child->id = MAX(id, 0);
    return id > 0;
}

/* Cuts its lifeline, and says how it ended. */
static int reap(Child *child, Millis patience) {
    if (child->lifeline >= 0)
        close(child->lifeline);
    child->lifeline = -1;
    int status = child->id ? process_finish(child->id, (int)MAX(patience, 1)) : 0;
    child->id = 0;
    return status;
}

static char *describe_end(int status) {
    return WIFSIGNALED(status) ? g_strdup_printf("was killed by signal %d", WTERMSIG(status))
                               : g_strdup_printf("exited with code %d", WEXITSTATUS(status));
}

/* ---- Interruption ---- */

static void ignore_reply(Reply *reply, const GError *error G_GNUC_UNUSED,
                         void *context G_GNUC_UNUSED) {
    message_free(reply);
}

static gboolean cancel_job(void *data) {
    const LocalFarm *farm = data;
    g_autoptr(Request) request = request_to_cancel(THE_JOB);
    link_send(farm->client->link, request, ABORT_AFTER_MS, ignore_reply, NULL);
    return G_SOURCE_REMOVE;
}

static gboolean abort_job(void *data) {
    client_abort(((LocalFarm *)data)->client, ERROR_FAILED,
                 "interrupted before the profile could be written");
    return G_SOURCE_REMOVE;
}

static void hear_stop(void *context) {
    LocalFarm *farm = context;
    if (!farm->client) { /* local_farm_start is still connecting, and will give up */
        farm->interrupted = true;
        return;
    }
    if (farm->interrupted) {
        abort_job(farm);
        return;
    }
    farm->interrupted = true;
    for (int i = 0; i < farm->settings->workers; i++)
        if (farm->workers[i].id > 0)
            kill(farm->workers[i].id, SIGTERM);
    g_timeout_add(farm->living_workers ? CANCEL_AFTER_MS : 0, cancel_job, farm);
    g_timeout_add(ABORT_AFTER_MS, abort_job, farm);
}

/* ---- Workers ---- */

static int slots_of(const Child *worker) {
    const LocalFarmSettings *settings = worker->farm->settings;
    if (settings->slots > 0)
        return settings->slots;
    int cpus = (int)usable_cpus();
    return MAX((cpus / settings->workers) + (worker->number <= cpus % settings->workers), 1);
}

static gboolean hear_worker_end(int lifeline, GIOCondition condition, void *data);

static bool start_worker(Child *worker, GError **error) {
    LocalFarm *farm = worker->farm;
    g_autofree char *access = path_in(farm, "local-worker.access");
    g_autofree char *slots = g_strdup_printf("%d", slots_of(worker));
    g_autofree char *name = g_strdup_printf("%s/%d", g_get_host_name(), worker->number);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "worker", "--lifeline", NULL);
    add_option(arguments, "--access", access);
    add_option(arguments, "--slots", slots);
    add_option(arguments, "--name", name);
    add_option(arguments, "--handover", farm->folder);
    add_option(arguments, "--spool", farm->settings->spool);
    if (!start_child(worker, arguments, error))
        return false;
    farm->living_workers++;
    g_unix_fd_add(worker->lifeline, G_IO_IN | G_IO_HUP, hear_worker_end, worker);
    return true;
}

static gboolean hear_worker_end(int lifeline G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                                void *data) {
    Child *worker = data;
    LocalFarm *farm = worker->farm;
    int status = reap(worker, EXIT_PATIENCE_MS);
    farm->living_workers--;
    if (farm->interrupted && farm->living_workers == 0)
        cancel_job(farm);
    if (farm->interrupted || status == 0)
        return G_SOURCE_REMOVE;

    g_autofree char *how = describe_end(status);
    g_autoptr(GError) error = NULL;
    bool mishap = WIFSIGNALED(status) || WEXITSTATUS(status) == EX_TEMPFAIL;
    bool replaced =
        mishap && ++farm->replacements <= MOST_REPLACEMENTS && start_worker(worker, &error);
    const char *sequel = replaced ? "another takes its place" : "it is not replaced";
    g_printerr("covfarm: worker %d %s; %s\n", worker->number, how, error ? error->message : sequel);
    if (farm->living_workers == 0 && !farm->settings->listen)
        cancel_job(farm);
    return G_SOURCE_REMOVE;
}

/* ---- The coordinator ---- */

static gboolean hear_coordinator_end(int lifeline G_GNUC_UNUSED,
                                     GIOCondition condition G_GNUC_UNUSED, void *data) {
    LocalFarm *farm = data;
    g_autofree char *how = describe_end(reap(&farm->coordinator, EXIT_PATIENCE_MS));
    client_abort(farm->client, ERROR_FAILED, "there is no profile: the coordinator %s", how);
    return G_SOURCE_REMOVE;
}

/* A socket's path may have only 107 bytes, and TMPDIR alone can be longer. */
static char *socket_url(const LocalFarm *farm) {
    return g_strdup_printf(ACCESS_LOCAL_SCHEME "/proc/%d/fd/%d/socket", getpid(),
                           farm->folder_descriptor);
}

static bool start_coordinator(LocalFarm *farm, GError **error) {
    g_autofree char *url = socket_url(farm);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add(arguments, "coordinator");
    add_option(arguments, "--single-job", url);
    add_option(arguments, "--state", farm->folder);
    add_option(arguments, "--listen", farm->settings->listen);
    add_option(arguments, "--advertise", farm->settings->advertise);
    if (!start_child(&farm->coordinator, arguments, error))
        return false;
    char ready;
    if (read(farm->coordinator.lifeline, &ready, 1) == 1)
        return true;
    g_autofree char *how = describe_end(reap(&farm->coordinator, EXIT_PATIENCE_MS));
    return fail(error, ERROR_INVALID, "the coordinator could not start: it %s", how);
}

/* Writes local-ROLE.access, for the local socket, and if `copy` is given, the original there. */
static bool localise_access(const LocalFarm *farm, const char *role, const char *copy,
                            GError **error) {
    g_autofree char *original = g_strdup_printf("%s/%s.access", farm->folder, role);
    g_autofree char *local = g_strdup_printf("%s/local-%s.access", farm->folder, role);
    g_autofree char *url = socket_url(farm);
    g_autoptr(Access) access = access_load(original, error);
    return access && (!copy || access_save(access, copy, error)) &&
           access_save(&(Access){.url = url, .token = access->token}, local, error);
}

/* ---- The whole ---- */

LocalFarm *local_farm_start(const LocalFarmSettings *settings, GError **error) {
    g_autoptr(LocalFarm) farm = g_new(LocalFarm, 1);
    *farm = (LocalFarm){
        .settings = settings,
        .folder_descriptor = -1,
        .coordinator = {.farm = farm, .lifeline = -1},
        .workers = g_new(Child, settings->workers),
    };
    for (int i = 0; i < settings->workers; i++)
        farm->workers[i] = (Child){.farm = farm, .number = i + 1, .lifeline = -1};
    stop_on_signals(hear_stop, farm);
    if (!(farm->folder = g_dir_make_tmp("covfarm-run-XXXXXX", error)))
        return NULL;
    farm->folder_descriptor = open(farm->folder, O_RDONLY | O_CLOEXEC);
    g_autofree char *client_access = path_in(farm, "local-client.access");
    if (!start_coordinator(farm, error) ||
        !localise_access(farm, "worker", settings->access_out, error))
        return NULL;
    for (int i = 0; i < settings->workers; i++)
        if (!start_worker(&farm->workers[i], error))
            return NULL;
    if (!localise_access(farm, "client", NULL, error) ||
        !(farm->client = client_new(client_access, error)))
        return NULL;
    if (farm->interrupted) {
        fail(error, ERROR_FAILED, "interrupted before any test had run");
        return NULL;
    }
    g_unix_fd_add(farm->coordinator.lifeline, G_IO_IN | G_IO_HUP, hear_coordinator_end, farm);
    return g_steal_pointer(&farm);
}

Client *local_farm_client(const LocalFarm *farm) {
    return farm->client;
}

const char *local_farm_state(const LocalFarm *farm) {
    return farm->folder;
}

bool local_farm_was_interrupted(const LocalFarm *farm) {
    return farm->interrupted;
}

void local_farm_stop(LocalFarm *farm) {
    if (!farm)
        return;
    Millis give_up = clock_now() + EXIT_PATIENCE_MS;
    for (int i = 0; i < farm->settings->workers; i++)
        if (farm->workers[i].lifeline >= 0)
            shutdown(farm->workers[i].lifeline, SHUT_RDWR);
    for (int i = 0; i < farm->settings->workers; i++)
        reap(&farm->workers[i], give_up - clock_now());
    reap(&farm->coordinator, give_up - clock_now());
    if (farm->folder)
        remove_tree(farm->folder);
    if (farm->folder_descriptor >= 0)
        close(farm->folder_descriptor);
    client_free(farm->client);
    g_free(farm->folder);
    g_free(farm->workers);
    g_free(farm);
}
