/* What reuse needs to know of one build of a module: where each function's counts lie, and its
 * fingerprint. llc's has 182,000 functions. It never changes once it is made.
 *
 * Its encoding has the common fingerprint, the four numbers of a ProfileShape, and then one column
 * for each field of the functions, since like fields compress best side by side. */
#pragma once

#include "coverage/fingerprint/fingerprints.h"
#include "shared/profile/module.h"

typedef struct {
    FunctionRecord record;
    Fingerprint fingerprint;
} LayoutFunction;

typedef struct {
    uint64_t common;
    ProfileShape shape;
    LayoutFunction *functions; /* in the order of the module's records */
} Layout;

Layout *layout_new(const Module *module, const Fingerprints *fingerprints);
void layout_free(Layout *layout); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

GBytes *layout_encode(const Layout *layout);

/* NULL if it is malformed. Each function of the result lies within the shape. */
Layout *layout_decode(Bytes encoding);
