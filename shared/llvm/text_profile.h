/* Compares profiles in the text form that `llvm-profdata merge --text` prints, so that an audit
 * owes nothing to covfarm's own readers. */
#pragma once

#include "shared/base/bytes.h"

/* As llvm_profdata_same. It overlooks what docs/profiles.md lists as covfarm's deviations: temporal
 * traces, repeats of one value in a site, and the values of a site that LLVM cut. */
bool text_profiles_same(Bytes ours, Bytes reference, bool subset, GError **error);
