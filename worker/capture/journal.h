/* Parses what the capture library appends to a spool's journal. A test can write anything there,
 * and a process that is killed while it writes leaves half an entry in front of whole ones. */
#pragma once

#include "shared/base/reader.h"
#include "worker/capture/preload/protocol.h"

/* Its checksum is right, its kind and detail are known, and its path holds no NUL. */
typedef struct {
    EntryHeader header;
    Bytes path;
    Bytes body;
} Entry;

typedef enum {
    JOURNAL_ENTRY,
    JOURNAL_DAMAGE, /* the reader has moved on to where the next entry seems to start */
    JOURNAL_END,    /* the reader stays before an entry that may still be growing */
} JournalStep;

/* With `whole`, nothing more will be appended, so an unfinished entry is damage. */
JournalStep journal_next(Reader *reader, bool whole, Entry *entry);
