/* The form in which kept tests and layouts travel and are stored:
 *
 *     u8 version, the hash of a model or 16 zeros, one zstd frame
 *
 * Two tests of a compiler run mostly the same code. So a block may be compressed against a model:
 * the content of another block, which has no model itself. */
#pragma once

#include "shared/base/hash.h"

/* `model_block` is NULL if there is no model. */
GBytes *packing_pack(Bytes content, const ContentHash *model_block, Bytes model);

/* Returns whether the block has a model. */
bool packing_model(Bytes block, ContentHash *model_block);

/* NULL if the block is malformed, is of a later version, or holds over 1 GiB. */
GBytes *packing_unpack(Bytes block, Bytes model);
