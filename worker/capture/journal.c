#include "worker/capture/journal.h"

static bool makes_sense(const Entry *entry) {
    static const unsigned details[ENTRY_KINDS] = {
        [ENTRY_STARTED] = OBSTACLES,
        [ENTRY_LEFT_OUT] = MODULE_ELIGIBILITIES,
        [ENTRY_COUNTS] = COUNTS_KINDS,
        [ENTRY_SHARED_COUNTS] = 1,
        [ENTRY_ENDED] = ENDINGS,
        [ENTRY_LAUNCHED] = LAUNCH_KINDS,
        [ENTRY_REFUSED] = 1,
        [ENTRY_LOST] = 1,
        [ENTRY_LATE_COUNTS] = LATE_STEPS,
    };
    const EntryHeader *header = &entry->header;
    return header->kind < ENTRY_KINDS && header->detail < details[header->kind] &&
           !(entry->path.data && memchr(entry->path.data, '\0', entry->path.size)) &&
           header->checksum == entry_checksum(*header, entry->path.data, entry->body.data);
}

/* The last few bytes of a growing journal may be the start of a magic number. */
static void skip_damage(Reader *reader, bool whole) {
    static const uint64_t magic = ENTRY_MAGIC;
    reader_take(reader, 1);
    size_t left = reader_left(reader);
    Reader ahead = *reader;
    const uint8_t *rest = reader_take(&ahead, left).data;
    const uint8_t *next = rest ? memmem(rest, left, &magic, sizeof magic) : NULL;
    size_t kept = whole ? 0 : MIN(left, sizeof magic - 1);
    reader_take(reader, next ? (size_t)(next - rest) : left - kept);
}

JournalStep journal_next(Reader *reader, bool whole, Entry *entry) {
    if (reader_left(reader) == 0)
        return JOURNAL_END;
    Reader ahead = *reader;
    *entry = (Entry){0};
    Bytes header = reader_take(&ahead, sizeof entry->header);
    if (header.data)
        memcpy(&entry->header, header.data, sizeof entry->header);
    bool plausible =
        !header.data || (entry->header.magic == ENTRY_MAGIC && entry->header.path_size < PATH_MAX);
    entry->path = reader_take(&ahead, entry->header.path_size);
    entry->body = reader_take(&ahead, entry->header.body_size);
    if (plausible && ahead.failed && !whole)
        return JOURNAL_END;
    if (plausible && !ahead.failed && makes_sense(entry)) {
        *reader = ahead;
        return JOURNAL_ENTRY;
    }
    skip_damage(reader, whole);
    return JOURNAL_DAMAGE;
}
