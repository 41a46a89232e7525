#include "worker/tree/refill.h"

#include "shared/base/clock.h"
#include "shared/os/descriptor.h"
#include "shared/tree/chunks.h"

#include <fcntl.h>

/* A file that is likely to resemble the wanted one. Tests may be writing to it. */
typedef struct {
    int descriptor; /* -1 if there is none */
    bool is_own;
    uint64_t size;
    GArray *chunks;
    GHashTable *by_id;
} Donor;

typedef struct {
    const TreePlace *place;
    char *path;
    int descriptor;
    uint64_t written;
} Target;

static bool open_regular(Donor *donor, const char *top, const char *below) {
    g_autofree char *path = g_build_filename(top, below, NULL);
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    donor->descriptor = g_steal_fd(&file);
    donor->size = (uint64_t)status.st_size;
    return true;
}

static Donor find_donor(const Refill *refill, const TreePlace *place) {
    Donor donor = {.descriptor = -1};
    donor.is_own = open_regular(&donor, refill->top, place->path);
    for (const char *const *top = refill->neighbours; donor.descriptor < 0 && *top; top++)
        open_regular(&donor, *top, place->path);
    return donor;
}

static void read_donor(Donor *donor) {
    donor->chunks = donor->descriptor >= 0 ? chunks_of_file(donor->descriptor) : NULL;
    donor->by_id = g_hash_table_new(content_hash_bucket, content_hash_equal);
    for (guint i = 0; donor->chunks && i < donor->chunks->len; i++) {
        Chunk *chunk = &g_array_index(donor->chunks, Chunk, i);
        g_hash_table_insert(donor->by_id, &chunk->id, chunk);
    }
}

static void donor_clear(Donor *donor) {
    g_clear_pointer(&donor->by_id, g_hash_table_unref);
    g_clear_pointer(&donor->chunks, g_array_unref);
    if (donor->descriptor >= 0)
        close(donor->descriptor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Donor, donor_clear)

static void target_clear(Target *target) {
    if (target->descriptor >= 0)
        close(target->descriptor);
    g_free(target->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

static bool fail_to_write(const Target *target, GError **error) {
    return fail_errno(error, "cannot write %s", target->path);
}

static Target target_of(const Refill *refill, const TreePlace *place) {
    return (Target){place, g_build_filename(refill->top, place->path, NULL), -1, 0};
}

/* A former file stays readable through its donor. */
static bool create(Target *target, GError **error) {
    unlink(target->path);
    target->descriptor = open(target->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (target->descriptor < 0)
        fail_to_write(target, error);
    return target->descriptor >= 0;
}

static bool append_chunk(Target *target, GBytes *encoding, GError **error) {
    Object chunk;
    if (!object_parse(bytes_of(encoding), &chunk) || chunk.kind != OBJECT_CHUNK ||
        chunk.payload.size > target->place->entry->size - target->written)
        return fail_malformed_tree(error);
    for (size_t done = 0; done < chunk.payload.size;) {
        ssize_t count =
            write(target->descriptor, chunk.payload.data + done, chunk.payload.size - done);
        if (count < 0)
            return fail_to_write(target, error);
        done += (size_t)count;
    }
    target->written += chunk.payload.size;
    return true;
}

static GBytes *fetch_one(Supply *supply, const ContentHash *id, GError **error) {
    g_autoptr(GArray) ids = g_array_append_val(id_array_new(), *id);
    g_auto(ObjectStream) stream = {.supply = supply, .ids = ids};
    return object_stream_next(&stream, error);
}

static bool append_parts(const Refill *refill, Target *target, const Donor *donor,
                         const ContentHash *parts, size_t count, GError **error) {
    g_autoptr(GArray) missing = id_array_new();
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(donor->by_id, &parts[i]))
            g_array_append_val(missing, parts[i]);
    g_auto(ObjectStream) stream = {.supply = refill->supply, .ids = missing};
    for (size_t i = 0; i < count; i++) {
        const Chunk *held = g_hash_table_lookup(donor->by_id, &parts[i]);
        g_autoptr(GBytes) chunk =
            held ? chunk_read(donor->descriptor, held) : object_stream_next(&stream, error);
        if (held && !chunk)
            chunk = fetch_one(refill->supply, &parts[i], error);
        if (!chunk || !append_chunk(target, chunk, error))
            return false;
    }
    return true;
}

static bool finish(const Refill *refill, const Target *target, GError **error) {
    const FolderEntry *entry = target->place->entry;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_of_ns(entry->modified_ns)};
    struct stat status;
    if (fchmod(target->descriptor, entry->mode) != 0 || futimens(target->descriptor, times) != 0 ||
        fstat(target->descriptor, &status) != 0)
        return fail_to_write(target, error);
    if ((uint64_t)status.st_size != entry->size)
        return fail_malformed_tree(error);
    stamps_add(refill->stamps, entry->name, &status, &entry->id);
    return true;
}

/* Sets `done` if the donor is the very file. */
static bool reuse_whole(const Refill *refill, const TreePlace *place, bool *done, GError **error) {
    g_auto(Donor) donor = find_donor(refill, place);
    if (donor.descriptor >= 0 && donor.size == place->entry->size)
        read_donor(&donor);
    if (!donor.chunks)
        return true;
    ContentHash id = chunks_file_id(donor.chunks, NULL);
    *done = content_hash_equal(&id, &place->entry->id);
    if (!*done)
        return true;
    g_auto(Target) target = target_of(refill, place);
    if (donor.is_own) {
        target.descriptor = g_steal_fd(&donor.descriptor);
        return finish(refill, &target, error);
    }
    g_autofree ContentHash *parts = chunks_ids(donor.chunks);
    return create(&target, error) &&
           append_parts(refill, &target, &donor, parts, donor.chunks->len, error) &&
           finish(refill, &target, error);
}

/* Files of several chunks that have no donor. A round trip for each would take minutes. */
typedef struct {
    GPtrArray *places;
    GArray *counts; /* of each one's chunks, as size_t */
    GArray *chunks; /* the ids of all those */
} Backlog;

static bool rebuild(const Refill *refill, const TreePlace *place, GBytes *encoding,
                    Backlog *backlog, GError **error) {
    g_auto(Target) target = target_of(refill, place);
    Object file;
    if (!object_parse(bytes_of(encoding), &file) || file.kind != OBJECT_FILE)
        return create(&target, error) && append_chunk(&target, encoding, error) &&
               finish(refill, &target, error);
    g_auto(Donor) donor = find_donor(refill, place);
    if (donor.descriptor < 0) {
        g_ptr_array_add(backlog->places, (void *)place);
        g_array_append_val(backlog->counts, file.part_count);
        g_array_append_vals(backlog->chunks, file.parts, (guint)file.part_count);
        return true;
    }
    read_donor(&donor);
    return create(&target, error) &&
           append_parts(refill, &target, &donor, file.parts, file.part_count, error) &&
           finish(refill, &target, error);
}

static bool work_off(const Refill *refill, const Backlog *backlog, GError **error) {
    g_auto(ObjectStream) stream = {.supply = refill->supply, .ids = backlog->chunks};
    for (guint i = 0; i < backlog->places->len; i++) {
        g_auto(Target) target = target_of(refill, backlog->places->pdata[i]);
        if (!create(&target, error))
            return false;
        for (size_t left = g_array_index(backlog->counts, size_t, i); left > 0; left--) {
            g_autoptr(GBytes) chunk = object_stream_next(&stream, error);
            if (!chunk || !append_chunk(&target, chunk, error))
                return false;
        }
        if (!finish(refill, &target, error))
            return false;
    }
    return true;
}

static bool fetch_files(const Refill *refill, const GPtrArray *changed, const GArray *ids,
                        GError **error) {
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GArray) chunks = id_array_new();
    Backlog backlog = {places, counts, chunks};
    g_auto(ObjectStream) stream = {.supply = refill->supply, .ids = ids};
    for (guint i = 0; i < changed->len; i++) {
        g_autoptr(GBytes) object = object_stream_next(&stream, error);
        if (!object || !rebuild(refill, changed->pdata[i], object, &backlog, error))
            return false;
    }
    return work_off(refill, &backlog, error);
}

bool refill_files(const Refill *refill, const GArray *files, GError **error) {
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GArray) ids = id_array_new();
    for (guint i = 0; i < files->len; i++) {
        TreePlace *place = &g_array_index(files, TreePlace, i);
        bool done = false;
        if (!supply_is_wanted(refill->supply, error) || !reuse_whole(refill, place, &done, error))
            return false;
        if (!done) {
            g_ptr_array_add(changed, place);
            g_array_append_val(ids, place->entry->id);
        }
    }
    return fetch_files(refill, changed, ids, error);
}
