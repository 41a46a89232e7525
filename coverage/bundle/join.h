/* Several bundles as one: the shards of a suite, or its runs in several configurations. */
#pragma once

#include "coverage/bundle/bundle.h"

/* `bundles` holds at least one Bundle, and is not borrowed. `map` may be NULL. Files that come to
 * have one path are joined as source.h says, unless their texts differ: see has_several_texts. It
 * fails for a job that is there twice. With one bundle it only moves paths, which is quick. */
Bundle *bundle_join(const GPtrArray *bundles, PathMapper *map, const void *context, GError **error);
