#pragma once

#include <dirent.h>
#include <glib.h>
#include <unistd.h>

/* g_auto(Descriptor) closes it at the end of the block, unless it is -1. */
typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
