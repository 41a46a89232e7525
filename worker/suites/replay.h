/* Turns the command of a compilation database's entry into one that compiles only that entry's
 * file, does not link, and leaves the project as it is. `words` is never empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *compiler;  /* takes the place of the command's own, unless it is empty */
    const char *directory; /* where the command runs; absolute */
    const char *file;      /* absolute and canonical */
    const char *folder;    /* takes all that the command writes */
} Replay;

GStrv replay_command(const Replay *replay, char *const *words);

/* Whether this is a process that clang's driver starts, "clang -cc1 ...". A tool that watches a
 * build records those beside the driver's own command. */
bool replay_is_front_end(char *const *words);
