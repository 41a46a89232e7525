#include "coverage/bundle/reuse_index.h"

#include "shared/base/json.h"

#define INDEX_KEY "reuse_index"

ReuseIndex *reuse_index_decode(Bytes block) {
    g_autoptr(ReuseIndex) index = message_unpack(&reuse_index__descriptor, block.data, block.size);
    return index && index->version == REUSE_INDEX_VERSION ? g_steal_pointer(&index) : NULL;
}

void reuse_index_name_in(json_t *summary, const ContentHash *index) {
    g_autofree char *text = g_base64_encode(index->bytes, sizeof index->bytes);
    json_object_set_new(summary, INDEX_KEY, json_string(text));
}

bool bundle_reuse_index(const Bundle *bundle, guint job, ContentHash *index) {
    json_auto_t *summary = bundle_summary(bundle, job, NULL);
    gsize size;
    g_autofree guchar *hash = g_base64_decode(json_text_at(summary, INDEX_KEY), &size);
    return content_hash_from_bytes((Bytes){hash, size}, index);
}

GArray *bundle_reuse_blocks(const Bundle *bundle, guint job) {
    GArray *hashes = g_array_new(FALSE, FALSE, sizeof(ContentHash));
    ContentHash hash;
    if (!bundle_reuse_index(bundle, job, &hash))
        return hashes;
    g_array_append_val(hashes, hash);
    g_autoptr(GBytes) block = block_set_unpack(bundle->blocks, &hash);
    g_autoptr(ReuseIndex) index = block ? reuse_index_decode(bytes_of(block)) : NULL;
    for (size_t i = 0; index && i < index->n_entries; i++) {
        ProtobufCBinaryData named = index->entries[i]->blocks;
        g_array_append_vals(hashes, named.data, (guint)(named.len / sizeof hash));
    }
    return hashes;
}

void bundle_take_reuse_blocks(Bundle *bundle, guint job, BlockSet *from) {
    ContentHash index;
    if (!bundle_reuse_index(bundle, job, &index))
        return;
    block_set_copy(bundle->blocks, from, &index);
    g_autoptr(GArray) hashes = bundle_reuse_blocks(bundle, job);
    for (guint i = 0; i < hashes->len; i++)
        block_set_copy(bundle->blocks, from, &g_array_index(hashes, ContentHash, i));
}
