/* A reusable test as a block (packing.h). Two tests of a compiler have much in common, so a block
 * may be written against a model: another test, whose own block has no model. The counts of each
 * module that the model has too are then as count_model.h writes them, and the model's inputs
 * prime the compression. */
#pragma once

#include "proto/message.h"
#include "proto/reuse.pb-c.h"
#include "shared/base/hash.h"

MESSAGE_AUTOPTR(ReusableTest)

/* Reference counted, and never changed. Any thread may use it. */
typedef struct TestModel TestModel;

TestModel *test_model_new(const ReusableTest *test, const ContentHash *block); /* copies both */
TestModel *test_model_ref(TestModel *model);
void test_model_unref(TestModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestModel, test_model_unref)

const ContentHash *test_model_block(const TestModel *model);
size_t test_model_size(const TestModel *model); /* of its test, encoded */

/* `model` may be NULL. The second gives NULL if the block is malformed. */
GBytes *test_block_pack(const ReusableTest *test, const TestModel *model);
ReusableTest *test_block_unpack(Bytes block, const TestModel *model);
