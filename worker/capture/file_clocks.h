/* Whether a test built a program is told from its file's times. Those times come from the clock of
 * whichever machine holds the file, so they are never compared with the time of day. Each clock is
 * read by making a file under it, and the job's beginning is found from the job's age. */
#pragma once

#include "proto/executor.pb-c.h"
#include "shared/base/error.h"
#include "worker/capture/preload/protocol.h"

/* Sets `began_ns`, and the `file_clocks` of the job's folder and of the suite's paths. A folder in
 * which no file can be made is passed over, since no test can build a program there either. */
bool file_clocks_read(const OpenJob *job, Settings *settings, GError **error);
