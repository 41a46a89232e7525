#pragma once

#include "shared/base/bytes.h"

#include <stdio.h>
#include <sys/types.h>

/* A file that appears whole or not at all: it is written beside its path, then renamed. */
typedef struct AtomicFile AtomicFile;

/* A file that is replaced passes on its mode and, where possible, its owner. Follows a symbolic
 * link. A device or a pipe, such as /dev/stdout, is written in place. */
AtomicFile *atomic_file_open(const char *path, GError **error);
FILE *atomic_file_stream(AtomicFile *file); /* commit reports the errors of writes to it */

/* With `durable`, the file survives a power cut once this returns. */
bool atomic_file_commit(AtomicFile *file, bool durable, GError **error);
void atomic_file_free(AtomicFile *file); /* discards what was not committed; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AtomicFile, atomic_file_free)

/* A durable AtomicFile that only its owner can read, from its first byte on. */
bool write_private_file(const char *path, const char *text, GError **error);

/* Whether an AtomicFile could be opened there, so that a long job does not find out at its end. */
bool check_writable(const char *path, GError **error);

/* A whole file, mapped read-only. */
GBytes *map_file(const char *path, GError **error);

/* Makes a new folder with this very mode, whatever the umask. */
bool make_folder(const char *path, mode_t mode, GError **error);

/* Removes a file or a folder with all that it holds, as far as it can. Follows no link. */
void remove_tree(const char *path);

/* 3 if the text starts with UTF-8's mark, else 0. After `cat`, any line of a file may. */
size_t byte_order_mark_size(const char *text);

/* Every file that a person may have saved is read through this: a text of up to 1 GiB, without its
 * byte-order mark. UTF-16 is refused. "-" is standard input. */
GString *read_text(const char *path, GError **error);

/* The lines of a text that a person wrote, without a byte-order mark, line ends, surrounding
 * spaces, blank lines and `#` lines. "-" is standard input. */
GStrv read_list_file(const char *path, GError **error);
GStrv read_list_file_with_comments(const char *path, GError **error); /* keeps the `#` lines */
