#include "worker/capture/census.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

struct Census {
    GHashTable *ids;
};

static void add_ids_of(Census *census, const char *process) {
    static const char label[] = "\nNSpid:";
    census_add(census, (uint32_t)g_ascii_strtoull(process, NULL, 10));
    g_autofree char *path = g_build_filename("/proc", process, "status", NULL);
    g_autofree char *status = NULL;
    char *ids = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
    for (char *next = ids ? ids + strlen(label) : NULL; next && *next == '\t';)
        census_add(census, (uint32_t)g_ascii_strtoull(next + 1, &next, 10));
}

Census *census_take(void) {
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    if (!proc)
        return NULL;
    Census *census = g_new(Census, 1);
    census->ids = g_hash_table_new(NULL, NULL);
    for (const char *name; (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name))
            add_ids_of(census, name);
    return census;
}

void census_free(Census *census) {
    g_hash_table_unref(census->ids);
    g_free(census);
}

void census_add(Census *census, uint32_t pid) {
    if (census)
        g_hash_table_add(census->ids, GUINT_TO_POINTER(pid));
}

/* The option hidepid keeps some processes out of /proc, but not from kill. */
bool census_lacks(const Census *census, uint32_t pid) {
    return !g_hash_table_contains(census->ids, GUINT_TO_POINTER(pid)) &&
           (pid == 0 || pid > G_MAXINT32 || (kill((pid_t)pid, 0) != 0 && errno == ESRCH));
}
