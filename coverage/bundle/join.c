#include "coverage/bundle/join.h"

#include "coverage/bundle/reuse_index.h"
#include "coverage/engine/parallel.h"
#include "shared/base/error.h"

/* A file of one of the bundles, under its new path. */
typedef struct {
    const char *path;
    const Bundle *bundle;
    const BundleFile *file;
    guint first_module; /* the new number of that bundle's first */
} Input;

typedef struct {
    Bundle *joined;
    GArray *changed; /* of guint: the files whose totals must be worked out again */
    GError **errors; /* one for each of those */
} Recount;

static char *keep(Bundle *joined, const char *text) {
    return g_string_chunk_insert_const(joined->strings, text);
}

static void copy_all_but_files(Bundle *joined, const Bundle *from) {
    for (guint i = 0; i < from->jobs->len; i++) {
        const BundleJob *job = &g_array_index(from->jobs, BundleJob, i);
        g_array_append_vals(joined->jobs, job, 1);
        block_set_copy(joined->blocks, from->blocks, &job->summary);
        block_set_copy(joined->blocks, from->blocks, &job->tests);
        block_set_copy(joined->blocks, from->blocks, &job->index);
        bundle_take_reuse_blocks(joined, joined->jobs->len - 1, from->blocks);
    }
    for (guint i = 0; i < from->modules->len; i++) {
        BundleModule module = g_array_index(from->modules, BundleModule, i);
        module = (BundleModule){keep(joined, module.path), keep(joined, module.build)};
        g_array_append_val(joined->modules, module);
    }
    for (guint i = 0; i < from->warnings->len; i++) {
        char *warning = keep(joined, from->warnings->pdata[i]);
        if (!g_ptr_array_find(joined->warnings, warning, NULL))
            g_ptr_array_add(joined->warnings, warning);
    }
}

static void copy_parts(Bundle *joined, const Input *input) {
    for (guint i = 0; i < input->file->part_count; i++) {
        BundlePart part =
            g_array_index(input->bundle->parts, BundlePart, input->file->first_part + i);
        part.module += input->first_module;
        g_array_append_val(joined->parts, part);
        block_set_copy(joined->blocks, input->bundle->blocks, &part.mapping);
        block_set_copy(joined->blocks, input->bundle->blocks, &part.counts);
        block_set_copy(joined->blocks, input->bundle->blocks, &part.macros);
    }
}

static BundleFile join_file(Bundle *joined, const Input *inputs, guint count) {
    BundleFile file = {.path = inputs->path, .first_part = joined->parts->len};
    for (guint i = 0; i < count; i++) {
        const BundleFile *more = inputs[i].file;
        if (hash_is_none(&file.text))
            file.text = more->text;
        file.is_newer |= more->is_newer;
        file.has_several_texts |=
            more->has_several_texts ||
            (!hash_is_none(&more->text) && !content_hash_equal(&file.text, &more->text));
    }
    if (file.has_several_texts) {
        file.text = (ContentHash){0};
        return file;
    }
    for (guint i = 0; i < count; i++) {
        block_set_copy(joined->blocks, inputs[i].bundle->blocks, &file.text);
        copy_parts(joined, &inputs[i]);
    }
    file.totals = inputs->file->totals;
    file.part_count = joined->parts->len - file.first_part;
    return file;
}

static void recount_file(size_t number, void *context) {
    Recount *recount = context;
    BundleFile *file = &g_array_index(recount->joined->files, BundleFile,
                                      g_array_index(recount->changed, guint, number));
    g_autoptr(SourceCoverage) coverage =
        bundle_coverage(recount->joined, file, SOURCE_ONLY_TOTALS, &recount->errors[number]);
    if (coverage)
        file->totals = coverage->totals;
}

static int compare_inputs(const void *first, const void *second) {
    return strcmp(((const Input *)first)->path, ((const Input *)second)->path);
}

static bool join_files(Bundle *joined, GArray *inputs, GError **error) {
    g_array_sort(inputs, compare_inputs);
    const Input *all = (const Input *)inputs->data;
    g_autoptr(GArray) changed = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint first = 0, end = 0; first < inputs->len; first = end) {
        while (end < inputs->len && all[end].path == all[first].path)
            end++;
        if (end - first > 1)
            g_array_append_val(changed, joined->files->len);
        BundleFile file = join_file(joined, &all[first], end - first);
        g_array_append_val(joined->files, file);
    }
    g_autofree GError **errors = g_new0(GError *, changed->len);
    parallel_for(changed->len, recount_file, &(Recount){joined, changed, errors});
    return propagate_first_error(errors, changed->len, error);
}

static bool share_a_job(const Bundle *a, const Bundle *b) {
    for (guint i = 0; i < a->jobs->len; i++)
        for (guint j = 0; j < b->jobs->len; j++)
            if (content_hash_equal(&g_array_index(a->jobs, BundleJob, i).id,
                                   &g_array_index(b->jobs, BundleJob, j).id))
                return true;
    return false;
}

static bool check_distinct(const GPtrArray *bundles, GError **error) {
    for (guint i = 0; i < bundles->len; i++) {
        for (guint j = 0; j < i; j++) {
            const Bundle *a = bundles->pdata[j];
            const Bundle *b = bundles->pdata[i];
            if (share_a_job(a, b))
                return fail(error, ERROR_INVALID,
                            "%s and %s hold the same job, whose tests would count twice", a->name,
                            b->name);
        }
    }
    return true;
}

Bundle *bundle_join(const GPtrArray *bundles, PathMapper *map, const void *context,
                    GError **error) {
    if (!check_distinct(bundles, error))
        return NULL;
    const char *first = ((const Bundle *)bundles->pdata[0])->name;
    g_autofree char *name = bundles->len == 1
                                ? g_strdup(first)
                                : g_strdup_printf("%s and %u more", first, bundles->len - 1);
    g_autoptr(Bundle) joined = bundle_new(name);
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(Input));
    for (guint i = 0; i < bundles->len; i++) {
        const Bundle *bundle = bundles->pdata[i];
        for (guint j = 0; j < bundle->files->len; j++) {
            const BundleFile *file = &g_array_index(bundle->files, BundleFile, j);
            g_autofree char *path = map ? map(file->path, context) : g_strdup(file->path);
            if (path)
                g_array_append_vals(
                    inputs, &(Input){keep(joined, path), bundle, file, joined->modules->len}, 1);
        }
        copy_all_but_files(joined, bundle);
    }
    return join_files(joined, inputs, error) ? g_steal_pointer(&joined) : NULL;
}
