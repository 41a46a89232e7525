/* The blocks of the jobs' bundles (coverage/bundle/blocks.h), each stored once under the hash of
 * its content. A job's bundle is a list of such hashes. A source arrives as a block that is not
 * packed yet.
 *
 * A block remembers only the highest number of a job that uses it, and goes when that job and all
 * earlier ones have expired. Jobs expire nearly in the order of their numbers, so this frees almost
 * as much as a count of users would, and needs no row for each pair of job and block. */
#pragma once

#include "coordinator/store/store.h"

/* Replaces a stored copy that is damaged or not packed. One that is packed in another way stays,
 * since an earlier job's bundle may be on its way to a client. */
void store_add_block(Store *store, uint64_t job, const ContentHash *hash, uint64_t size,
                     Bytes packed);
/* Keeps the block for the job if it is there and sound, and returns whether it is. */
bool store_keep_block(Store *store, uint64_t job, const ContentHash *hash);

GBytes *store_block(Store *store, const ContentHash *hash, uint64_t *size); /* NULL unless sound */
bool store_block_sizes(Store *store, const ContentHash *hash, uint64_t *size,
                       uint64_t *packed_size);

void store_set_bundle(Store *store, uint64_t job, Bytes hashes);
GBytes *store_bundle(Store *store, uint64_t job); /* NULL if there is none, or it is damaged */

void store_expire_blocks(Store *store);
