/* The file is an array of Stamp, then a seal: the hash of that array, the version and the era. */
#include "shared/tree/stamps.h"

#include "shared/base/clock.h"
#include "shared/base/writer.h"
#include "shared/os/files.h"
#include "shared/tree/object.h"

#include <utime.h>

typedef struct {
    ContentHash key;
    ContentHash hash;
} Stamp;

struct Stamps {
    char *path;
    char *era;
    GBytes *saved;
    GHashTable *by_key; /* a set of the Stamps in `saved` */
    GString *current;   /* an array of Stamp */
    bool added;
};

static ContentHash seal_of(Bytes array, const char *era) {
    ContentHash hash = content_hash(array);
    g_autofree char *text =
        g_strdup_printf("stamps %d %s %s", TREE_FORMAT, content_hash_text(&hash).text, era);
    return content_hash(bytes_of_text(text));
}

Stamps *stamps_load(const char *path, const char *era) {
    Stamps *stamps = g_new(Stamps, 1);
    *stamps = (Stamps){.path = g_strdup(path),
                       .era = g_strdup(era),
                       .saved = map_file(path, NULL),
                       .by_key = g_hash_table_new(content_hash_bucket, content_hash_equal),
                       .current = g_string_new(NULL)};
    Bytes file = stamps->saved ? bytes_of(stamps->saved) : (Bytes){0};
    if (file.size % sizeof(Stamp) != sizeof(ContentHash))
        return stamps;
    Bytes array = {file.data, file.size - sizeof(ContentHash)};
    ContentHash seal = seal_of(array, era);
    if (content_hash_equal(&seal, file.data + array.size))
        for (size_t offset = 0; offset < array.size; offset += sizeof(Stamp))
            g_hash_table_add(stamps->by_key, (void *)(array.data + offset));
    return stamps;
}

void stamps_free(Stamps *stamps) {
    if (!stamps)
        return;
    g_string_free(stamps->current, TRUE);
    g_hash_table_unref(stamps->by_key);
    g_bytes_unref(stamps->saved);
    g_free(stamps->era);
    g_free(stamps->path);
    g_free(stamps);
}

static ContentHash key_of(const char *name, const struct stat *file) {
    const uint64_t facts[] = {g_str_hash(name), file->st_ino, (uint64_t)file->st_size,
                              (uint64_t)timespec_ns(file->st_mtim),
                              (uint64_t)timespec_ns(file->st_ctim)};
    return content_hash((Bytes){(const uint8_t *)facts, sizeof facts});
}

static void keep(Stamps *stamps, const Stamp *stamp) {
    write_bytes(stamps->current, (Bytes){(const uint8_t *)stamp, sizeof *stamp});
}

bool stamps_find(Stamps *stamps, const char *name, const struct stat *file, ContentHash *hash) {
    ContentHash key = key_of(name, file);
    const Stamp *stamp = g_hash_table_lookup(stamps->by_key, &key);
    if (!stamp)
        return false;
    keep(stamps, stamp);
    *hash = stamp->hash;
    return true;
}

void stamps_add(Stamps *stamps, const char *name, const struct stat *file,
                const ContentHash *hash) {
    keep(stamps, &(Stamp){key_of(name, file), *hash});
    stamps->added = true;
}

void stamps_save(const Stamps *stamps) {
    if (!stamps->added) {
        utime(stamps->path, NULL); /* for whoever removes the files that are out of use */
        return;
    }
    g_autoptr(AtomicFile) file = atomic_file_open(stamps->path, NULL);
    if (!file)
        return;
    ContentHash seal = seal_of(bytes_written(stamps->current), stamps->era);
    fwrite(stamps->current->str, 1, stamps->current->len, atomic_file_stream(file));
    fwrite(&seal, sizeof seal, 1, atomic_file_stream(file));
    atomic_file_commit(file, false, NULL);
}
