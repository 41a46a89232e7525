/* A key file that holds secrets. Its group `kind` has a format version; errors never quote it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

GKeyFile *secret_file_new(const char *kind);

/* Takes CRLF, a byte-order mark and stray spaces. Refuses another kind or version. */
GKeyFile *secret_file_load(const char *path, const char *kind, GError **error);

/* Atomic and durable, with mode 0600. */
bool secret_file_save(GKeyFile *file, const char *path, GError **error);
