#include "coordinator/finish/audit.h"

#include "shared/base/compress.h"
#include "shared/job/problem.h"
#include "shared/llvm/tools.h"

#include <glib/gstdio.h>

enum {
    MOST_FILES_AT_ONCE = 16 /* each is as large as the whole profile */
};

typedef struct {
    char *folder;
    GPtrArray *files; /* paths, ended by NULL; together they are the sum so far */
    unsigned files_made;
    unsigned llvm_major;
    GError *error;
} Reference;

static char *new_path(Reference *reference) {
    return g_strdup_printf("%s/%u.profdata", reference->folder, ++reference->files_made);
}

static bool merge_files(Reference *reference) {
    char *merged = new_path(reference);
    bool done =
        llvm_profdata_merge(reference->llvm_major, (const char *const *)reference->files->pdata,
                            merged, &reference->error);
    for (guint i = 0; reference->files->pdata[i]; i++)
        g_unlink(reference->files->pdata[i]);
    g_ptr_array_set_size(reference->files, 0);
    g_ptr_array_add(reference->files, merged);
    g_ptr_array_add(reference->files, NULL);
    return done;
}

static void add_part(const AuditReference *part, void *context) {
    Reference *reference = context;
    if (reference->error)
        return;
    if (*part->failure) {
        fail(&reference->error, ERROR_FAILED, "on a worker: %s", part->failure);
        return;
    }
    reference->llvm_major = MAX(reference->llvm_major, part->llvm_major);
    char *path = new_path(reference);
    g_ptr_array_insert(reference->files, 0, path);
    g_autoptr(GBytes) profile =
        decompress_bytes(BYTES_OF_FIELD(part->profile), MAX_UNPACKED_SIZE, &reference->error);
    if (profile &&
        g_file_set_contents_full(path, g_bytes_get_data(profile, NULL),
                                 (gssize)g_bytes_get_size(profile), G_FILE_SET_CONTENTS_NONE, 0600,
                                 &reference->error) &&
        reference->files->len > MOST_FILES_AT_ONCE)
        merge_files(reference);
}

static bool compare(const Finishing *finishing, Reference *reference) {
    const JobSpec *spec = finishing->job->record.spec;
    if (g_mkdir(reference->folder, 0700) != 0)
        return fail_errno(&reference->error, "cannot make %s", reference->folder);
    store_each_audit(finishing->store, finishing->job->record.id, add_part, reference);
    if (reference->error)
        return false;
    if (reference->files_made == 0)
        return fail(&reference->error, ERROR_FAILED, "no raw files came with the counts");
    g_autofree char *ours =
        g_build_filename(finishing->folder, output_types[OUTPUT_PROFILE].artifact, NULL);
    bool subset = spec->capture->n_only_sources > 0 || spec->output->sparse;
    return merge_files(reference) &&
           llvm_profdata_same(reference->llvm_major, ours, reference->files->pdata[0], subset,
                              &reference->error);
}

void audit_job(Finishing *finishing) {
    g_autofree char *folder = g_build_filename(finishing->folder, "audit", NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(files, NULL);
    Reference reference = {.folder = folder, .files = files};
    finishing->audited = compare(finishing, &reference);
    if (!finishing->audited)
        g_ptr_array_add(
            finishing->problems,
            problem_new(PROBLEM_AUDIT_FAILED, "the audit failed: %s", reference.error->message));
    g_clear_error(&reference.error);
    remove_tree(folder);
}
