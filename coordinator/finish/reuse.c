#include "coordinator/finish/reuse.h"

#include "coordinator/store/block_store.h"
#include "coverage/bundle/reuse_index.h"
#include "shared/base/json.h"
#include "shared/base/order.h"
#include "shared/job/packed.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"

#define BY_OLD_WORKER "a worker of an earlier release had the test"

/* ---- Reasons ---- */

typedef struct {
    const char *reason;
    GPtrArray *tests; /* of names, borrowed */
} Group;

typedef struct {
    const Job *job;
    GHashTable *groups; /* by reason */
    uint32_t checked;
} Reasons;

static void group_free(void *group) {
    g_ptr_array_unref(((Group *)group)->tests);
    g_free(group);
}

static bool add_reasons(const Entry *entry, void *context) {
    Reasons *reasons = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        reasons->checked += result->was_checked;
        if (result->reused || result->verdict == VERDICT__NOT_RUN)
            continue;
        const char *reason = *result->why_run ? result->why_run : BY_OLD_WORKER;
        Group *group = g_hash_table_lookup(reasons->groups, reason);
        if (!group) {
            group = g_memdup2(&(Group){g_strdup(reason), g_ptr_array_new()}, sizeof *group);
            g_hash_table_insert(reasons->groups, (char *)group->reason, group);
        }
        g_ptr_array_add(group->tests, (char *)reasons->job->tests[result->index].name);
    }
    return true;
}

static int compare_groups(const void *first, const void *second) {
    const Group *a = first;
    const Group *b = second;
    return a->tests->len != b->tests->len ? ORDER(b->tests->len, a->tests->len)
                                          : strcmp(a->reason, b->reason);
}

static json_t *describe_group(const Group *group) {
    g_ptr_array_sort(group->tests, compare_string_pointers);
    json_t *tests = json_array();
    for (guint i = 0; i < group->tests->len; i++)
        json_array_append_new(tests, json_text(group->tests->pdata[i]));
    return json_pack("{s:o,s:o}", SUMMARY_REUSE_REASON, json_text(group->reason),
                     SUMMARY_REUSE_TESTS, tests);
}

json_t *reuse_summary(const Finishing *finishing) {
    const Job *job = finishing->job;
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free);
    Reasons reasons = {job, groups, 0};
    store_each_entry(finishing->store, job->record.id, add_reasons, &reasons);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(groups), compare_groups);
    json_t *ran = json_array();
    for (const GList *link = sorted; link; link = link->next)
        json_array_append_new(ran, describe_group(link->data));
    return json_pack("{s:o,s:i,s:o}", SUMMARY_REUSE_FROM, json_text(job->record.spec->reuse->name),
                     SUMMARY_REUSE_CHECKED, reasons.checked, SUMMARY_REUSE_RAN, ran);
}

/* ---- Kept tests ---- */

Reply *reuse_fetch_block(const Farm *farm, const BlockFetch *fetch) {
    const Assignment *assignment = farm ? farm_find_open_job(farm, fetch->job) : NULL;
    const ReuseSpec *reuse = assignment ? assignment->job->record.spec->reuse : NULL;
    Block block = {0};
    g_autoptr(GBytes) packed =
        reuse && reuse->from_farm &&
                content_hash_from_bytes(BYTES_OF_FIELD(fetch->hash), &block.hash)
            ? store_block(farm->store, &block.hash, &block.size)
            : NULL;
    block.packed = packed;
    g_autoptr(GBytes) content = packed ? block_unpack(&block) : NULL;
    if (!content)
        return reply_refusal(REFUSAL_KIND__DAMAGED, "the coordinator has no such block");
    FilePiece *piece = MESSAGE_NEW(file_piece);
    piece->data = pack_bytes(bytes_of(content));
    piece->size = block.size;
    return reply_new(piece);
}

typedef struct {
    Store *store;
    BlockSet *blocks;
    ReuseIndex *index;
    bool has_mismatch; /* so the tests that were reused unchecked are not handed on */
} Keeping;

static bool gather_block(const Keeping *keeping, const ContentHash *hash) {
    if (block_set_find(keeping->blocks, hash))
        return true;
    uint64_t size;
    g_autoptr(GBytes) packed = store_block(keeping->store, hash, &size);
    if (packed)
        block_set_add_packed(keeping->blocks, &(Block){*hash, size, packed});
    return packed != NULL;
}

static const char *why_not_reusable(const Keeping *keeping, const TestResult *result) {
    if (result->reused && keeping->has_mismatch)
        return "--reuse-check found that another test would have been reused wrongly";
    if (result->reuse_blocks.len == 0)
        return *result->why_not_reusable ? result->why_not_reusable : BY_OLD_WORKER;
    ContentHash hash;
    for (Reader hashes = reader_of(BYTES_OF_FIELD(result->reuse_blocks)); reader_left(&hashes) > 0;)
        if (!content_hash_from_bytes(reader_take(&hashes, sizeof hash), &hash) ||
            !gather_block(keeping, &hash))
            return "the test's own counts did not reach the coordinator";
    return NULL;
}

static bool gather_entry(const Entry *entry, void *context) {
    const Keeping *keeping = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->verdict == VERDICT__NOT_RUN)
            continue;
        ReuseEntry *kept = keeping->index->entries[result->index];
        g_free(kept->why_not);
        kept->why_not = g_strdup(why_not_reusable(keeping, result));
        kept->lasts = result->stays_unreusable;
        if (!kept->why_not)
            kept->blocks = message_bytes(result->reuse_blocks.data, result->reuse_blocks.len);
    }
    return true;
}

static bool has_mismatch(const GPtrArray *problems) {
    for (guint i = 0; i < problems->len; i++)
        if (g_str_equal(((const Problem *)problems->pdata[i])->kind,
                        problem_kind_name(PROBLEM_REUSE_MISMATCH)))
            return true;
    return false;
}

BlockSet *reuse_gather_kept(Finishing *finishing, json_t *summary) {
    const Job *job = finishing->job;
    g_autoptr(ReuseIndex) index = MESSAGE_NEW(reuse_index);
    index->version = REUSE_INDEX_VERSION;
    for (uint32_t i = 0; i < job->test_count; i++) {
        ReuseEntry *entry = MESSAGE_NEW(reuse_entry);
        entry->name = g_strdup(job->tests[i].name);
        entry->why_not = g_strdup("the test did not run");
        MESSAGE_APPEND(index, entries, entry);
    }
    Keeping keeping = {finishing->store, block_set_new(), index, has_mismatch(finishing->problems)};
    store_each_entry(finishing->store, job->record.id, gather_entry, &keeping);
    g_autoptr(GBytes) encoding = message_pack(index);
    ContentHash hash = block_set_add(keeping.blocks, bytes_of(encoding), PACKING_ZLIB);
    reuse_index_name_in(summary, &hash);
    finishing->status->reuse_index = message_bytes(&hash, sizeof hash);
    return keeping.blocks;
}
