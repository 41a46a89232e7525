#include "shared/profile/record_names.h"

#include "shared/profile/name_cache.h"

typedef struct {
    GStringChunk *store;
    GHashTable *slots; /* name hash to the Bytes of one record that has it */
    GArray *others;
} NameKeeper;

static void keep_name(Bytes name, uint64_t hash, void *context) {
    const NameKeeper *keeper = context;
    name.data = (const uint8_t *)g_string_chunk_insert_len(keeper->store, (const char *)name.data,
                                                           (gssize)name.size);
    Bytes *slot = g_hash_table_lookup(keeper->slots, hash_key(hash));
    if (slot)
        *slot = name;
    else
        g_array_append_vals(keeper->others, &(HashedName){hash, name}, 1);
}

Bytes *record_names_find(Bytes packed, const uint64_t *hashes, uint32_t count, GStringChunk *store,
                         GArray *others, GError **error) {
    g_autofree Bytes *names = g_new0(Bytes, (size_t)count + 1);
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        g_hash_table_insert(slots, hash_key(hashes[i]), &names[i]);

    if (!cached_names_each(packed, keep_name, &(NameKeeper){store, slots, others}, error))
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (!names[i].data)
            names[i] = *(Bytes *)g_hash_table_lookup(slots, hash_key(hashes[i]));
        if (!names[i].data) {
            profile_fail(error, PROFILE_INCONSISTENT,
                         "function record %u of %u has a name that is not among its names", i + 1,
                         count);
            return NULL;
        }
    }
    return g_steal_pointer(&names);
}
