/* Where an executor leaves modules and atlases for its worker: under the job's scratch folder, each
 * named by its id. Thread-safe. */
#pragma once

#include "shared/profile/module.h"

/* Does nothing if that id is there already. */
bool shelf_put(const char *scratch, const ContentHash *id, Bytes encoding, GError **error);

/* Shelves the module of a view that is not correlated, and returns it as mapped from there. */
Module *shelf_put_raw(const char *scratch, const RawProfile *raw, GError **error);

GBytes *shelf_map(const char *scratch, const ContentHash *id, GError **error);

/* Gives it a second name in another folder, if the file system can. */
void shelf_link(const char *scratch, const ContentHash *id, const char *folder);
