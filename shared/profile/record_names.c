/* An inline function is named by every source file that includes its header, so most names are
 * repeats, and a quick hash spares them the MD5. They also repeat in the same order, so trying the
 * two names that have come next before spares nine in ten of them a search. */
#include "shared/profile/record_names.h"

#include "shared/profile/names.h"

#include <xxhash.h>

typedef struct {
    uint64_t quick_hash;
    guint follower; /* the place of the name that last followed it out of order */
} Sighting;

typedef struct {
    GStringChunk *store;
    GHashTable *slots; /* name hash to the Bytes of one record that has it */
    GChecksum *md5;
    GArray *sightings;  /* one for each distinct name, after one that stands for none */
    GHashTable *places; /* quick hash to its place among them */
    guint latest;
} Search;

static Sighting *sighting_at(const Search *search, guint place) {
    return &g_array_index(search->sightings, Sighting, place);
}

static bool is_at(const Search *search, guint place, uint64_t hash) {
    return place > 0 && place < search->sightings->len &&
           sighting_at(search, place)->quick_hash == hash;
}

static bool is_first_sighting(Search *search, Bytes name) {
    uint64_t hash = XXH3_64bits(name.data, name.size);
    if (is_at(search, search->latest + 1, hash)) {
        search->latest++;
        return false;
    }
    guint place = sighting_at(search, search->latest)->follower;
    if (!is_at(search, place, hash))
        place = GPOINTER_TO_UINT(g_hash_table_lookup(search->places, hash_key(hash)));
    bool first = !place;
    if (first) {
        place = search->sightings->len;
        g_array_append_val(search->sightings, ((Sighting){.quick_hash = hash}));
        g_hash_table_insert(search->places, hash_key(hash), GUINT_TO_POINTER(place));
    }
    sighting_at(search, search->latest)->follower = place;
    search->latest = place;
    return first;
}

static void offer_name(Bytes name, void *context) {
    Search *search = context;
    if (!is_first_sighting(search, name))
        return;
    Bytes *slot = g_hash_table_lookup(search->slots, hash_key(name_hash(search->md5, name)));
    if (!slot)
        return;
    char *kept =
        g_string_chunk_insert_len(search->store, (const char *)name.data, (gssize)name.size);
    *slot = (Bytes){(const uint8_t *)kept, name.size};
}

Bytes *record_names_find(const Module *module, GStringChunk *store, GError **error) {
    uint32_t count = module_info(module)->shape.records;
    g_autofree Bytes *names = g_new0(Bytes, (size_t)count + 1);
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        g_hash_table_insert(slots, hash_key(module_record(module, i).name_hash), &names[i]);

    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GArray) sightings = g_array_new(FALSE, TRUE, sizeof(Sighting));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    Search search = {store, slots, md5, g_array_set_size(sightings, 1), places, 0};
    if (!names_each(module_info(module)->names, offer_name, &search, error))
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (!names[i].data)
            names[i] =
                *(Bytes *)g_hash_table_lookup(slots, hash_key(module_record(module, i).name_hash));
        if (!names[i].data) {
            profile_fail(error, PROFILE_INCONSISTENT,
                         "function record %u of %u has a name that is not among its names", i + 1,
                         count);
            return NULL;
        }
    }
    return g_steal_pointer(&names);
}
