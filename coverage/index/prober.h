/* Turns one test's counts into what it reached. Whether a counter is zero is not enough: the count
 * of an `else` is a difference, so the mapping's expressions are compiled once and evaluated for
 * each function that a test ran. Immutable; any thread may use it. */
#pragma once

#include "coverage/index/probe_map.h"
#include "shared/binary/coverage_mapping.h"
#include "shared/profile/module.h"

typedef struct Prober Prober;

/* Also gives the probe map, which the caller frees. Without a mapping, it knows functions but no
 * lines. Fails only if the mapping is damaged. */
Prober *prober_new(const Module *module, const CoverageMapping *mapping, ProbeMap **probe_map,
                   GError **error);
void prober_free(Prober *prober); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prober, prober_free)

/* `counts` have passed counts_check. The result is as hit_set_encode gives it. */
GBytes *prober_hit_set(const Prober *prober, Bytes counts);
