/* Adds one job's finished tests into the next delta. No I/O; one thread. */
#pragma once

#include "worker/core/host.h"
#include "worker/core/leases.h"

/* A request that is sent until the coordinator takes it or refuses it for good. */
typedef struct {
    Request *request;
    GArray *tickets;           /* of uint64_t: the tasks that it settles */
    GPtrArray *audit_profiles; /* paths, until they have been merged into the request */
    unsigned audit_llvm_major;
} PendingRequest;

PendingRequest *pending_request_new(void); /* without a request */
void pending_request_free(PendingRequest *pending);

typedef struct Premerge Premerge;

Premerge *premerge_new(Host *host, uint64_t job);
void premerge_free(Premerge *premerge); /* accepts NULL */

/* Takes `finished` over. Fails, and adds nothing, if a module cannot be read or its counts do not
 * fit it. */
bool premerge_add(Premerge *premerge, const Task *task, Finished *finished, Millis now,
                  GError **error);

/* When what has been added should be sealed: NEVER if there is nothing. */
Millis premerge_due(const Premerge *premerge);

bool premerge_has_lease(const Premerge *premerge, uint64_t lease);

/* Turns all that has been added into pending requests, at the end of the queue. */
void premerge_seal(Premerge *premerge, GQueue *queue);

/* The encoding of a module, a mapping or a probe map that some added test used, or NULL. Borrowed.
 */
GBytes *premerge_encoding(const Premerge *premerge, const ContentHash *id);
