/* The files as a shipped job sees them: this machine's, with the shipped roots at their own paths.
 *
 * Those paths need not exist here, and nothing is made for them. The deepest folder that does exist
 * is covered with a tmpfs, in which its entries are mounted again beside the new one. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

/* bubblewrap's options. `top` holds the shipment's tree. `needed` are paths of this machine that
 * the executor cannot do without: a root that would hide one is an error. */
GStrv view_options(const JobSpec *spec, const char *top, const char *const *needed, GError **error);
