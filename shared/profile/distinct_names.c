/* An inline function is named by every source file that includes its header, so most names are
 * repeats, and a quick hash spares them the MD5. They also repeat in the same order, so trying the
 * two names that have come next before spares nine in ten of them a search. */
#include "shared/profile/distinct_names.h"

#include "shared/profile/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    uint64_t quick_hash;
    guint follower; /* the place of the name that last followed it out of order */
} Sighting;

typedef struct {
    HashedNameVisitor *visit;
    void *context;
    GChecksum *md5;
    GArray *sightings;  /* one for each distinct name, after one that stands for none */
    GHashTable *places; /* quick hash to its place among them */
    guint latest;
} NameFilter;

static Sighting *sighting_at(const NameFilter *filter, guint place) {
    return &g_array_index(filter->sightings, Sighting, place);
}

static bool is_at(const NameFilter *filter, guint place, uint64_t hash) {
    return place > 0 && place < filter->sightings->len &&
           sighting_at(filter, place)->quick_hash == hash;
}

static bool is_first_sighting(NameFilter *filter, Bytes name) {
    uint64_t hash = XXH3_64bits(name.data, name.size);
    if (is_at(filter, filter->latest + 1, hash)) {
        filter->latest++;
        return false;
    }
    guint place = sighting_at(filter, filter->latest)->follower;
    if (!is_at(filter, place, hash))
        place = GPOINTER_TO_UINT(g_hash_table_lookup(filter->places, hash_key(hash)));
    bool first = !place;
    if (first) {
        place = filter->sightings->len;
        g_array_append_val(filter->sightings, ((Sighting){.quick_hash = hash}));
        g_hash_table_insert(filter->places, hash_key(hash), GUINT_TO_POINTER(place));
    }
    sighting_at(filter, filter->latest)->follower = place;
    filter->latest = place;
    return first;
}

static void offer_name(Bytes name, void *context) {
    NameFilter *filter = context;
    if (is_first_sighting(filter, name))
        filter->visit(name, name_hash(filter->md5, name), filter->context);
}

bool distinct_names_each(Bytes packed, HashedNameVisitor *visit, void *context, GError **error) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GArray) sightings = g_array_new(FALSE, TRUE, sizeof(Sighting));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    NameFilter filter = {visit, context, md5, g_array_set_size(sightings, 1), places, 0};
    return names_each(packed, offer_name, &filter, error);
}
