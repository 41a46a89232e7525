/* The private folders of tests. Making and removing the six nested folders that a lit test needs
 * costs 0.7 ms on ext4, a fiftieth of an llvm-mc test, so one test's are emptied for the next.
 * Thread-safe. */
#pragma once

#include <glib.h>

typedef struct Folders Folders;

Folders *folders_new(const char *parent); /* borrows parent */
void folders_free(Folders *folders);

/* The path of a folder that nobody else uses and that holds no file. It may not exist yet. */
char *folders_take(Folders *folders);

/* Takes the path back, and removes all that is there but the way to each folder in `spared`, which
 * may be NULL. No process may still be using it. */
void folders_give_back(Folders *folders, char *folder, const char *const *spared);
