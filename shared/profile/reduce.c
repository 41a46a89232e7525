/* Settles which modules go into the profile and in which version, and has them joined and written.
 */
#include "shared/profile/reduce.h"

#include "shared/base/error.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/job/problem.h"
#include "shared/profile/indexed_format.h"
#include "shared/profile/indexed_writer.h"
#include "shared/profile/names.h"
#include "shared/profile/producer.h"

#define INPUT(array, i) (&g_array_index(array, ReduceInput, i))

bool reduce_check_version(unsigned indexed_version, GError **error) {
    if (indexed_version == 0 ||
        (indexed_version >= INDEXED_OLDEST && indexed_version <= INDEXED_NEWEST))
        return true;
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned version = INDEXED_OLDEST; version <= INDEXED_NEWEST; version++)
        g_string_append_printf(known, "%s%u (LLVM %u)", known->len ? ", " : "", version,
                               llvm_major_reading(version));
    return fail(error, ERROR_INVALID, "there is no indexed version %u; covfarm writes %s",
                indexed_version, known->str);
}

static Module *module_of(const ReduceInput *input) {
    return counter_sum_module(input->sum);
}

static const ModuleInfo *info_of(const ReduceInput *input) {
    return module_info(module_of(input));
}

static int compare_inputs(const void *a, const void *b) {
    int order = memcmp(module_id(module_of(a)), module_id(module_of(b)), sizeof(ContentHash));
    return order ? order
                 : g_strcmp0(((const ReduceInput *)a)->path, ((const ReduceInput *)b)->path);
}

/* Those whose names can be unpacked, in the order of their hashes. */
static GArray *sound_inputs(const ReduceInput *inputs, size_t count, GPtrArray *problems) {
    GArray *sound = g_array_new(FALSE, FALSE, sizeof(ReduceInput));
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) cause = NULL;
        if (module_names(module_of(&inputs[i]), &cause))
            g_array_append_val(sound, inputs[i]);
        else
            g_ptr_array_add(problems, problem_new(profile_error_kind(cause),
                                                  "the profile of %s is left out: %s",
                                                  inputs[i].path, cause->message));
    }
    g_array_sort(sound, compare_inputs);
    return sound;
}

static uint64_t kind_of(const ReduceInput *input) {
    return info_of(input)->flags & PROFILE_KIND;
}

/* The largest module of the kind that has the most functions. */
static ReduceInput leading_input(const GArray *inputs) {
    enum {
        FIRST_FLAG = 55
    };
    uint64_t functions[(PROFILE_KIND >> FIRST_FLAG) + 1] = {0};
    for (guint i = 0; i < inputs->len; i++)
        functions[kind_of(INPUT(inputs, i)) >> FIRST_FLAG] +=
            info_of(INPUT(inputs, i))->shape.records;
    const ReduceInput *leader = INPUT(inputs, 0);
    for (guint i = 1; i < inputs->len; i++) {
        const ReduceInput *input = INPUT(inputs, i);
        uint64_t ours = functions[kind_of(input) >> FIRST_FLAG];
        uint64_t theirs = functions[kind_of(leader) >> FIRST_FLAG];
        if (ours > theirs ||
            (ours == theirs && info_of(input)->shape.records > info_of(leader)->shape.records))
            leader = input;
    }
    return *leader;
}

static Problem *mixed_kinds(const ReduceInput *lost, const ReduceInput *kept,
                            const ReduceOptions *options) {
    g_autofree char *lost_kind = profile_flags_text(kind_of(lost));
    g_autofree char *kept_kind = profile_flags_text(kind_of(kept));
    return problem_new(
        PROBLEM_MIXED_KINDS, "%s (%s) cannot share a profile with %s (%s), and is left out; %s",
        lost->path, lost_kind, kept->path, kept_kind,
        options->inputs_are_files ? "merge each kind by itself"
                                  : "build both alike, or choose with --exclude-module");
}

static void keep_one_kind(GArray *inputs, const ReduceOptions *options, GPtrArray *problems) {
    if (inputs->len == 0)
        return;
    ReduceInput leader = leading_input(inputs);
    guint kept = 0;
    for (guint i = 0; i < inputs->len; i++) {
        const ReduceInput *input = INPUT(inputs, i);
        if (kind_of(input) == kind_of(&leader))
            *INPUT(inputs, kept++) = *input;
        else if (info_of(input)->shape.records > 0) /* the runtime alone has no kind */
            g_ptr_array_add(problems, mixed_kinds(input, &leader, options));
    }
    g_array_set_size(inputs, kept);
}

static unsigned own_version(const ReduceInput *input) {
    return module_indexed_version(module_of(input), input->llvm_major);
}

/* Tools read older versions, so the newest producer's tools serve for all the modules. */
static unsigned newest_version(const GArray *inputs) {
    unsigned version = INDEXED_OLDEST;
    for (guint i = 0; i < inputs->len; i++)
        version = MAX(version, own_version(INPUT(inputs, i)));
    return version;
}

static bool has_vtable_sites(const Module *module) {
    const ProfileShape *shape = &module_info(module)->shape;
    for (uint32_t i = 0; shape->sites > 0 && i < shape->records; i++)
        if (module_record(module, i).site_counts[VALUE_VTABLE] > 0)
            return true;
    return false;
}

static void report_misfits(const ReduceInput *input, unsigned version, GPtrArray *problems) {
    const ModuleInfo *info = info_of(input);
    unsigned own = own_version(input);
    /* llvm-cov takes the order of the bits from the file's version, and is wrong in silence. */
    if (info->shape.bitmap_bytes > 0 &&
        MIN(own, INDEXED_WITH_VTABLES) != MIN(version, INDEXED_WITH_VTABLES))
        g_ptr_array_add(problems, problem_new(PROBLEM_VERSION_MISMATCH,
                                              "the MC/DC results of %s need indexed version %u; in "
                                              "version %u they are missing or misread",
                                              input->path, own, version));
    if (version < INDEXED_WITH_VTABLES && has_vtable_sites(module_of(input)))
        g_ptr_array_add(problems, problem_new(PROBLEM_VERSION_MISMATCH,
                                              "the vtable profile of %s needs indexed version %u; "
                                              "version %u leaves it out",
                                              input->path, own, version));
    if (info->flags & PROFILE_TEMPORAL)
        g_ptr_array_add(problems,
                        problem_new(PROBLEM_TEMPORAL_TRACES,
                                    "%s has a temporal profile: its counters are kept, "
                                    "and its traces, which cannot be summed, are left out",
                                    input->path));
}

static int compare_ids(const void *a, const void *b) {
    const Bytes *left = a;
    const Bytes *right = b;
    int order = memcmp(left->data, right->data, MIN(left->size, right->size));
    return order ? order : ORDER(left->size, right->size);
}

static GString *all_binary_ids(const GArray *inputs) {
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Bytes));
    for (guint i = 0; i < inputs->len; i++) {
        Reader list = reader_of(info_of(INPUT(inputs, i))->binary_ids);
        for (Bytes id; binary_ids_next(&list, &id);)
            g_array_append_val(ids, id);
    }
    g_array_sort(ids, compare_ids);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < ids->len; i++) {
        Bytes id = g_array_index(ids, Bytes, i);
        if (i > 0 && bytes_equal(id, g_array_index(ids, Bytes, i - 1)))
            continue;
        write_u64(list, id.size);
        write_bytes(list, id);
        write_padding(list);
    }
    return list;
}

static void keep_name(Bytes name, void *names) {
    g_tree_insert(names, g_bytes_new(name.data, name.size), NULL);
}

static gboolean pack_name(gpointer name, gpointer unused G_GNUC_UNUSED, gpointer packed) {
    names_append(packed, bytes_of(name));
    return FALSE;
}

static int compare_names(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return g_bytes_compare(a, b);
}

/* Sorted, and each once. */
static GString *all_vtable_names(const GArray *inputs, GPtrArray *problems) {
    g_autoptr(GTree) names =
        g_tree_new_full(compare_names, NULL, (GDestroyNotify)g_bytes_unref, NULL);
    for (guint i = 0; i < inputs->len; i++)
        if (!names_each(info_of(INPUT(inputs, i))->vtable_names, keep_name, names, NULL))
            g_ptr_array_add(problems, problem_new(PROBLEM_INCONSISTENT_PROFILE,
                                                  "the vtable names of %s are damaged",
                                                  INPUT(inputs, i)->path));
    GString *packed = g_string_new(NULL);
    g_tree_foreach(names, pack_name, packed);
    return packed;
}

static void add_reach(const GArray *functions, Reach *reach) {
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = &g_array_index(functions, Function, i);
        functions_prefetch(functions, i, false);
        uint32_t reached = 0;
        for (uint32_t j = 0; j < function->counter_count; j++)
            reached += function->counters[j] > 0;
        reach->functions++;
        reach->functions_reached += reached > 0;
        reach->counters += function->counter_count;
        reach->counters_reached += reached;
    }
}

bool reduce_write(const ReduceInput *inputs, size_t count, const ReduceOptions *options, FILE *out,
                  GPtrArray *problems, GError **error) {
    if (!reduce_check_version(options->indexed_version, error))
        return false;
    g_autoptr(GArray) chosen = sound_inputs(inputs, count, problems);
    if (count > 0 && chosen->len == 0)
        return fail(error, ERROR_FAILED, "the function names of every module are damaged");
    keep_one_kind(chosen, options, problems);

    IndexedContent content = {
        .version = options->indexed_version ? options->indexed_version : newest_version(chosen),
    };
    for (guint i = 0; i < chosen->len; i++) {
        const ReduceInput *input = INPUT(chosen, i);
        report_misfits(input, content.version, problems);
        content.flags |= info_of(input)->flags & (PROFILE_KIND | PROFILE_CONTEXT_SENSITIVE);
    }
    g_autoptr(GString) vtable_names =
        options->keep_vtable_names ? all_vtable_names(chosen, problems) : g_string_new(NULL);
    g_autoptr(GString) binary_ids = all_binary_ids(chosen);
    g_autoptr(Joined) joined = join_functions((ReduceInput *)chosen->data, chosen->len, problems);
    if (options->reach)
        add_reach(joined->functions, options->reach);
    if (options->sparse)
        joined_drop_unrun(joined);
    joined_report_absurd(joined, problems);

    content.functions = joined->functions;
    content.binary_ids = bytes_written(binary_ids);
    content.vtable_names = bytes_written(vtable_names);
    return indexed_write(&content, out, error);
}
