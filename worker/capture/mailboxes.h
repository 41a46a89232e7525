/* The files into which confined processes put their entries (preload/confinement.h). */
#pragma once

#include "worker/capture/spool_reader.h"

/* Returns the entries of the spool's mailbox `name`, and removes it, once no process can add to it
 * or the attempt is `over`. Otherwise, or if it is empty, returns NULL. Reports what is missing. */
GBytes *mailbox_take(const SpoolReader *reader, const char *name, bool over);
