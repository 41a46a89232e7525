#include "shared/os/process_tree.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PAUSE_US = 2000,
    NAMES_SHOWN = 5,
};

typedef struct {
    pid_t id;
    pid_t parent;
    char name[16];
} Process;

/* Returns false for a process that has ended. */
static bool read_process(const char *id, Process *process) {
    char text[512];
    g_snprintf(text, sizeof text, "/proc/%s/stat", id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(size, 0)] = '\0';

    /* "id (name) state parent ...", and the name may hold anything. */
    char *name = strchr(text, '(');
    char *name_end = strrchr(text, ')');
    if (!name || !name_end)
        return false;
    *name_end = '\0';
    enum {
        STATE = 1,
        PARENT = 2,
        THREADS = 18
    };
    g_auto(GStrv) fields = g_strsplit(name_end + 1, " ", THREADS + 2);
    if (g_strv_length(fields) <= THREADS)
        return false;
    process->id = (pid_t)g_ascii_strtoll(id, NULL, 10);
    process->parent = (pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10);
    g_strlcpy(process->name, name + 1, sizeof process->name);
    /* A process whose first thread has ended looks dead while the others run. */
    return !strchr("ZX", *fields[STATE]) || g_ascii_strtoll(fields[THREADS], NULL, 10) > 1;
}

bool process_is_ours(pid_t id) {
    for (Process process = {.parent = id}; process.parent > 1;) {
        char text[16];
        g_snprintf(text, sizeof text, "%d", process.parent);
        if (!read_process(text, &process))
            return false;
        if (process.parent == getpid())
            return true;
    }
    return false;
}

/* Parents come before their children. */
static GArray *descendants(pid_t root, pid_t spared) {
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(Process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *id; proc && (id = g_dir_read_name(proc));) {
        Process process;
        if (g_ascii_isdigit(*id) && read_process(id, &process) && process.id != spared)
            g_array_append_val(others, process);
    }
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Process));
    for (guint next = 0; next <= found->len; next++) {
        pid_t parent = next == 0 ? root : g_array_index(found, Process, next - 1).id;
        for (guint i = others->len; i-- > 0;) {
            if (g_array_index(others, Process, i).parent == parent) {
                g_array_append_val(found, g_array_index(others, Process, i));
                g_array_remove_index_fast(others, i);
            }
        }
    }
    return found;
}

unsigned process_tree_signal(pid_t root, pid_t spared, int signal) {
    g_assert(root > 1); /* every process on the machine descends from 0 and 1 */
    g_autoptr(GArray) tree = descendants(root, spared);
    unsigned signalled = 0;
    for (guint i = 0; i < tree->len; i++)
        signalled += kill(g_array_index(tree, Process, i).id, signal) == 0;
    return signalled;
}

void process_tree_kill(pid_t root, pid_t spared) {
    gint64 give_up = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    while (process_tree_signal(root, spared, SIGKILL) > 0 && g_get_monotonic_time() < give_up)
        g_usleep(PAUSE_US);
}

char *process_tree_names(pid_t root, pid_t spared) {
    g_autoptr(GArray) tree = descendants(root, spared);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(tree->len, NAMES_SHOWN); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", g_array_index(tree, Process, i).name);
    if (tree->len > NAMES_SHOWN)
        g_string_append_printf(names, " and %u more", tree->len - NAMES_SHOWN);
    return g_utf8_make_valid(names->str, -1);
}
