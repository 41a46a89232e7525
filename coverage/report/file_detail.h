/* What lies behind one file's figures: its text and its lines, from the job's bundle. All but
 * figures_attach and figures_exclude may be called from any thread. */
#pragma once

#include "coverage/report/figures.h"

/* Ties figures to the bundle whose files they have. They borrow it. */
void figures_attach(Figures *figures, const Bundle *bundle, bool has_local_sources);

/* The text that the job was built from: the bundle's, or the file on this machine if the bundle was
 * made from it or has its hash. If there is none, `text` is NULL and that is no error. */
bool file_text(const Figures *figures, const FileFigures *file, GBytes **text, GError **error);

/* Without what figures_exclude took out. It may have more detail than was asked for. */
SourceCoverage *file_coverage(const Figures *figures, const FileFigures *file, SourceDetail detail,
                              GError **error);

/* Takes the exclusions, which it borrows, out of each file's shares, and adds notes that say so. */
bool figures_exclude(Figures *figures, const Exclusions *exclusions, GError **error);

/* Calls `visit` for each FileFigures of a list, on every CPU. Passes on the first error. */
typedef bool FileVisitor(FileFigures *file, size_t number, void *context, GError **error);
bool files_visit(const GPtrArray *files, FileVisitor *visit, void *context, GError **error);
