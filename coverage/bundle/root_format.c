#include "coverage/bundle/root_format.h"

#include "shared/base/writer.h"

enum {
    FLAG_NEWER = 1,
    FLAG_SEVERAL_TEXTS = 2,
    ALL_FLAGS = 3,
};

static void write_hash(GString *out, const ContentHash *hash) {
    write_bytes(out, (Bytes){hash->bytes, sizeof *hash});
}

static void write_file(GString *out, const Bundle *bundle, const BundleFile *file) {
    write_string(out, file->path);
    write_uleb(out, (file->is_newer ? FLAG_NEWER : 0) |
                        (file->has_several_texts ? FLAG_SEVERAL_TEXTS : 0));
    write_hash(out, &file->text);
    for (Measure measure = 0; measure < MEASURES; measure++) {
        write_uleb(out, file->totals.of[measure].covered);
        write_uleb(out, file->totals.of[measure].count);
    }
    write_uleb(out, file->part_count);
    for (guint i = 0; i < file->part_count; i++) {
        const BundlePart *part = &g_array_index(bundle->parts, BundlePart, file->first_part + i);
        write_uleb(out, part->module);
        write_hash(out, &part->mapping);
        write_hash(out, &part->counts);
        write_hash(out, &part->macros);
    }
}

GString *root_encode(const Bundle *bundle) {
    GString *out = g_string_new(NULL);
    write_uleb(out, bundle->jobs->len);
    for (guint i = 0; i < bundle->jobs->len; i++) {
        const BundleJob *job = &g_array_index(bundle->jobs, BundleJob, i);
        write_hash(out, &job->id);
        write_hash(out, &job->summary);
        write_hash(out, &job->tests);
        write_hash(out, &job->index);
    }
    write_uleb(out, bundle->modules->len);
    for (guint i = 0; i < bundle->modules->len; i++) {
        write_string(out, g_array_index(bundle->modules, BundleModule, i).path);
        write_string(out, g_array_index(bundle->modules, BundleModule, i).build);
    }
    write_uleb(out, bundle->warnings->len);
    for (guint i = 0; i < bundle->warnings->len; i++)
        write_string(out, bundle->warnings->pdata[i]);
    write_uleb(out, bundle->files->len);
    for (guint i = 0; i < bundle->files->len; i++)
        write_file(out, bundle, &g_array_index(bundle->files, BundleFile, i));
    return out;
}

static ContentHash read_hash(Reader *reader) {
    ContentHash hash = {0};
    content_hash_from_bytes(reader_take(reader, sizeof hash), &hash);
    return hash;
}

static char *read_string(Reader *reader, Bundle *bundle) {
    return g_string_chunk_insert(bundle->strings, reader_string(reader));
}

static void read_file(Reader *reader, Bundle *bundle) {
    BundleFile file = {.path = read_string(reader, bundle), .first_part = bundle->parts->len};
    uint32_t flags = reader_at_most(reader, ALL_FLAGS);
    file.is_newer = flags & FLAG_NEWER;
    file.has_several_texts = flags & FLAG_SEVERAL_TEXTS;
    file.text = read_hash(reader);
    for (Measure measure = 0; measure < MEASURES; measure++) {
        Share *share = &file.totals.of[measure];
        share->covered = reader_uleb(reader);
        share->count = reader_at_most(reader, UINT32_MAX);
        if (share->covered > share->count)
            reader_fail(reader);
    }
    for (uint64_t left = reader_uleb(reader); left > 0 && !reader->failed; left--) {
        BundlePart part = {.module = reader_at_most(reader, UINT32_MAX)};
        part.mapping = read_hash(reader);
        part.counts = read_hash(reader);
        part.macros = read_hash(reader);
        if (part.module >= bundle->modules->len)
            reader_fail(reader);
        g_array_append_val(bundle->parts, part);
        file.part_count++;
    }
    GArray *files = bundle->files;
    if (files->len && strcmp(g_array_index(files, BundleFile, files->len - 1).path, file.path) >= 0)
        reader_fail(reader);
    g_array_append_val(files, file);
}

bool root_decode(Bundle *bundle, Bytes block) {
    Reader reader = reader_of(block);
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--) {
        BundleJob job = {.id = read_hash(&reader)};
        job.summary = read_hash(&reader);
        job.tests = read_hash(&reader);
        job.index = read_hash(&reader);
        g_array_append_val(bundle->jobs, job);
    }
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--) {
        BundleModule module = {.path = read_string(&reader, bundle)};
        module.build = read_string(&reader, bundle);
        g_array_append_val(bundle->modules, module);
    }
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--)
        g_ptr_array_add(bundle->warnings, read_string(&reader, bundle));
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--)
        read_file(&reader, bundle);
    return !reader.failed && reader_left(&reader) == 0 && bundle->jobs->len > 0;
}
