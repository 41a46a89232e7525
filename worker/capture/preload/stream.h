/* The stream that the runtime gets in place of its profile file. With a %m name, the runtime calls
 * open, locks the descriptor, calls fdopen, finds the file empty, truncates it, writes and closes.
 * The descriptor is a real but nameless file that stays empty, and the FILE is never seen by libc.
 */
#pragma once

#include "worker/capture/preload/deliver.h"

/* Whether the runtime's exit handler can be called early, and left by a long jump. The thread and
 * memory sanitizers register stand-ins for it that allow neither. */
bool handlers_are_plain(void);

typedef enum {
    WENT_NOWHERE,
    WENT_TO_SPOOL,
    WENT_TO_RAW_FILE, /* in the spool, where the collector will find it */
    WENT_BEFORE,      /* the program has called __llvm_profile_dump, and has not reset since */
    WENT_ELSEWHERE,   /* the program has chosen another file for this module */
} Destination;

/* Whether an image's counts can be had before its exit. */
bool stream_can_run_early(const Image *image);

/* Calls the exit handler of a busy image. Unless the purpose is PURPOSE_WRITE, it writes nowhere
 * but into the spool, and a sealed library reads the image's sections instead. */
Destination stream_run_handler(Image *image, Purpose purpose);

/* The same, but tells the collector if nothing came. */
void stream_deliver(Image *image, Purpose purpose);
