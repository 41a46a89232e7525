#include "shared/os/cpus.h"

#include <glib.h>
#include <sched.h>
#include <string.h>

static guint64 cpus_by_affinity(void) {
    cpu_set_t allowed[8]; /* each has room for 1,024 */
    return sched_getaffinity(0, sizeof allowed, allowed) == 0
               ? (guint64)CPU_COUNT_S(sizeof allowed, allowed)
               : g_get_num_processors();
}

/* cpu.max holds "QUOTA PERIOD", or "max PERIOD". 0 if there is no quota. */
static guint64 cpus_by_quota(void) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL))
        return 0;
    char *rest;
    guint64 quota = g_ascii_strtoull(text, &rest, 10);
    guint64 period = g_ascii_strtoull(rest, NULL, 10);
    return period ? (quota + period - 1) / period : 0;
}

static guint64 cpus_by_slurm(void) {
    const char *text = g_getenv("SLURM_CPUS_PER_TASK");
    text = text ? text : g_getenv("SLURM_CPUS_ON_NODE");
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

unsigned usable_cpus(void) {
    guint64 cpus = cpus_by_affinity();
    const guint64 limits[] = {cpus_by_quota(), cpus_by_slurm()};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (limits[i] > 0)
            cpus = MIN(cpus, limits[i]);
    return (unsigned)cpus;
}
