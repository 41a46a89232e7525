/* The part of a bundle that --reusable adds: an index of a job's tests, and the blocks that its
 * entries name. Only workers look inside those blocks. The job's summary names the index, so a
 * release that knows nothing of reuse reads such a bundle like any other. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "proto/message.h"
#include "proto/reuse.pb-c.h"

MESSAGE_AUTOPTR(ReuseIndex)

enum {
    REUSE_INDEX_VERSION = 1
};

/* NULL if the block is malformed, or of a later version. */
ReuseIndex *reuse_index_decode(Bytes block);

void reuse_index_name_in(json_t *summary, const ContentHash *index);

/* Returns false if that job of the bundle was not reusable. */
bool bundle_reuse_index(const Bundle *bundle, guint job, ContentHash *index);

/* The hashes of the job's index and of all that it names, which may repeat. */
GArray *bundle_reuse_blocks(const Bundle *bundle, guint job);

/* Adds those blocks to the bundle, which has the job's summary. */
void bundle_take_reuse_blocks(Bundle *bundle, guint job, BlockSet *from);
