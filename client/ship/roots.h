/* Which folders and files a job ships, and by which paths it reaches them. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

/* Sets the shipment's roots and links. `named` are the values of --ship; if that is NULL, the roots
 * are those of the suite's source and build. */
bool roots_choose(const JobSpec *spec, const char *const *named, Shipment *shipment,
                  GError **error);

/* For a path that has no link in it. */
bool roots_hold(const Shipment *shipment, const char *path);
