/* The loader of a guest of qemu-user cannot preload this library. On some processors it has no
 * $PLATFORM either, so it cannot be given an empty library, and must not see ours in LD_PRELOAD. */
#pragma once

#include <stdbool.h>

/* Whether a program is qemu-user, or is for another processor, so that the kernel will start an
 * emulator for it. A name without a slash is judged by the name alone. Keeps errno. */
bool leads_to_guest(const char *path);
