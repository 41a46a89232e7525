/* Notices each copy of the profile runtime as it starts. It reads LLVM_PROFILE_FILE, then reads
 * LLVM_VP_MAX_NUM_VALS_PER_SITE, and at once registers its exit handler. */
#include "worker/capture/preload/launch.h"
#include "worker/capture/preload/rescue.h"
#include "worker/capture/preload/stream.h"

#include <errno.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
int __cxa_atexit(void (*handler)(void *), void *argument, void *object);
const char *__asan_default_options(void);
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

DECLARE_NEXT(getenv)
DECLARE_NEXT(__cxa_atexit)

/* An address in the module whose handler is the next to be registered. */
static __thread const void *starting;

/* A program that a test built does not see our variable. */
static char *profile_name_for(const void *caller) {
    char *name = NEXT(getenv)(PROFILE_VARIABLE);
    int saved = errno;
    const char *pattern = name && spool_settings() ? spool_relative(name) : NULL;
    Image *image = pattern ? image_open(caller) : NULL;
    if (image) {
        if (image->eligibility == MODULE_BUILT_BY_TEST)
            name = NULL;
        else if (strcmp(pattern, PROFILE_PATTERN) != 0)
            launch_note(image->path, 0, LAUNCH_INTO_SPOOL); /* whose raw file to expect */
        image_close(image);
    }
    errno = saved;
    return name;
}

EXPORT char *getenv(const char *name) {
    if (name[0] == 'L' && name[1] == 'L') {
        if (strcmp(name, PROFILE_VARIABLE) == 0)
            return profile_name_for(__builtin_return_address(0));
        if (strcmp(name, "LLVM_VP_MAX_NUM_VALS_PER_SITE") == 0)
            starting = __builtin_return_address(0);
    }
    return NEXT(getenv)(name);
}

/* Runs in place of the runtime's handler, at exit or when the module is unloaded. */
static void finish_image(void *context) {
    Image *image = context;
    if (!image_take(image))
        return;
    stream_deliver(image, PURPOSE_WRITE);
    image_close(image);
}

typedef enum {
    HANDLER_KEEP,
    HANDLER_DROP,
    HANDLER_WRAP,
} Treatment;

static Treatment announce(const Image *image) {
    const char *name = NEXT(getenv)(PROFILE_VARIABLE);
    const char *pattern = name ? spool_relative(name) : NULL;
    Eligibility eligibility = image->eligibility;
    if (eligibility == MODULE_COUNTS && !(name && *name)) {
        launch_note(image->path, 0, LAUNCH_WITHOUT_VARIABLE);
        return HANDLER_KEEP;
    }
    if (eligibility == MODULE_COUNTS && !pattern)
        eligibility = MODULE_HAS_OWN_FILE;
    if (pattern && strcmp(pattern, PROFILE_PATTERN) != 0 && eligibility != MODULE_BUILT_BY_TEST)
        return HANDLER_KEEP;
    if (eligibility == MODULE_COUNTS) {
        rescue_announce(image);
        return HANDLER_WRAP;
    }
    spool_append((EntryHeader){.kind = ENTRY_LEFT_OUT, .detail = eligibility, .load = image->load},
                 image->path);
    bool unwanted = pattern && eligibility != MODULE_BUILT_BY_TEST;
    return unwanted && handlers_are_plain() ? HANDLER_DROP : HANDLER_KEEP;
}

EXPORT int __cxa_atexit(void (*handler)(void *), void *argument, void *object) {
    const void *address = starting;
    if (!address)
        return NEXT(__cxa_atexit)(handler, argument, object);
    starting = NULL;
    int saved = errno;
    Image *image = image_open(object ? object : address);
    Treatment treatment = image ? announce(image) : HANDLER_KEEP;
    if (treatment == HANDLER_WRAP) {
        image->handler = handler;
        image->argument = argument;
        image->state = IMAGE_LIVE;
        rescue_arm(spool_settings());
        errno = saved;
        return NEXT(__cxa_atexit)(finish_image, image, object);
    }
    if (image)
        image_close(image);
    errno = saved;
    return treatment == HANDLER_KEEP ? NEXT(__cxa_atexit)(handler, argument, object) : 0;
}

/* The shared ASan runtime refuses to start unless it is the first library, lest another replace
 * malloc. This one does not. */
EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
