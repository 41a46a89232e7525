#include "worker/reuse/carrier.h"

#include "worker/reuse/moves.h"
#include "worker/reuse/packing.h"

/* An earlier build of a module, compared with the present one. */
typedef struct {
    Moves *moves; /* NULL if what every process runs has changed */
} Comparison;

struct Carrier {
    EarlierJob *earlier;
    PresentBuilds *builds;
    GMutex lock;
    GHashTable *comparisons; /* by "<earlier layout> <path>" */
};

static void comparison_free(void *comparison) {
    moves_free(((Comparison *)comparison)->moves);
    g_free(comparison);
}

Carrier *carrier_new(EarlierJob *earlier, PresentBuilds *builds) {
    Carrier *carrier = g_new(Carrier, 1);
    *carrier = (Carrier){
        .earlier = earlier,
        .builds = builds,
        .comparisons = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, comparison_free)};
    g_mutex_init(&carrier->lock);
    return carrier;
}

void carrier_free(Carrier *carrier) {
    if (!carrier)
        return;
    g_hash_table_unref(carrier->comparisons);
    g_mutex_clear(&carrier->lock);
    g_free(carrier);
}

/* NULL if the earlier layout cannot be had. */
static const Comparison *compare(Carrier *carrier, const ContentHash *layout,
                                 const PresentBuild *build, int cancel) {
    g_autofree char *key =
        g_strconcat(content_hash_text(layout).text, " ", build->known->path, NULL);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&carrier->lock);
    Comparison *comparison = g_hash_table_lookup(carrier->comparisons, key);
    if (comparison)
        return comparison;
    g_autoptr(GBytes) block = earlier_job_block(carrier->earlier, layout, cancel);
    g_autoptr(GBytes) encoding = block ? packing_unpack(bytes_of(block), (Bytes){0}) : NULL;
    g_autoptr(Layout) earlier = encoding ? layout_decode(bytes_of(encoding)) : NULL;
    if (!earlier)
        return NULL;
    comparison = g_new0(Comparison, 1);
    if (earlier->common == build->layout->common)
        comparison->moves = moves_new(earlier, build->layout);
    g_hash_table_insert(carrier->comparisons, g_steal_pointer(&key), comparison);
    return comparison;
}

static char *explain(const PresentBuild *build, Change change) {
    if (change.kind == CHANGE_MALFORMED)
        return g_strdup(WHY_DAMAGED);
    if (change.kind == CHANGE_REMOVED)
        return g_strdup_printf("a function is gone from %s", build->known->path);
    g_autofree char *name = present_build_function_name(build, change.function);
    return g_strdup_printf(change.kind == CHANGE_CODE ? "the code of %s changed"
                                                      : "a table or constant of %s changed",
                           name);
}

static char *explain_common(const PresentBuild *build) {
    const char *path = build->known->path;
    return build->lack ? g_strdup_printf("%s changed, and %s", path, build->lack)
                       : g_strdup_printf("what every process of %s runs changed", path);
}

static char *move_counts(const Moves *moves, const PresentBuild *build,
                         ProtobufCBinaryData *counts) {
    Change change;
    GBytes *moved = moves_apply(moves, BYTES_OF_FIELD(*counts), &change);
    if (!moved)
        return explain(build, change);
    g_free(counts->data);
    counts->data = g_bytes_unref_to_data(moved, &counts->len);
    return NULL;
}

static char *move_module(Carrier *carrier, const PresentBuild *build, const ContentHash *layout,
                         ReusableModule *module, int cancel) {
    const Comparison *comparison = compare(carrier, layout, build, cancel);
    if (!comparison)
        return g_strdup(WHY_DAMAGED);
    if (!comparison->moves)
        return explain_common(build);
    memcpy(module->layout.data, &build->layout_block, sizeof build->layout_block);
    char *why_run = move_counts(comparison->moves, build, &module->counts);
    for (size_t i = 0; i < module->n_late_counts && !why_run; i++)
        why_run = move_counts(comparison->moves, build, &module->late_counts[i]);
    return why_run;
}

static char *fit_to(Carrier *carrier, const PresentBuild *build, ReusableModule *module, int cancel,
                    bool *has_moved) {
    if (build->obstacle)
        return g_strdup(build->obstacle);
    if (build->raw_version != module->raw_version)
        return g_strdup_printf("%s writes another kind of profile", module->path);
    ContentHash layout;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(module->layout), &layout))
        return g_strdup(WHY_DAMAGED);
    if (content_hash_equal(&layout, &build->layout_block))
        return counts_check(build->known->counted, BYTES_OF_FIELD(module->counts), NULL)
                   ? NULL
                   : g_strdup(WHY_DAMAGED);
    *has_moved = true;
    return move_module(carrier, build, &layout, module, cancel);
}

const PresentBuild *carrier_carry(Carrier *carrier, ReusableModule *module, int cancel,
                                  bool *has_moved, char **why_run) {
    const PresentBuild *build =
        present_build_at(carrier->builds, module->path, module->raw_version);
    *why_run = fit_to(carrier, build, module, cancel, has_moved);
    return *why_run ? NULL : build;
}

void carrier_read_ahead(Carrier *carrier, const ReusableModule *module, int cancel) {
    const PresentBuild *build =
        present_build_at(carrier->builds, module->path, module->raw_version);
    ContentHash layout;
    if (!build->obstacle && content_hash_from_bytes(BYTES_OF_FIELD(module->layout), &layout) &&
        !content_hash_equal(&layout, &build->layout_block))
        compare(carrier, &layout, build, cancel);
}
