/* The capture library and the tracing library, which are embedded in this program. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/capture/settings.h"

/* Puts the capture library, its settings and its template folder into a spool root's folder. With
 * `traces`, it puts the tracing library there too. */
bool library_install(const char *folder, const Settings *settings, bool traces, GError **error);

/* Whether all that library_install put there is still there. */
bool library_is_installed(const char *folder);

/* The names by which the processes of a spool preload them. */
char *library_preload_name(const char *spool);
char *library_tracing_name(const char *spool);

/* The tracing library's file, for a process that belongs to no spool. */
Bytes library_of_tracing(void);

/* Takes an enclosing covfarm's libraries out of this process's LD_PRELOAD. They would stand between
 * ours and the profile runtime, and hide which module is calling. */
void library_withdraw_enclosing(void);
