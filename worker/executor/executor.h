/* The process that runs one job's tests for a worker. It is separate so that it can take on the
 * job's folder and environment, and so that it outlives a killed worker long enough to clean up.
 *
 * Orders and reports (proto/executor.proto) cross one stream socket, as channel.h
 * describes. The first order is `open`; others may follow without waiting for its report. Every
 * `open`, `list` and `run` gets exactly one report, in any order. Runs are concurrent, and the
 * worker limits their number. A listing has the job's selection applied and its indexes set.
 * Retries happen here, unless the test says otherwise, and only the final attempt is counted. If
 * asked to, an executor that has had no order for two seconds reports that it is alive.
 *
 * When the socket closes, the executor kills every test, removes its spools and its scratch folder,
 * and exits within a second or two. It ignores no signal on behalf of its tests. */
#pragma once

#include "shared/base/error.h"

/* `covfarm executor`, which finds its worker on PROCESS_SOCKET. */
bool executor_main(GError **error);
