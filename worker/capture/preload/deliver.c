#include "worker/capture/preload/deliver.h"

#include "worker/capture/preload/late_counts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEMPLATE_PATIENCE_MS = 2000
};

static _Atomic uint64_t moment;

uint64_t moment_next(void) {
    return ++moment;
}

uint64_t moment_now(void) {
    return moment;
}

static Span binary_ids(const Snapshot *snapshot) {
    return (Span){snapshot->head.data + snapshot->header_size,
                  snapshot->head.size - snapshot->header_size};
}

static struct iovec vector_of(Span span) {
    return (struct iovec){(void *)span.data, span.size};
}

/* The layout and the build id guard against a file that was replaced while it was being loaded. */
static uint64_t template_key(const Snapshot *snapshot, const Image *image) {
    if (image->sections.key)
        return image->sections.key;
    Span ids = binary_ids(snapshot);
    return XXH64(ids.data, ids.size,
                 XXH64(snapshot->offsets, sizeof snapshot->offsets, image->file_key));
}

static void template_path(Path *path, uint64_t key, const char *suffix) {
    spool_path(path, "../" TEMPLATE_FOLDER "/");
    path_add_hex(path, key);
    path_add(path, suffix);
}

bool counters_suffice(const Snapshot *snapshot, const Image *image) {
    if (snapshot->head.failed || spool_settings()->audit)
        return false;
    Path flat;
    template_path(&flat, template_key(snapshot, image), ".flat");
    return system_exists(flat.text);
}

static bool write_template(const Snapshot *snapshot, const char *path) {
    const Span parts[TEMPLATE_PARTS] = {
        {snapshot->head.data, snapshot->header_size},
        binary_ids(snapshot),
        snapshot->parts[PART_RECORDS],
        snapshot->parts[PART_NAMES],
        snapshot->parts[PART_VTABLES],
        snapshot->parts[PART_VTABLE_NAMES],
    };
    uint64_t sizes[TEMPLATE_PARTS];
    struct iovec vectors[1 + TEMPLATE_PARTS] = {{sizes, sizeof sizes}};
    for (size_t i = 0; i < TEMPLATE_PARTS; i++) {
        sizes[i] = parts[i].size;
        vectors[1 + i] = vector_of(parts[i]);
    }
    int descriptor = system_open(path, O_WRONLY | O_CREAT);
    if (descriptor < 0)
        return false;
    bool written = system_write(descriptor, vectors, 1 + TEMPLATE_PARTS);
    system_close(descriptor);
    return written;
}

/* When a job starts, every slot finds the template missing. One writes it and the others wait, but
 * not for long, as the writer may have been killed. It appears whole or not at all. */
static bool publish_template(const Snapshot *snapshot, uint64_t key) {
    Path path;
    Path other;
    template_path(&path, key, "");
    if (system_exists(path.text))
        return true;
    template_path(&other, key, ".claim");
    if (!system_touch(other.text) && errno == EEXIST)
        for (int waited = 0; waited < TEMPLATE_PATIENCE_MS; waited++) {
            system_nap();
            if (system_exists(path.text))
                return true;
        }
    spool_path(&other, DRAFT_PREFIX);
    path_add_hex(&other, system_unique());
    if (!write_template(snapshot, other.text) ||
        system_call(SYS_renameat, AT_FDCWD, other.text, AT_FDCWD, path.text) != 0) {
        int cause = errno;
        system_call(SYS_unlinkat, AT_FDCWD, other.text, 0);
        template_path(&other, key, ".claim");
        system_call(SYS_unlinkat, AT_FDCWD, other.text, 0);
        errno = cause;
        return false;
    }
    if (snapshot->values.size == 0) {
        template_path(&other, key, ".flat");
        system_touch(other.text);
    }
    return true;
}

/* Other threads may still be counting, and the audit must see what the encoder saw. */
static void freeze(Span *part, Buffer *copy) {
    buffer_append(copy, part->data, part->size);
    if (copy->data)
        part->data = copy->data;
}

static bool write_audit_file(const Snapshot *snapshot, uint64_t serial) {
    Path path;
    spool_path(&path, AUDIT_PREFIX);
    path_add_hex(&path, serial);
    int descriptor = system_open(path.text, O_WRONLY | O_CREAT);
    if (descriptor < 0)
        return false;
    static const uint8_t padding[64];
    struct iovec vectors[2 + (2 * PARTS)] = {vector_of(buffer_span(&snapshot->head))};
    for (Part part = 0; part < PARTS; part++) {
        uint64_t next = part + 1 < PARTS ? snapshot->offsets[part + 1] : snapshot->values_offset;
        size_t gap = next - snapshot->offsets[part] - snapshot->parts[part].size;
        vectors[1 + (2 * part)] = vector_of(snapshot->parts[part]);
        vectors[2 + (2 * part)] = vector_of((Span){padding, gap % sizeof padding});
    }
    vectors[1 + (2 * PARTS)] = vector_of(buffer_span(&snapshot->values));
    bool written = system_write(descriptor, vectors, sizeof vectors / sizeof *vectors);
    system_close(descriptor);
    return written;
}

/* An ordinary write holds all that the process inherited, so a rescue of an ancestor must leave
 * that out. A rescue leaves out what it inherited itself. */
static void append_counts(const Image *image, Purpose purpose, EntryHeader header, Span counts) {
    Buffer own = {0};
    bool is_write = purpose == PURPOSE_WRITE || purpose == PURPOSE_REQUESTED_WRITE;
    EntryHeader inherited = {.kind = ENTRY_SHARED_COUNTS, .load = image->load, .key = image->load};
    if (!is_write && image->inherited.size)
        entry_encode(&own, inherited, "", buffer_span(&image->inherited));
    const Buffer *shared = is_write ? &image->ancestry : &own;
    errno = ENOMEM;
    if (shared->failed)
        spool_report_loss(image->load, image->path);
    else
        spool_append_entries(buffer_span(shared), header, image->path, counts);
    buffer_release(&own);
}

static void send_counts(Snapshot *snapshot, const Image *image, Purpose purpose) {
    EntryHeader header = {.kind = ENTRY_COUNTS, .detail = COUNTS_FINAL, .load = image->load};
    if (purpose == PURPOSE_PROVISIONAL_RESCUE)
        header.detail = COUNTS_PROVISIONAL;
    if (purpose == PURPOSE_REQUESTED_WRITE) {
        header.detail = COUNTS_REQUESTED;
        header.moment = moment_next();
    }
    Buffer counters = {0};
    Buffer bitmap = {0};
    Buffer counts = {0};
    bool published = image->sections.key || !snapshot_has(snapshot, PARTS);
    bool audit = spool_settings()->audit && !spool_is_out_of_reach();
    if (audit) {
        freeze(&snapshot->parts[PART_COUNTERS], &counters);
        freeze(&snapshot->parts[PART_BITMAP], &bitmap);
        header.number = system_unique();
    }
    Buffer seen = {0};
    snapshot_encode(
        snapshot, purpose == PURPOSE_WRITE && !audit ? late_counts_prepare(snapshot, &seen) : NULL,
        &counts);
    errno = ENOMEM;
    if (!counts.failed)
        header.key = template_key(snapshot, image);
    if (!counts.failed && (published || publish_template(snapshot, header.key)) &&
        (!audit || write_audit_file(snapshot, header.number)))
        append_counts(image, purpose, header, buffer_span(&counts));
    else
        spool_report_loss(image->load, image->path);
    if (!counts.failed)
        late_counts_expect(snapshot, image, header, &seen);
    buffer_release(&counts);
    buffer_release(&seen);
    buffer_release(&bitmap);
    buffer_release(&counters);
}

static void survey(const Snapshot *snapshot, Image *image) {
    if (snapshot->refused || snapshot->head.failed || snapshot->values.failed)
        return;
    uint64_t key = template_key(snapshot, image);
    if (!snapshot_has(snapshot, PARTS) || publish_template(snapshot, key))
        image->sections =
            (Sections){key, snapshot->parts[PART_COUNTERS], snapshot->parts[PART_BITMAP],
                       snapshot->byte_counters, snapshot->values.size > 0};
}

void deliver_sections(Image *image, Purpose purpose) {
    Snapshot snapshot = {
        .byte_counters = image->sections.byte_counters,
        .parts =
            {[PART_COUNTERS] = image->sections.counters, [PART_BITMAP] = image->sections.bitmap},
    };
    deliver(&snapshot, image, purpose);
}

void deliver(Snapshot *snapshot, Image *image, Purpose purpose) {
    EntryHeader header = {.load = image->load};
    if (image->eligibility != MODULE_COUNTS)
        return;
    if (purpose == PURPOSE_SURVEY) {
        survey(snapshot, image);
    } else if (purpose == PURPOSE_REMEMBER) {
        if (!snapshot->refused)
            snapshot_encode(snapshot, NULL, &image->inherited);
    } else if (snapshot->refused) {
        header.kind = ENTRY_REFUSED;
        header.number = snapshot->version;
        spool_append(header, image->path);
    } else if (snapshot->parts[PART_COUNTERS].size == 0) {
        header.kind = ENTRY_ENDED;
        header.detail = ENDING_HARMLESS;
        spool_append(header, image->path);
    } else {
        send_counts(snapshot, image, purpose);
    }
}
