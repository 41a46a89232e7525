#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Adds what an ELF file says about its instrumentation. After a failure, the keys that were added
 * still hold. */
bool describe_binary(json_t *description, const char *path, GError **error);
