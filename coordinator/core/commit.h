/* Takes in what workers deliver. This is where a test comes to count exactly once.
 *
 * A delta is accepted only if the lease that it names for each of its tests still holds that test.
 * Accepting it marks them done, in the transaction that stores its counts. Lease ids never repeat
 * and a worker runs a test once under a lease, so a test that is done under the very lease that a
 * delta names shows that this delta was accepted before. Any other delta is refused whole. */
#pragma once

#include "coordinator/core/farm.h"

Receipt *commit_listing(Farm *farm, uint64_t worker, const ListingDelivery *delivery);
Receipt *commit_delta(Farm *farm, uint64_t worker, const Delta *delta);
Receipt *commit_module_piece(Farm *farm, uint64_t worker, const ModulePiece *piece);
