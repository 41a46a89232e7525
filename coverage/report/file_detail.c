#include "coverage/report/file_detail.h"

#include "coverage/engine/parallel.h"
#include "coverage/report/notes.h"
#include "shared/os/files.h"

void figures_attach(Figures *figures, const Bundle *bundle, bool has_local_sources) {
    figures->bundle = bundle;
    figures->has_local_sources = has_local_sources;
    g_autoptr(GPtrArray) files = figures_list(figures);
    for (guint i = 0; i < files->len; i++) {
        FileFigures *file = files->pdata[i];
        file->stored = bundle_find_file(bundle, file->path);
    }
}

bool file_text(const Figures *figures, const FileFigures *file, GBytes **text, GError **error) {
    const BundleFile *stored = file->stored;
    if (bundle_has_text(figures->bundle, stored))
        return (*text = bundle_text(figures->bundle, stored, error));
    *text = NULL;
    if ((!figures->has_local_sources && hash_is_none(&stored->text)) ||
        !g_file_test(stored->path, G_FILE_TEST_IS_REGULAR))
        return true;
    *text = map_file(stored->path, NULL);
    if (*text && !hash_is_none(&stored->text)) {
        ContentHash hash = content_hash(bytes_of(*text));
        if (!content_hash_equal(&hash, &stored->text))
            g_clear_pointer(text, g_bytes_unref);
    }
    return true;
}

SourceCoverage *file_coverage(const Figures *figures, const FileFigures *file, SourceDetail detail,
                              GError **error) {
    g_autoptr(GBytes) text = NULL;
    if (file->has_exclusions && !file_text(figures, file, &text, error))
        return NULL;
    SourceCoverage *coverage =
        bundle_coverage(figures->bundle, file->stored, text ? SOURCE_EVERYTHING : detail, error);
    if (coverage && text)
        exclusions_apply(figures->exclusions, bytes_of(text), coverage);
    return coverage;
}

/* ---- On every CPU ---- */

typedef struct {
    const GPtrArray *files;
    FileVisitor *visit;
    void *context;
    GError **errors;
} Visiting;

static void visit_file(size_t number, void *context) {
    const Visiting *visiting = context;
    visiting->visit(visiting->files->pdata[number], number, visiting->context,
                    &visiting->errors[number]);
}

bool files_visit(const GPtrArray *files, FileVisitor *visit, void *context, GError **error) {
    g_autofree GError **errors = g_new0(GError *, files->len);
    parallel_for(files->len, visit_file, &(Visiting){files, visit, context, errors});
    return propagate_first_error(errors, files->len, error);
}

/* ---- Exclusions ---- */

typedef struct {
    bool lacks_text;
    uint32_t open_marker;
} Obstacle;

typedef struct {
    const Figures *figures;
    Obstacle *obstacles; /* one for each file */
} Excluding;

static bool exclude_from_file(FileFigures *file, size_t number, void *context, GError **error) {
    const Figures *figures = ((Excluding *)context)->figures;
    Obstacle *obstacle = &((Excluding *)context)->obstacles[number];
    g_autoptr(GBytes) text = NULL;
    if (!file_text(figures, file, &text, error))
        return false;
    obstacle->lacks_text = !text;
    if (!text || !exclusions_may_apply(figures->exclusions, bytes_of(text)))
        return true;
    g_autoptr(SourceCoverage) coverage =
        bundle_coverage(figures->bundle, file->stored, SOURCE_EVERYTHING, error);
    if (!coverage)
        return false;
    obstacle->open_marker = exclusions_apply(figures->exclusions, bytes_of(text), coverage);
    file->shares = coverage->totals;
    file->has_exclusions = true;
    return true;
}

bool figures_exclude(Figures *figures, const Exclusions *exclusions, GError **error) {
    figures->exclusions = exclusions;
    Share before = figures_total(figures).of[MEASURE_LINES];
    g_autoptr(GPtrArray) files = figures_list(figures);
    g_autofree Obstacle *obstacles = g_new0(Obstacle, files->len);
    if (!files_visit(files, exclude_from_file, &(Excluding){figures, obstacles}, error))
        return false;
    Share after = figures_total(figures).of[MEASURE_LINES];
    notes_add(figures->notes, NULL,
              "Markers and macros leave out %" G_GUINT64_FORMAT
              " line%s, of which %" G_GUINT64_FORMAT " ran",
              before.count - after.count, before.count - after.count == 1 ? "" : "s",
              before.covered - after.covered);
    g_autoptr(GPtrArray) absent = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < files->len; i++) {
        char *path = ((FileFigures *)files->pdata[i])->path;
        if (obstacles[i].lacks_text)
            g_ptr_array_add(absent, path);
        if (obstacles[i].open_marker)
            g_ptr_array_add(open, g_strdup_printf("%s:%u", path, obstacles[i].open_marker));
    }
    notes_add(figures->notes, absent, "Nothing is left out of sources whose text is not known");
    notes_add(figures->notes, open, "A START marker without a STOP is ignored");
    return true;
}
