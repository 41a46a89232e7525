/* Where an executor leaves modules and probe maps for its worker: under the job's scratch folder,
 * each named by its id. Thread-safe. */
#pragma once

#include "shared/profile/module.h"

bool module_files_have(const char *scratch, const ContentHash *id);

/* Does nothing if that id is there already. */
bool module_files_put(const char *scratch, const ContentHash *id, Bytes encoding, GError **error);

/* Stores the module of a view that is not correlated, and returns it as mapped from there. */
Module *module_files_put_raw(const char *scratch, const RawProfile *raw, GError **error);

GBytes *module_files_map(const char *scratch, const ContentHash *id, GError **error);

/* Gives it a second name in another folder, if the file system can. */
void module_files_link(const char *scratch, const ContentHash *id, const char *folder);
