/* The roots of a shipment as they are now, as objects. Only folders are kept in memory; files are
 * read again when their objects are asked for. A file that has not changed since the last snapshot
 * costs one stat. */
#pragma once

#include "client/ship/filter.h"
#include "proto/message.h"
#include "shared/base/error.h"
#include "shared/tree/object.h"

typedef struct Snapshot Snapshot;

Snapshot *snapshot_take(const Shipment *shipment, const Filter *filter, GError **error);
void snapshot_free(Snapshot *snapshot); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

typedef struct {
    ContentHash top;
    uint64_t files;
    uint64_t size;
    GPtrArray *executables; /* paths; test inputs are not among these */
    GPtrArray *libraries;
} Inventory;

const Inventory *snapshot_inventory(const Snapshot *snapshot);

/* The functions below take the top's id, or one that snapshot_parts has given. They fail if a file
 * has changed since. */

/* Appends the ids of the object's parts. */
bool snapshot_parts(Snapshot *snapshot, const ContentHash *id, GArray *parts, GError **error);

/* These two need snapshot_parts to have been called for that id. */
size_t snapshot_object_size(const Snapshot *snapshot, const ContentHash *id);
GBytes *snapshot_object(const Snapshot *snapshot, const ContentHash *id, GError **error);
