#pragma once

#include "shared/profile/raw_profile.h"

/* A view of a template file, in which the capture library has put a module's records and names. */
bool template_read(Bytes file, RawProfile *raw, GError **error);
