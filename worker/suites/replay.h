#pragma once

#include <glib.h>

/* Rewrites the words of a command that compiles `file`, at least one, so that it writes only into
 * `folder`. Unless `compiler` is empty, it takes the place of the command's own. */
GStrv replay_command(const char *compiler, char *const *words, const char *file,
                     const char *folder);
