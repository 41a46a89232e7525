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
} NameMatcher;

static Sighting *sighting_at(const NameMatcher *matcher, guint place) {
    return &g_array_index(matcher->sightings, Sighting, place);
}

static bool is_at(const NameMatcher *matcher, guint place, uint64_t hash) {
    return place > 0 && place < matcher->sightings->len &&
           sighting_at(matcher, place)->quick_hash == hash;
}

static bool is_first_sighting(NameMatcher *matcher, Bytes name) {
    uint64_t hash = XXH3_64bits(name.data, name.size);
    if (is_at(matcher, matcher->latest + 1, hash)) {
        matcher->latest++;
        return false;
    }
    guint place = sighting_at(matcher, matcher->latest)->follower;
    if (!is_at(matcher, place, hash))
        place = GPOINTER_TO_UINT(g_hash_table_lookup(matcher->places, hash_key(hash)));
    bool first = !place;
    if (first) {
        place = matcher->sightings->len;
        g_array_append_val(matcher->sightings, ((Sighting){.quick_hash = hash}));
        g_hash_table_insert(matcher->places, hash_key(hash), GUINT_TO_POINTER(place));
    }
    sighting_at(matcher, matcher->latest)->follower = place;
    matcher->latest = place;
    return first;
}

static void offer_name(Bytes name, void *context) {
    NameMatcher *matcher = context;
    if (!is_first_sighting(matcher, name))
        return;
    Bytes *slot = g_hash_table_lookup(matcher->slots, hash_key(name_hash(matcher->md5, name)));
    if (!slot)
        return;
    char *kept =
        g_string_chunk_insert_len(matcher->store, (const char *)name.data, (gssize)name.size);
    *slot = (Bytes){(const uint8_t *)kept, name.size};
}

Bytes *record_names_find(Bytes packed, const uint64_t *hashes, uint32_t count, GStringChunk *store,
                         GError **error) {
    g_autofree Bytes *names = g_new0(Bytes, (size_t)count + 1);
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        g_hash_table_insert(slots, hash_key(hashes[i]), &names[i]);

    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GArray) sightings = g_array_new(FALSE, TRUE, sizeof(Sighting));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    NameMatcher matcher = {store, slots, md5, g_array_set_size(sightings, 1), places, 0};
    if (!names_each(packed, offer_name, &matcher, error))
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
