/* Where an executor leaves modules and atlases for its worker: under the job's scratch folder, each
 * named by its id. Thread-safe. */
#pragma once

#include "shared/hash.h"

/* Does nothing if that id is there already. */
bool shelf_put(const char *scratch, const ContentHash *id, Bytes encoding, GError **error);

GBytes *shelf_map(const char *scratch, const ContentHash *id, GError **error);
