/* The bundle of a profile, made from its binaries and from the sources on this machine. */
#pragma once

#include "coverage/bundle/builder.h"
#include "coverage/report/scope.h"
#include "coverage/report/subject.h"

/* `binaries` holds Binary. Its paths are those of this machine, by the scope's remaps, and it has
 * only the sources that the job counted. The texts are read only for BUNDLE_TO_KEEP. `index` is the
 * file of the job's per-test index, or empty. */
Bundle *profile_bundle(const Subject *subject, const GPtrArray *binaries, const Scope *scope,
                       BundlePurpose purpose, Bytes index, GError **error);
