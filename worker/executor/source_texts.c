#include "worker/executor/source_texts.h"

#include "proto/wire.h"
#include "shared/os/paths.h"
#include "worker/capture/module_files.h"

/* What one reading of a file found. */
typedef struct {
    bool counts;
    bool was_read;
    ContentHash hash;
    int64_t modified_ns;
    int64_t changed_ns; /* its ctime, which no program can set */
} Reading;

struct SourceTexts {
    const OpenJob *job;
    int64_t began_ns;
    GStrv only_sources;   /* NULL if every source counts */
    GStrv shipped;        /* NULL if the workers have the submitter's files */
    GHashTable *readings; /* by path */
};

static GStrv strings_of(char *const *strings, size_t count) {
    GStrv copy = count > 0 ? g_new0(char *, count + 1) : NULL;
    for (size_t i = 0; i < count; i++)
        copy[i] = g_strdup(strings[i]);
    return copy;
}

SourceTexts *source_texts_new(const OpenJob *job, int64_t began_ns) {
    const JobSpec *spec = job->spec;
    SourceTexts *texts = g_new(SourceTexts, 1);
    *texts = (SourceTexts){
        .job = job,
        .began_ns = began_ns,
        .only_sources = strings_of(spec->capture->only_sources, spec->capture->n_only_sources),
        .shipped =
            spec->shipment ? strings_of(spec->shipment->roots, spec->shipment->n_roots) : NULL,
        .readings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return texts;
}

void source_texts_free(SourceTexts *texts) {
    g_strfreev(texts->only_sources);
    g_strfreev(texts->shipped);
    g_hash_table_unref(texts->readings);
    g_free(texts);
}

static int64_t nanoseconds(struct timespec time) {
    return (time.tv_sec * INT64_C(1000000000)) + time.tv_nsec;
}

/* The file is not mapped, since an editor may cut it short. Its times are taken last, so that they
 * tell of an edit during the read. */
static void read_text_of(const SourceTexts *texts, const char *path, Reading *reading) {
    struct stat status;
    g_autofree char *text = NULL;
    size_t size;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_SIZE ||
        !g_file_get_contents(path, &text, &size, NULL) || stat(path, &status) != 0)
        return;
    Bytes bytes = {(const uint8_t *)text, size};
    reading->hash = content_hash(bytes);
    reading->modified_ns = nanoseconds(status.st_mtim);
    reading->changed_ns = nanoseconds(status.st_ctim);
    reading->was_read = texts->job->spec->output->no_sources ||
                        module_files_put(texts->job->scratch, &reading->hash, bytes, NULL);
}

/* Outside a shipped tree, this machine's file of the same path is not the submitter's. But a test
 * may write a source there and compile it. */
static Reading *read_source(const SourceTexts *texts, const char *path, bool is_for_new_program) {
    Reading *reading = g_new0(Reading, 1);
    reading->counts =
        !texts->only_sources || path_lies_in_any(path, (const char *const *)texts->only_sources);
    if (reading->counts && (!texts->shipped || is_for_new_program ||
                            path_lies_in_any(path, (const char *const *)texts->shipped)))
        read_text_of(texts, path, reading);
    return reading;
}

SourceFile *source_texts_take(SourceTexts *texts, const char *path, const struct stat *program) {
    /* A program that the job itself built is made from the sources as they are now. */
    bool is_new = nanoseconds(program->st_ctim) > texts->began_ns &&
                  nanoseconds(program->st_mtim) > texts->began_ns;
    g_autofree Reading *fresh = is_new ? read_source(texts, path, true) : NULL;
    Reading *reading = fresh ? fresh : g_hash_table_lookup(texts->readings, path);
    if (!reading) {
        reading = read_source(texts, path, false);
        g_hash_table_insert(texts->readings, g_strdup(path), reading);
    }
    if (!reading->counts)
        return NULL;
    SourceFile *source = MESSAGE_NEW(source_file);
    source->path = g_strdup(path);
    source->is_newer = reading->modified_ns > nanoseconds(program->st_mtim);
    source->is_edited = source->is_newer && reading->changed_ns > texts->began_ns;
    if (reading->was_read && !source->is_edited)
        source->text = message_bytes(&reading->hash, sizeof reading->hash);
    return source;
}
