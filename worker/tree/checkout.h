/* Making a folder equal to a shipped tree, whatever it holds: an earlier version, what tests left
 * there, or half of an attempt. A file that has not changed costs one stat. */
#pragma once

#include "worker/tree/outline.h"
#include "worker/tree/refill.h"

/* Nobody else may change the folder meanwhile. It follows no link, so writes nothing outside. */
bool checkout(const Outline *outline, const ContentHash *top, const Refill *refill, GError **error);
