#include "worker/inputs/environment.h"

#include <fnmatch.h>

/* docs/reuse-inputs.md lists these. A final * stands for anything. */
// clang-format off
static const char *const passing[] = {
    "COVFARM_*", "LLVM_PROFILE_FILE",
    "_", "OLDPWD", "SHLVL", "HOSTNAME", "SSH_*", "TMUX*", "STY", "WINDOWID", "GPG_TTY",
    "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS", "INVOCATION_ID", "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    "GITHUB_*", "ACTIONS_*", "RUNNER_*", "CI_*", "GITLAB_*", "BUILDKITE_*", "SLURM_*", "SLURMD_*",
    "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL",
};
// clang-format on

static bool is_ignored(const char *name, const JobSpec *job) {
    for (size_t i = 0; i < G_N_ELEMENTS(passing); i++)
        if (*name == *passing[i] && fnmatch(passing[i], name, 0) == 0)
            return true;
    for (size_t i = 0; job->capture && i < job->capture->n_ignored_env; i++)
        if (fnmatch(job->capture->ignored_env[i], name, 0) == 0)
            return true;
    return false;
}

void environment_record(const Definition *definition, const JobSpec *job, InputRecord *record) {
    for (GTreeNode *node = g_tree_node_first(definition->variables); node;
         node = g_tree_node_next(node)) {
        RecordedVariable variable = {g_tree_node_key(node), *(uint64_t *)g_tree_node_value(node)};
        if (!is_ignored(variable.name, job))
            g_array_append_val(record->variables, variable);
    }
}

/* Both lists are sorted, and are walked side by side. */
char *environment_changed(const Definition *definition, const JobSpec *job,
                          const InputRecord *earlier) {
    GTreeNode *node = g_tree_node_first(definition->variables);
    for (guint i = 0; node || i < earlier->variables->len;) {
        const RecordedVariable *old = i < earlier->variables->len
                                          ? &g_array_index(earlier->variables, RecordedVariable, i)
                                          : NULL;
        int order = old ? -1 : 1;
        if (old && node)
            order = strcmp(old->name, g_tree_node_key(node));
        const char *name = order <= 0 ? old->name : g_tree_node_key(node);
        bool differs = order != 0 || old->hash != *(uint64_t *)g_tree_node_value(node);
        if (differs && !is_ignored(name, job))
            return g_strdup_printf("the environment variable %s changed", name);
        i += order <= 0;
        node = order >= 0 ? g_tree_node_next(node) : node;
    }
    return NULL;
}
