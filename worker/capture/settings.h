/* Which modules count, as the collector and the capture library both decide it. */
#pragma once

#include "proto/executor.pb-c.h"
#include "worker/capture/preload/protocol.h"

#include <glib.h>

/* Fails if the globs are too long, or the scratch folder cannot be written. Free it with g_free. */
Settings *settings_new(const OpenJob *job, GError **error);

/* How many of its bytes are in use. */
size_t settings_size(const Settings *settings);

/* As file_made_ns; 0 if there is no such file. */
int64_t path_made_ns(const Settings *settings, const char *path);

/* Why a module does not count, for the summary. */
const char *eligibility_text(Eligibility eligibility);
