/* A coordinator process: its state folder, its sockets and its main loop. */
#pragma once

#include "coordinator/fleet/fleet.h"

typedef struct {
    const char *state;
    const char *history;   /* the database of test times; NULL for none */
    const char *listen;    /* HOST:PORT, or NULL */
    const char *advertise; /* HOST:PORT or HOST for the access files, or NULL */
    const char *http;      /* HOST:PORT, or NULL */
    const char *local_url; /* a local socket to listen on, or NULL */
    FarmPolicy policy;
    const FleetSettings *fleet; /* NULL to start no workers */
    unsigned keep_jobs;
    unsigned keep_days;
    uint64_t tree_limit; /* in bytes, for all shipped trees */
} ServerSettings;

/* Serves until it is told to stop; fails if it cannot start. Call it once, just before exiting.
 *
 * With policy.single_job it belongs to a `covfarm run`: nothing is synced to disk, it writes a byte
 * to the lifeline once it listens, and it removes the state folder when the lifeline is cut. */
bool server_run(const ServerSettings *settings, GError **error);
