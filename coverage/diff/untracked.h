#pragma once

#include <glib.h>

/* The files under a checkout's top that git neither tracks nor ignores, and so leaves out of a
 * diff. Their paths start from that top. It is empty if git cannot tell. */
GStrv git_untracked(const char *top);

/* Likewise those that it tracks, with the files of submodules. */
GStrv git_tracked(const char *top);
