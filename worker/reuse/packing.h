/* The form in which reusable tests and layouts travel and are stored:
 *
 *     u8 version, the hash of a model's block or 16 zeros, one zstd frame
 *
 * Only a test has a model: see test_block.h. */
#pragma once

#include "shared/base/hash.h"

/* `model_block` may be NULL. `primer` holds bytes that the content is likely to repeat. */
GBytes *packing_pack(Bytes content, const ContentHash *model_block, Bytes primer);

/* Returns whether the block has a model. */
bool packing_model(Bytes block, ContentHash *model_block);

/* NULL if the block is malformed, is of a later version, or holds over 1 GiB. */
GBytes *packing_unpack(Bytes block, Bytes primer);
