#include "worker/capture/audit.h"

#include "shared/base/error.h"
#include "shared/job/problem.h"
#include "shared/llvm/tools.h"
#include "shared/os/files.h"
#include "shared/profile/producer.h"
#include "shared/profile/reduce.h"

/* What one call of llvm-profdata can take: it reads only its own raw version, and correlates with
 * one binary at a time. */
typedef struct {
    unsigned llvm_major;
    const KnownModule *correlated;
    GPtrArray *files;
} Batch;

struct Audit {
    char *folder;
    unsigned files_named;
    GPtrArray *batches;
    GError *fault;
};

static void batch_free(void *data) {
    Batch *batch = data;
    g_ptr_array_unref(batch->files);
    g_free(batch);
}

Audit *audit_new(const char *scratch) {
    static int audits;
    Audit *audit = g_new0(Audit, 1);
    audit->folder = g_strdup_printf("%s/audit%d", scratch, g_atomic_int_add(&audits, 1));
    audit->batches = g_ptr_array_new_with_free_func(batch_free);
    return audit;
}

void audit_free(Audit *audit) {
    if (!audit)
        return;
    remove_tree(audit->folder);
    g_ptr_array_unref(audit->batches);
    g_clear_error(&audit->fault);
    g_free(audit->folder);
    g_free(audit);
}

/* The compiler's own release, or else the newest installed one that reads the same raw files. */
static unsigned judging_major(const KnownModule *known) {
    unsigned raw_version = module_info(known->whole)->raw_version;
    g_autofree char *own =
        known->llvm_major ? llvm_tool_find("llvm-profdata", known->llvm_major, NULL) : NULL;
    for (unsigned major = LLVM_NEWEST_KNOWN; !own && major > 0; major--) {
        g_autofree char *tool = llvm_raw_version(major) == raw_version
                                    ? llvm_tool_find("llvm-profdata", major, NULL)
                                    : NULL;
        if (tool)
            return major;
    }
    return known->llvm_major;
}

static char *name_file(Audit *audit) {
    g_mkdir_with_parents(audit->folder, 0700);
    return g_strdup_printf("%s/%u", audit->folder, audit->files_named++);
}

static const char *add_file(Audit *audit, unsigned llvm_major, const KnownModule *correlated) {
    Batch *batch = NULL;
    for (guint i = 0; i < audit->batches->len && !batch; i++) {
        Batch *other = audit->batches->pdata[i];
        if (other->llvm_major == llvm_major && other->correlated == correlated)
            batch = other;
    }
    if (!batch) {
        batch = g_new(Batch, 1);
        *batch = (Batch){llvm_major, correlated, g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(audit->batches, batch);
    }
    char *path = name_file(audit);
    g_ptr_array_add(batch->files, path);
    return path;
}

void audit_keep_raw(Audit *audit, const KnownModule *known, Bytes profile) {
    if (audit->fault)
        return;
    const char *path = add_file(audit, judging_major(known), known->is_correlated ? known : NULL);
    g_file_set_contents_full(path, (const char *)profile.data, (gssize)profile.size,
                             G_FILE_SET_CONTENTS_NONE, 0600, &audit->fault);
}

void audit_keep_counts(Audit *audit, const KnownModule *known, Bytes counts) {
    g_autoptr(CounterSum) sum = counter_sum_new(known->counted);
    if (audit->fault || !counter_sum_add(sum, counts, &audit->fault))
        return;
    ReduceInput input = {sum, known->path, judging_major(known)};
    g_autoptr(GPtrArray) problems = problem_array_new();
    g_autoptr(AtomicFile) file =
        atomic_file_open(add_file(audit, input.llvm_major, NULL), &audit->fault);
    if (file && reduce_write(&input, 1, &(ReduceOptions){0}, atomic_file_stream(file), problems,
                             &audit->fault))
        atomic_file_commit(file, false, &audit->fault);
}

static char *correlation_option(const KnownModule *known) {
    bool in_dwarf = module_info(known->whole)->flags & PROFILE_DEBUG_CORRELATED;
    return g_strconcat(in_dwarf ? "--debug-info=" : "--binary-file=", known->path, NULL);
}

static bool merge_batch(Batch *batch, const char *output, GError **error) {
    g_ptr_array_add(batch->files, NULL);
    const char *const *files = (const char *const *)batch->files->pdata;
    g_autofree char *option = batch->correlated ? correlation_option(batch->correlated) : NULL;
    return llvm_profdata_merge_with(batch->llvm_major, option, files, output, error);
}

bool audit_finish(Audit *audit, Collected *collected, GError **error) {
    if (audit->fault) {
        g_propagate_error(error, g_steal_pointer(&audit->fault));
        return false;
    }
    if (audit->batches->len == 0)
        return true;
    g_autofree char *output = g_strconcat(audit->folder, ".profdata", NULL);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    Batch whole = {.files = parts};
    for (guint i = 0; i < audit->batches->len; i++) {
        Batch *batch = audit->batches->pdata[i];
        whole.llvm_major = MAX(whole.llvm_major, batch->llvm_major);
        g_ptr_array_add(parts, audit->batches->len > 1 ? name_file(audit) : g_strdup(output));
        if (!merge_batch(batch, parts->pdata[i], error))
            return false;
    }
    if (parts->len > 1 && !merge_batch(&whole, output, error))
        return false;
    collected->audit_profile = g_steal_pointer(&output);
    collected->audit_llvm_major = whole.llvm_major;
    return true;
}
