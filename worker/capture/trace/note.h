/* Turns what a call was given into entries with absolute paths. `folder` is a descriptor or
 * AT_FDCWD, as for openat. These keep errno, and do nothing in a process that is not traced. */
#pragma once

#include "worker/capture/trace/log.h"

#include <fcntl.h>

/* An empty path means the descriptor's own file. */
void note(Event event, int folder, const char *path);

/* After a call that looked at a path; if it failed, errno says why. */
void note_look(TraceKind kind, int folder, const char *path, bool succeeded);

/* Likewise, for a call that filled in `status` and has fstatat's flags. */
void note_stat(int folder, const char *path, int flags, bool succeeded, const struct stat *status);

/* Likewise, for statx, which need not have filled in what the note takes. */
void note_statx(int folder, const char *path, int flags, bool succeeded);

/* After a call that read the entries of an open folder. */
void note_listing(int folder, bool succeeded);

/* Before a call that depends on where a path leads. */
void note_place(const char *path);

/* After a call that made or removed a path, or failed to. */
void note_change(TraceKind kind, int folder, const char *path, bool succeeded);

/* Around an open with these flags. The first returns the flags that the second must get. */
int note_before_open(int folder, const char *path, int flags);
void note_open(int folder, const char *path, int flags, int descriptor);

/* Looks at the path itself, for what libc or the kernel reads out of our sight. Returns the event
 * that it noted. */
Event note_unseen(TraceKind kind, int folder, const char *path);

/* Returns false, and leaves `text` empty, if it is no link. */
bool read_link(const char *link, Text *text);
