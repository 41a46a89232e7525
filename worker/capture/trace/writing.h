#pragma once

#include <stdbool.h>

/* After a call like renameat2. Keeps errno. */
void note_rename(int old_folder, const char *old, int folder, const char *path, unsigned flags,
                 bool succeeded);
