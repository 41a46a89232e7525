/* The store's record of what each test reached, for --per-test, until its job is finished. An atlas
 * or a footprint that is not there reads as no bytes. */
#pragma once

#include "coordinator/store/store.h"

/* Adding one again changes nothing. */
void store_add_atlas(Store *store, uint64_t job, const ContentHash *id, uint32_t probes,
                     Bytes packed);
void store_add_footprint(Store *store, uint64_t job, const Footprint *footprint);

bool store_has_atlas(Store *store, uint64_t job, const ContentHash *id, uint32_t *probes);
GBytes *store_atlas(Store *store, uint64_t job, const ContentHash *id); /* packed */
GArray *store_used_atlases(Store *store, uint64_t job);                 /* of ContentHash, sorted */

/* The indexes of the tests that have a footprint in that atlas, as uint64_t. */
GArray *store_atlas_users(Store *store, uint64_t job, const ContentHash *id);
GBytes *store_footprint(Store *store, uint64_t job, const ContentHash *atlas, uint32_t test);
