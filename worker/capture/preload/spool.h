/* The spool of the attempt that this process belongs to, seen from inside the process. */
#pragma once

#include "worker/capture/preload/protocol.h"
#include "worker/capture/preload/system.h"

/* `name` within the spool. */
void spool_path(Path *path, const char *name);

/* The rest of a path that lies in the spool, or NULL. */
const char *spool_relative(const char *path);

/* The job's settings, or NULL if the spool is out of reach. The first call is never made from a
 * signal handler. */
const Settings *spool_settings(void);

/* Adds a whole entry to `entries`, for spool_append_entries. */
void entry_encode(Buffer *entries, EntryHeader header, const char *path, Span body);

/* Gives each of some encoded entries another key. */
void entries_set_key(Buffer *entries, uint64_t key);

/* Call before the process may lose its way to the spool. Once it cannot open the journal, its
 * entries and those of its forked children go into a mailbox. */
void spool_open_mailbox(void);

/* Whether the process has turned to its mailbox. It never turns back, which keeps entries in order.
 */
bool spool_is_out_of_reach(void);

/* Appends one entry to the journal, after some encoded ones, in one write. Fills in the sizes and
 * the checksum, and the pid if it is 0. On failure it leaves word of the loss. */
void spool_append_entries(Span earlier, EntryHeader header, const char *path, Span body);
void spool_append(EntryHeader header, const char *path);

/* Tells the collector that the counts of a load are lost, for the cause in errno. */
void spool_report_loss(uint64_t load, const char *path);
