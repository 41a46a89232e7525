/* Where a file's edits lie among the lines that the index knows. A patch may start from a later
 * text than the job had. The differences between those two texts are called drift here. Without a
 * bundle nothing is known of the job's text, and it is taken to be the patch's. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/diff/edit_scope.h"

typedef struct {
    const Edit *edit;    /* with the patch's line numbers; NULL for drift */
    uint32_t first_line; /* as in Edit, but with the index's line numbers */
    uint32_t line_count;
    EditScope scope;
    bool is_on_drift;      /* so the index knows only the lines that were there before */
    EditScope drift_scope; /* the widest of the drift that it is on */
} PlacedEdit;

typedef struct {
    const char *doubt; /* why no edit can be placed; or NULL */
    bool has_moved;    /* the two texts differ */
    GArray *edits;     /* of PlacedEdit */
    GArray *drift;     /* likewise */
    GArray *lines;     /* of the job's text, as from text_lines; NULL if they are not known */
    GBytes *text;
} PlacedEdits;

/* `local_path` is where the file would be in this checkout. `kept` is the bundle's file; it and the
 * bundle may be NULL. The result borrows from `file`. */
PlacedEdits edits_place(const ChangedFile *file, const char *local_path, const Bundle *bundle,
                        const BundleFile *kept);
void placed_edits_clear(PlacedEdits *placed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlacedEdits, placed_edits_clear)
