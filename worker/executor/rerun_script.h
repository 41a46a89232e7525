/* The shell script that --keep-failed gives with a failed test. It starts the programs that the
 * attempt started, each in its folder and with exactly its environment, but for three things:
 *
 * - The test's private folder becomes an empty one, `rerun`, beside the script.
 * - Nothing is counted.
 * - A variable that looks like a secret is not written down. It comes from the script's caller.
 *
 * It exits as the last program that is no cleanup does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct RerunScript RerunScript;

RerunScript *rerun_script_new(const char *private_folder); /* borrows it */
void rerun_script_free(RerunScript *script);               /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RerunScript, rerun_script_free)

typedef struct {
    const char *const *argv;
    const char *const *env; /* the whole environment; NULL means the job's */
    const char *directory;  /* NULL means the job's */
    bool is_cleanup;
} RerunStep;

void rerun_script_add(RerunScript *script, RerunStep step);
/* Says that the latest step exited with 0. If the test failed even so, the script tells its user
 * not to go by the exit status. */
void rerun_script_note_success(RerunScript *script);
char *rerun_script_text(const RerunScript *script);
