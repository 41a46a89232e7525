/* The instrumented executables and shared objects that are loaded in this process. */
#pragma once

#include "worker/capture/preload/spool.h"

#include <limits.h>

typedef enum {
    IMAGE_LIVE,
    IMAGE_BUSY,    /* one thread has it, or is filling it in */
    IMAGE_RESCUED, /* for good: the process is on its way out */
    IMAGE_VACANT,  /* its exit handler has run, and it may be unloaded */
} ImageState;

/* What is found out about a module before the process confines itself. */
typedef struct {
    uint64_t key; /* of its template, which is in the spool; 0 if nothing is known */
    Span counters;
    Span bitmap;
    bool byte_counters;
    bool has_values;
} Sections;

typedef struct Image {
    struct Image *next;
    _Atomic ImageState state;

    uintptr_t start;
    uintptr_t end;
    uint64_t file_key; /* changes whenever the file may have */
    Eligibility eligibility;
    uint64_t load;

    void (*handler)(void *); /* the runtime's exit handler */
    void *argument;
    bool written; /* this process or an ancestor has had the runtime write into the spool */
    Sections sections;

    Buffer inherited; /* a forked child's counts at the fork; if it has failed, no rescue */
    Buffer ancestry;  /* the same at each fork that led here, as entries for the ancestors */

    char path[PATH_MAX];
} Image;

/* Describes the module that holds an address, and returns it busy; NULL if there is none, or if the
 * library is sealed. It asks the dynamic loader, so it is not for signal handlers. */
Image *image_open(const void *address);
void image_close(Image *image);

/* Makes a live image busy, waiting a while for another thread. False if it is not live. */
bool image_take(Image *image);

/* The list only grows, so any thread may walk it at any time. Newest first. */
Image *image_first(void);

/* The tracked image that holds an address, or NULL. */
Image *image_holding(const void *address);
