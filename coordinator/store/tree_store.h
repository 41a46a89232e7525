/* The objects of shipped trees, in a database of their own. An object is taken only after its
 * parts and kept only with them, so having an id means having all that it stands for. At its limit,
 * or before the disk is full, the store drops what was asked about longest ago. One thread at a
 * time. */
#pragma once

#include "proto/wire.h"
#include "shared/base/clock.h"

#include <stdbool.h>

typedef struct TreeStore TreeStore;

/* `limit` is in compressed bytes. It lasts as long as the process. */
TreeStore *tree_store_open(const char *path, uint64_t limit, GError **error);

/* Answers an ObjectQuery, an ObjectUpload or an ObjectFetch. `needed` holds the ContentHash of each
 * tree that must stay. */
Reply *tree_store_answer(TreeStore *store, const Request *request, const GArray *needed,
                         Millis now);

/* Drops what nobody has asked about since `oldest`. */
void tree_store_expire(TreeStore *store, const GArray *needed, Millis oldest);
