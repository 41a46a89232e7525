/* A template and a journal, as the collector finds them in a spool. */
#include "shared/os/files.h"
#include "tests/fuzz/support.h"
#include "worker/capture/collector.h"
#include "worker/capture/journal.h"
#include "worker/capture/template.h"

enum {
    PLACES_TRIED = 1 << 16 /* more are legal, and only slow */
};

/* The checksums of the entries found when the journal is first seen at only `first` bytes. */
static uint64_t digest(Bytes journal, size_t first) {
    uint64_t sum = 0;
    Reader reader = reader_of((Bytes){journal.data, first});
    for (int whole = 0; whole < 2; whole++, reader.bytes = journal) {
        Entry entry;
        for (JournalStep step; (step = journal_next(&reader, whole, &entry)) != JOURNAL_END;)
            sum = step == JOURNAL_ENTRY ? (31 * sum) + entry.header.checksum : sum;
    }
    g_assert_cmpuint(reader_left(&reader), ==, 0);
    return sum;
}

/* Gets mutated entries past their checksums, points them at the one template, and keeps their paths
 * from naming this machine's files. */
static GBytes *resealed(Bytes journal) {
    GByteArray *out = g_byte_array_new();
    Reader reader = reader_of(journal);
    for (Bytes bytes; (bytes = reader_take(&reader, sizeof(EntryHeader))).data;) {
        EntryHeader header;
        memcpy(&header, bytes.data, sizeof header);
        Bytes rest = reader_take(&reader, (uint64_t)header.path_size + header.body_size);
        if (reader.failed)
            break;
        g_autofree uint8_t *copy = g_malloc0(rest.size + 1);
        size_t text_size = header.kind == ENTRY_LAUNCHED ? rest.size : header.path_size;
        for (size_t i = 0; i < rest.size; i++)
            copy[i] = i < text_size && rest.data[i] ? '_' : rest.data[i];
        header.key = 1;
        header.checksum = entry_checksum(header, copy, copy + header.path_size);
        g_byte_array_append(out, (const uint8_t *)&header, sizeof header);
        g_byte_array_append(out, copy, (guint)rest.size);
    }
    return g_byte_array_free_to_bytes(out);
}

static void put(const Spool *spool, const char *name, Bytes content) {
    g_autofree char *folder = g_path_get_dirname(spool_profile_file(spool));
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents_full(path, content.data ? (const char *)content.data : "",
                                           (gssize)content.size, G_FILE_SET_CONTENTS_NONE, 0600,
                                           NULL));
}

/* What is collected fits its module. Whatever a test writes is the test's fault, except that a
 * sound entry inside a damaged one may name a missing template, which is the worker's to keep. */
static void collected(Bytes template, const Module *module, Bytes journal) {
    g_autofree char *scratch = g_dir_make_tmp("covfarm-fuzz-XXXXXX", NULL);
    JobSpec spec = JOB_SPEC__INIT;
    OpenJob job = OPEN_JOB__INIT;
    job.spec = &spec;
    job.scratch = scratch;
    Collector *collector = collector_new(&job, NULL);
    Spool *spool = spool_new(collector, NULL);
    put(spool, "../" TEMPLATE_FOLDER "/1", template);
    put(spool, JOURNAL_FILE, journal);
    g_autoptr(GError) error = NULL;
    g_autoptr(Collected) result = spool_collect(spool, &error);
    if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        g_assert_no_error(error);
    for (size_t i = 0; result && i < result->n_modules; i++)
        g_assert_true(!result->modules[i]->id.len ||
                      counts_check(module, BYTES_OF_FIELD(result->modules[i]->counts), NULL));
    spool_free(spool);
    collector_free(collector);
    remove_tree(scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes template;
    Bytes journal;
    fuzz_split((Bytes){data, size}, &template, &journal);
    g_assert_cmpuint(digest(journal, journal.size / 2), ==, digest(journal, 0));

    RawProfile raw;
    g_autoptr(Module) module =
        template_read(template, &raw, NULL) ? module_from_raw(&raw, NULL) : NULL;
    if (!module || raw.shape.counters + raw.shape.bitmap_bytes + raw.shape.sites > PLACES_TRIED)
        return 0;
    g_autoptr(GBytes) sealed = resealed(journal);
    collected(template, module, bytes_of(sealed));
    return 0;
}
