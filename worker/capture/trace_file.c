#include "worker/capture/trace_file.h"

#include "shared/base/error.h"
#include "shared/base/reader.h"
#include "shared/os/paths.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    uint64_t offset; /* how long the entries were at the time */
    TraceEvent event;
} OwnEvent;

struct TraceFile {
    char *path;
    int descriptor;
    GArray *own_events;
    GStringChunk *texts;
    uint64_t discarded; /* the size of the entries whose processes do not count */
    uint8_t *entries;
};

TraceFile *trace_file_new(const char *spool_folder, GError **error) {
    TraceFile *trace = g_new0(TraceFile, 1);
    trace->path = g_build_filename(spool_folder, TRACE_FILE, NULL);
    trace->own_events = g_array_new(FALSE, FALSE, sizeof(OwnEvent));
    trace->texts = g_string_chunk_new(256);
    trace->descriptor = open(trace->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    static const uint8_t zeros[TRACE_PREPARED];
    if (trace->descriptor >= 0 && fchmod(trace->descriptor, 0666) == 0 &&
        write(trace->descriptor, zeros, sizeof zeros) == sizeof zeros &&
        ftruncate(trace->descriptor, sizeof(TraceLog)) == 0)
        return trace;
    fail_errno(error, "cannot create %s", trace->path);
    trace_file_free(trace);
    return NULL;
}

void trace_file_free(TraceFile *trace) {
    if (!trace)
        return;
    if (trace->descriptor >= 0)
        close(trace->descriptor);
    g_array_unref(trace->own_events);
    g_string_chunk_free(trace->texts);
    g_free(trace->entries);
    g_free(trace->path);
    g_free(trace);
}

const char *trace_file_path(const TraceFile *trace) {
    return trace->path;
}

/* It is read, not mapped: a test could cut the file short under a mapping. */
static TraceHeader read_header(const TraceFile *trace) {
    TraceHeader header;
    if (pread(trace->descriptor, &header, sizeof header, 0) != sizeof header)
        return (TraceHeader){.overflowed = true};
    return header;
}

static uint64_t entries_size(const TraceFile *trace) {
    TraceHeader header = read_header(trace);
    return header.size;
}

static void add_own_event(TraceFile *trace, TraceEvent event) {
    event.text = g_string_chunk_insert(trace->texts, event.text);
    OwnEvent own = {entries_size(trace), event};
    g_array_append_val(trace->own_events, own);
}

void trace_file_note_launch(TraceFile *trace, const char *program, const char *folder) {
    g_autofree char *spelled = g_canonicalize_filename(folder, NULL);
    add_own_event(trace, (TraceEvent){.kind = TRACE_RESOLVE, .text = spelled});
    while (g_str_has_prefix(program, "./"))
        program += strlen("./");
    g_autofree char *place = *program == '/' ? g_strdup("/") : path_resolve(folder);
    g_autofree char *path = g_build_filename(place, program, NULL);
    struct stat status;
    TraceEvent event = {.kind = TRACE_ACCESS, .text = path};
    if (stat(path, &status) == 0)
        event = (TraceEvent){TRACE_LAUNCH, OUTCOME_FOUND, .inode = status.st_ino, .text = path};
    add_own_event(trace, event);
}

void trace_file_note_discard(TraceFile *trace) {
    trace->discarded = entries_size(trace);
}

bool trace_entries_decode(Bytes entries, GArray *events) {
    for (Reader reader = reader_of(entries); reader_left(&reader) > 0;) {
        TraceEntry entry;
        Bytes fixed = reader_take(&reader, sizeof entry);
        if (reader.failed)
            return false;
        memcpy(&entry, fixed.data, sizeof entry);
        Reader rest = reader_of(reader_take(&reader, (uint64_t)entry.size - sizeof entry));
        const char *text = reader_string(&rest);
        if (rest.failed || entry.kind == TRACE_UNFINISHED || entry.kind >= TRACE_KINDS ||
            entry.outcome > OUTCOME_MISSING)
            return false;
        TraceEvent event = {entry.kind,  entry.outcome, entry.counted != 0,
                            entry.inode, entry.status,  text};
        g_array_append_val(events, event);
    }
    return true;
}

static void add_obstacle(GArray *events, const char *reason) {
    TraceEvent event = {.kind = TRACE_OBSTACLE, .text = reason};
    g_array_append_val(events, event);
}

/* Each of the executor's own events goes where the entries ended at its time. */
static GArray *merge_own_events(const TraceFile *trace, const GArray *traced) {
    GArray *events = g_array_sized_new(FALSE, FALSE, sizeof(TraceEvent), traced->len + 4);
    guint next = 0;
    for (guint i = 0; i <= traced->len; i++) {
        const TraceEvent *event = i < traced->len ? &g_array_index(traced, TraceEvent, i) : NULL;
        uint64_t offset =
            event ? (uint64_t)((const uint8_t *)event->text - trace->entries) : UINT64_MAX;
        for (; next < trace->own_events->len &&
               g_array_index(trace->own_events, OwnEvent, next).offset <= offset;
             next++)
            g_array_append_val(events, g_array_index(trace->own_events, OwnEvent, next).event);
        if (!event)
            break;
        g_array_append_vals(events, event, 1);
        if (offset < trace->discarded)
            g_array_index(events, TraceEvent, events->len - 1).counted = false;
    }
    return events;
}

GArray *trace_file_read(TraceFile *trace) {
    TraceHeader header = read_header(trace);
    bool fits = !header.overflowed && header.size <= TRACE_CAPACITY;
    size_t size = fits ? header.size : 0;
    trace->entries = g_realloc(trace->entries, size);
    g_autoptr(GArray) traced = g_array_new(FALSE, FALSE, sizeof(TraceEvent));
    bool is_sound = pread(trace->descriptor, trace->entries, size, offsetof(TraceLog, entries)) ==
                        (ssize_t)size &&
                    trace_entries_decode((Bytes){trace->entries, size}, traced);
    GArray *events = merge_own_events(trace, traced);
    if (!fits)
        add_obstacle(events, "the test used more files than a trace can hold");
    if (!is_sound)
        add_obstacle(events, "the test's trace was damaged");
    if (header.owed_lists)
        add_obstacle(events, "a process was killed after it had called dlopen");
    return events;
}
