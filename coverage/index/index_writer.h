/* Writes a per-test index, one module at a time. Memory follows the size of the index. */
#pragma once

#include "coverage/index/index_format.h"
#include "coverage/index/probe_classes.h"

#include <stdio.h>

typedef struct IndexWriter IndexWriter;

/* `out` need not seek; the caller checks it for write errors. */
IndexWriter *index_writer_new(FILE *out, uint32_t tests);
void index_writer_free(IndexWriter *writer); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexWriter, index_writer_free)

/* `classes` has had all its tests. `names` has one for each record, and must outlive the writer. */
void index_writer_add(IndexWriter *writer, const ProbeMap *probe_map, ProbeClasses *classes,
                      const Bytes *names);

/* The parts of an index one by one, for index_join. `turns` are as for test_set_store, a name must
 * outlive the writer, and a table is a source block. The writer takes that and the tails block.
 * If one source's tails are NULL, the index has none. */
SetId index_writer_add_set(IndexWriter *writer, Bytes turns);
void index_writer_add_function(IndexWriter *writer, Bytes name, SetId set);
void index_writer_add_table(IndexWriter *writer, const char *path, GString *table, GString *tails);

/* Fails if a block is over INDEX_BLOCK_LIMIT. */
bool index_writer_finish(IndexWriter *writer, const IndexedTest *tests, IndexScope scope,
                         GError **error);
