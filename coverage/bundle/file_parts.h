/* What each module has of one source file, decoded and kept. bundle_coverage gives only the joined
 * result, and a page also shows single instances and the insides of macros. */
#pragma once

#include "coverage/bundle/bundle.h"

typedef struct {
    GArray *parts; /* of SourcePart. Modules with the same mapping share one, as in a report */
    GPtrArray *mappings;
    GPtrArray *counters;
    GArray *by_name; /* made at the first need */
} FileParts;

void file_parts_clear(FileParts *file); /* accepts one that is all zero */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileParts, file_parts_clear)

/* False if the bundle is damaged. */
bool file_parts_read(FileParts *file, const Bundle *bundle, const BundleFile *stored);

/* The coverage of only the functions with this name. It borrows from the parts. */
SourceCoverage *file_parts_cover_one(FileParts *file, uint64_t name_hash, SourceDetail detail);
