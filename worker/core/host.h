/* What a worker's logic needs from the world. worker/worker.c gives it the real one, and the
 * simulation a treacherous one. No function may call back into the agent before it returns. */
#pragma once

#include "proto/executor.pb-c.h"
#include "proto/wire.h"
#include "shared/base/clock.h"
#include "shared/profile/module.h"

typedef struct Host Host;

struct Host {
    /* Sends a borrowed request. Its reply, or the lack of one, goes to agent_hear_reply. */
    void (*send)(Host *host, uint64_t tag, const Request *request, Millis timeout);

    /* Starts the job's executor. Its reports go to agent_hear_report, until it is closed. */
    void (*open)(Host *host, const JobOffer *offer, Millis began);
    void (*order)(Host *host, uint64_t job, const Order *order);
    void (*close)(Host *host, uint64_t job);

    /* A module that the job's executor has just named in a Collected message. */
    Module *(*load_module)(Host *host, uint64_t job, const ContentHash *id, GError **error);

    /* The encoding of a probe map that the job's executor has just named in a Collected message. */
    GBytes *(*load_probe_map)(Host *host, uint64_t job, const ContentHash *id, GError **error);

    /* Likewise, the encoding of a ModuleMapping. */
    GBytes *(*load_mapping)(Host *host, uint64_t job, const ContentHash *id, GError **error);

    /* The text of a source that such a mapping names. NULL if it has gone with the executor. */
    GBytes *(*load_source)(Host *host, uint64_t job, const ContentHash *id);

    /* Merges and deletes these profiles of llvm-profdata's. The result goes to agent_hear_audit. */
    void (*audit)(Host *host, uint64_t tag, const char *const *profiles, unsigned llvm_major);
};
