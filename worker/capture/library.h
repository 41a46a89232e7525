/* The capture library, which is embedded in this program. */
#pragma once

#include "worker/capture/settings.h"

/* Puts the library, its settings and its template folder into a spool root's folder. */
bool library_install(const char *folder, const Settings *settings, GError **error);

/* Whether all that library_install put there is still there. */
bool library_is_installed(const char *folder);

/* The name by which the processes of a spool preload it. */
char *library_preload_name(const char *spool);

/* Takes an enclosing covfarm's library out of this process's LD_PRELOAD. It would stand between
 * ours and the profile runtime, and hide which module is calling. */
void library_withdraw_enclosing(void);
