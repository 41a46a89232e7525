/* One admitted request, and its two ways to the farm: the main thread's memory for what is under
 * way, and a connection of its own to the store for all that takes time to read. */
#pragma once

#include "coordinator/http/site.h"
#include "coordinator/http/transport.h"

typedef struct {
    const Site *site;
    GHashTable *parameters;
    Store *store;     /* for a route that asks for it */
    JobStatus *job;   /* the one in the path, for a route under /v1/jobs/ID */
    const char *rest; /* of the path, for a route that ends with a star */
} Query;

typedef HttpResponse Answer(const Query *query);

/* Leaves `value` alone if the parameter is absent. */
bool query_number(const Query *query, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value, GError **error);

const char *query_text(const Query *query, const char *name); /* "" if it is absent */

HttpResponse bad_request(const GError *error);
HttpResponse store_trouble(const char *cause);

/* Calls `look` on the main thread, between two batches, and waits for it. It must be quick. */
typedef void CoordinatorLook(const Coordinator *coordinator, void *context);
void look_at_coordinator(const Site *site, CoordinatorLook *look, void *context);

/* The same, but fails without calling `look` while the farm cannot be loaded from its store. */
typedef void FarmLook(const Farm *farm, void *context);
bool look_at_farm(const Site *site, FarmLook *look, void *context, GError **error);

/* Sets `status` to the job's, or to NULL if there is no such job. Fails as look_at_farm does. */
bool look_up_job(const Site *site, uint64_t id, JobStatus **status, GError **error);
