/* The store's record of what each test reached, for --per-test, until its job is finished. A probe
 * map or a hit set that is not there reads as no bytes. */
#pragma once

#include "coordinator/store/store.h"

/* Adding a probe map again changes nothing, and a hit set replaces the earlier one. */
void store_add_probe_map(Store *store, uint64_t job, const ContentHash *id, uint32_t probes,
                         Bytes packed);
void store_add_hit_set(Store *store, uint64_t job, const HitSet *hit_set);

bool store_has_probe_map(Store *store, uint64_t job, const ContentHash *id, uint32_t *probes);
GBytes *store_probe_map(Store *store, uint64_t job, const ContentHash *id); /* packed */
GArray *store_used_probe_maps(Store *store, uint64_t job); /* of ContentHash, sorted */

/* The indexes of the tests that have a hit set in that probe map, as uint64_t. */
GArray *store_probe_map_users(Store *store, uint64_t job, const ContentHash *id);
/* One that is damaged reads as bytes that hit_set_decode refuses. */
GBytes *store_hit_set(Store *store, uint64_t job, const ContentHash *probe_map, uint32_t test);
void store_remove_hit_sets(Store *store, uint64_t job, uint32_t test);
