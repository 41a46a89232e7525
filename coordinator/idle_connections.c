#include "coordinator/idle_connections.h"

#include "coordinator/http/limits.h"
#include "shared/base/clock.h"
#include "shared/base/log.h"
#include "shared/base/order.h"
#include "shared/job/limits.h"
#include "shared/os/descriptor.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    SILENT_PATIENCE_MS = 5 * 1000,
    HANDSHAKE_PATIENCE_MS = 30 * 1000,
    MOST_SILENT = 128,
    CALM_INTERVAL_MS = 500,
    BUSY_INTERVAL_MS = 20,
    LOG_INTERVAL_MS = 60 * 1000,
    PEER_SIZE = 80,
};

/* A socket of this process, known by its inode: its descriptor may be closed and reused at any
 * time. */
typedef struct {
    uint64_t inode;
    int descriptor;
    int port; /* the local one; 0 if it is of no further interest */
    Millis first_seen;
    uint64_t round; /* in which it was last seen */
    bool silent;
    char peer[PEER_SIZE];
} Socket;

struct IdleConnections {
    int tls_port;
    int http_port;
    GMutex lock;
    GHashTable *admitted; /* peer to how often; guarded by the lock */
    /* The thread's own. */
    DIR *descriptors; /* kept open, since there may be none to spare */
    GHashTable *sockets;
    uint64_t round;
    Millis next_log;
};

IdleConnections *idle_connections_new(void) {
    IdleConnections *idle = g_new0(IdleConnections, 1);
    g_mutex_init(&idle->lock);
    idle->admitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    idle->sockets = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return idle;
}

static int count_admissions(IdleConnections *idle, const char *peer, int change) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&idle->lock);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(idle->admitted, peer)) + change;
    if (count <= 0)
        g_hash_table_remove(idle->admitted, peer);
    else if (change)
        g_hash_table_insert(idle->admitted, g_strdup(peer), GINT_TO_POINTER(count));
    return count;
}

void idle_connections_admit(IdleConnections *idle, const char *peer) {
    count_admissions(idle, peer, 1);
}

void idle_connections_dismiss(IdleConnections *idle, const char *peer) {
    count_admissions(idle, peer, -1);
}

/* Returns the port, or 0 if it is not a connected TCP socket. */
static int name_end(int descriptor, bool remote, char text[static PEER_SIZE]) {
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char host[INET6_ADDRSTRLEN];
    char port[8];
    if ((remote ? getpeername(descriptor, address, &size)
                : getsockname(descriptor, address, &size)) != 0 ||
        storage.ss_family == AF_UNIX)
        return 0;
    if (storage.ss_family == AF_INET6) /* nng names a peer without its interface */
        ((struct sockaddr_in6 *)address)->sin6_scope_id = 0;
    if (getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return 0;
    g_snprintf(text, PEER_SIZE, "%s %s", host, port);
    return (int)g_ascii_strtoull(port, NULL, 10);
}

static bool is_that_socket(int descriptor, uint64_t inode) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode;
}

static Socket *find_socket(IdleConnections *idle, int descriptor, Millis now) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode))
        return NULL;
    uint64_t inode = status.st_ino;
    Socket *socket = g_hash_table_lookup(idle->sockets, &inode);
    if (!socket) {
        socket = g_new(Socket, 1);
        *socket = (Socket){.inode = inode, .descriptor = descriptor, .first_seen = now};
        int port = name_end(descriptor, false, socket->peer);
        if ((port == idle->tls_port || port == idle->http_port) &&
            name_end(descriptor, true, socket->peer))
            socket->port = port;
        g_hash_table_insert(idle->sockets, &socket->inode, socket);
    }
    socket->round = idle->round;
    return socket;
}

static bool is_waiting(IdleConnections *idle, Socket *socket) {
    if (socket->port == idle->tls_port && count_admissions(idle, socket->peer, 0) > 0)
        socket->port = 0;
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    if (!socket->port || getsockopt(socket->descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return false;
    socket->silent = info.tcpi_bytes_received == 0;
    bool is_answered = socket->port == idle->http_port && info.tcpi_data_segs_out > 0 &&
                       info.tcpi_last_data_sent < HTTP_PIECE_TIMEOUT_MS;
    return !is_answered;
}

/* nng then sees the connection end, and closes the descriptor itself. A copy cannot be reused under
 * us; when there is no room for one, the moment between the check and the call has to do. */
static void end_connection(IdleConnections *idle, Socket *socket, Millis now) {
    g_auto(Descriptor) copy = fcntl(socket->descriptor, F_DUPFD_CLOEXEC, 0);
    int descriptor = copy >= 0 ? copy : socket->descriptor;
    if (is_that_socket(descriptor, socket->inode))
        shutdown(descriptor, SHUT_RDWR);
    socket->port = 0;
    if (now >= idle->next_log) {
        log_warning("idle-connections-closed", "from", socket->peer);
        idle->next_log = now + LOG_INTERVAL_MS;
    }
}

static int newest_first(const void *a, const void *b) {
    const Socket *left = *(const Socket *const *)a;
    const Socket *right = *(const Socket *const *)b;
    return left->first_seen != right->first_seen ? ORDER(right->first_seen, left->first_seen)
                                                 : ORDER(right->inode, left->inode);
}

static gboolean is_gone(void *inode G_GNUC_UNUSED, void *socket, void *idle) {
    return ((Socket *)socket)->round != ((IdleConnections *)idle)->round;
}

/* Returns how many were waiting. */
static guint sweep(IdleConnections *idle) {
    Millis now = clock_now();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    idle->round++;
    rewinddir(idle->descriptors);
    for (const struct dirent *entry; (entry = readdir(idle->descriptors));) {
        Socket *socket =
            g_ascii_isdigit(*entry->d_name)
                ? find_socket(idle, (int)g_ascii_strtoull(entry->d_name, NULL, 10), now)
                : NULL;
        if (socket && socket->port && is_waiting(idle, socket))
            g_ptr_array_add(waiting, socket);
    }
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t room = MIN(limit.rlim_cur / 2, MAX_WORKERS);
    unsigned silent = 0;
    g_ptr_array_sort(waiting, newest_first);
    for (guint i = 0; i < waiting->len; i++) {
        Socket *socket = waiting->pdata[i];
        Millis patience = socket->silent ? SILENT_PATIENCE_MS : HANDSHAKE_PATIENCE_MS;
        if (now - socket->first_seen > patience || (socket->silent && ++silent > MOST_SILENT) ||
            room == 0)
            end_connection(idle, socket, now);
        else
            room--;
    }
    g_hash_table_foreach_remove(idle->sockets, is_gone, idle);
    return waiting->len;
}

static void *keep_sweeping(void *idle) {
    for (;;)
        g_usleep(G_TIME_SPAN_MILLISECOND *
                 (sweep(idle) > MOST_SILENT / 2 ? BUSY_INTERVAL_MS : CALM_INTERVAL_MS));
    return NULL;
}

void idle_connections_watch(IdleConnections *idle, int tls_port, int http_port) {
    idle->tls_port = tls_port;
    idle->http_port = http_port;
    idle->descriptors = tls_port || http_port ? opendir("/proc/self/fd") : NULL;
    if (idle->descriptors)
        g_thread_unref(g_thread_new("idle", keep_sweeping, idle));
}
