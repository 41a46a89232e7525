#include "coordinator/fleet/slurm.h"

#include "shared/base/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 120 * 1000, /* Slurm's own timeouts come first, and say more */
    NAME_DIGITS = 8,
};

/* The value of sbatch's -M or --clusters, which may be cut short to any unique prefix. */
static const char *clusters_in(const char *option) {
    const char *equals = strchr(option, '=');
    size_t length = equals ? (size_t)(equals - option) : 0;
    if (length >= strlen("--cl") && strncmp(option, "--clusters", length) == 0)
        return equals + 1;
    return g_str_has_prefix(option, "-M") ? option + strlen("-M") : NULL;
}

/* squeue and scancel must see exactly the jobs that sbatch has queued, or --fleet-max would be
 * exceeded. So all three get the same clusters, and none gets a variable that narrows its view or
 * makes one submission into several. */
static GStrv command_environment(const FleetSettings *settings) {
    GStrv env = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(SQUEUE_|SCANCEL_|SBATCH_(WAIT|ARRAY_INX|CLUSTERS)$)", *name,
                                 G_REGEX_RAW, 0))
            env = g_environ_unsetenv(env, *name);
    const char *clusters = g_getenv("SBATCH_CLUSTERS");
    for (char *const *option = settings->options; option && *option; option++)
        if (clusters_in(*option))
            clusters = clusters_in(*option);
    return clusters ? g_environ_setenv(env, "SLURM_CLUSTERS", clusters, TRUE) : env;
}

bool slurm_init(Slurm *slurm, const FleetSettings *settings, const char *state, GError **error) {
    for (const char *const *name = (const char *[]){"sbatch", "squeue", "scancel", NULL}; *name;
         name++) {
        g_autofree char *found = g_find_program_in_path(*name);
        if (!found)
            return fail(error, ERROR_INVALID,
                        "--fleet slurm needs %s on PATH: run the coordinator on a machine that "
                        "can submit jobs",
                        *name);
    }
    g_autofree char *folder = realpath(state, NULL);
    if (!folder)
        return fail_errno(error, "cannot find the state folder %s", state);
    g_autofree char *place = g_strconcat(g_get_host_name(), ":", folder, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    *slurm = (Slurm){
        .settings = settings,
        .job_name = g_strdup_printf("covfarm-%.*s", NAME_DIGITS, digest),
        .program = settings->program ? g_strdup(settings->program)
                                     : g_file_read_link("/proc/self/exe", error),
        .access_path = g_build_filename(folder, "worker.access", NULL),
        .env = command_environment(settings),
    };
    return slurm->program != NULL;
}

void slurm_list(const Slurm *slurm, ToolHandler *handle, void *context) {
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());
    tool_start((const char *[]){"squeue", "--all", "--noheader", "--format=%A %t %r",
                                "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED", user, "--name",
                                slurm->job_name, NULL},
               slurm->env, "", PATIENCE_MS, handle, context);
}

GArray *slurm_parse_list(const char *output) {
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(SlurmJob));
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 3);
        SlurmJob job = {0};
        if (g_strv_length(fields) < 3 ||
            !g_ascii_string_to_unsigned(fields[0], 10, 1, G_MAXUINT64, &job.id, NULL))
            continue;
        job.pending = g_str_equal(fields[1], "PD");
        g_strlcpy(job.reason, fields[2], sizeof job.reason);
        g_array_append_val(jobs, job);
    }
    return jobs;
}

/* The credential travels in the script, because the nodes cannot see the state folder, and every
 * user can read a job's arguments. Slurm would pass on the coordinator's private umask. */
static char *worker_script(const Slurm *slurm, const char *access) {
    g_autofree char *program = g_shell_quote(slurm->program);
    return g_strdup_printf("#!/bin/sh\n"
                           "umask 022\n"
                           "exec %s worker --name \"" FLEET_WORKER_PREFIX
                           "$SLURM_JOB_ID@$SLURMD_NODENAME\" --slots %u --idle-exit %d "
                           "--access - <<'END OF ACCESS'\n%s\nEND OF ACCESS\n",
                           program, slurm->settings->slots, (int)(slurm->settings->idle / 1000),
                           access);
}

void slurm_submit(const Slurm *slurm, ToolHandler *handle, void *context) {
    g_autofree char *access = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(slurm->access_path, &access, NULL, &error)) {
        handle(context, NULL, error->message);
        return;
    }
    g_autofree char *cpus = g_strdup_printf("--cpus-per-task=%u", slurm->settings->slots);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "sbatch", "--nodes=1", "--ntasks=1", cpus, "--no-requeue",
                            "--chdir=/tmp", "--output=/dev/null", NULL);
    if (slurm->settings->options)
        g_strv_builder_addv(words, (const char **)slurm->settings->options);
    g_strv_builder_add_many(words, "--parsable", "--job-name", slurm->job_name, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_autofree char *script = worker_script(slurm, access);
    tool_start((const char *const *)argv, slurm->env, script, PATIENCE_MS, handle, context);
}

uint64_t slurm_parse_id(const char *output) {
    const char *last_line = strrchr(output, '\n'); /* a site's wrapper may say more before it */
    return g_ascii_strtoull(last_line ? last_line + 1 : output, NULL, 10);
}

void slurm_cancel_pending(const Slurm *slurm, ToolHandler *handle, void *context) {
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());
    tool_start(
        (const char *[]){"scancel", "--state=PENDING", user, "--name", slurm->job_name, NULL},
        slurm->env, "", PATIENCE_MS, handle, context);
}

uint64_t slurm_job_of_worker(const char *name) {
    return g_str_has_prefix(name, FLEET_WORKER_PREFIX)
               ? g_ascii_strtoull(name + strlen(FLEET_WORKER_PREFIX), NULL, 10)
               : 0;
}
