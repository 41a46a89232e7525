/* What --http serves: health, metrics, the JSON API and the dashboard. It only reads. */
#pragma once

#include "coordinator/auth/authority.h"
#include "coordinator/core/coordinator.h"

/* All borrowed, until the process ends. */
typedef struct {
    Coordinator *coordinator; /* touched on the main thread alone */
    Authority *authority;
    const char *state;
    const char *store_path;
    GAsyncQueue *spare_stores; /* site_open makes it: connections that only ever read */
} Site;

/* Listens on HOST:PORT and logs the address that was bound. Answers need the main loop to run. */
bool site_open(Site *site, const char *host_and_port, int *port, GError **error);
