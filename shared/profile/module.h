/* One instrumented executable or shared object: its function records, names and binary ids,
 * without counts. llc has about 190,000 records and 47 MB of names. Immutable and reference
 * counted; any thread may use it. */
#pragma once

#include "shared/base/hash.h"
#include "shared/profile/distinct_names.h"
#include "shared/profile/raw_profile.h"

#include <stdio.h>

typedef struct Module Module;

Module *module_ref(Module *module);
void module_unref(Module *module); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_unref)

/* The hash of the encoding. It depends on content alone, never on a path or a load address. */
const ContentHash *module_id(const Module *module);

/* The versioned form in which a module travels and is stored. Borrowed from the module. */
GBytes *module_encoding(const Module *module);

/* Checks the bytes and keeps a reference to them. It neither copies nor unpacks the names. */
Module *module_decode(GBytes *encoding, GError **error);

/* Does ahead of time the slow part of writing a profile, such as unpacking the names. Optional. */
void module_prepare(Module *module);

/* Copies what it needs from a view, which may be that of a template. A correlated profile fails
 * with PROFILE_UNRESOLVED: its module comes from binary_correlated_module. */
Module *module_from_raw(const RawProfile *raw, GError **error);

/* Writes the encoding of that module without holding it in memory. The view is not correlated. The
 * caller checks `out` for write errors, and module_decode checks the content. */
void module_write_from_raw(const RawProfile *raw, FILE *out);

/* Whether the view is of this module, without hashing or copying. Other modules are nearly always
 * told apart by their headers; a match compares all records and names. A correlated profile
 * matches by its build id and its layout, and never if it has no build id. */
bool module_matches(const Module *module, const RawProfile *raw);
bool module_matches_but_for_records(const Module *module, const RawProfile *raw);

/* A module with the same places for counters, bitmaps and sites, so that it takes the same counts
 * and raw views, but with only the functions whose name hashes are in the sorted array of uint64_t.
 * It may have none. It unpacks the names, and fails if they are damaged. */
Module *module_restrict(Module *module, const GArray *name_hashes, GError **error);

typedef struct {
    unsigned raw_version;     /* 0 if it was read from an indexed profile */
    unsigned indexed_version; /* 0 unless it was */
    uint64_t flags;           /* PROFILE_IR... */
    ProfileShape shape;
    Bytes binary_ids;
    Bytes names; /* packed */
    Bytes vtable_names;
} ModuleInfo;

/* Copies what `info` points to, and its number of records. Fails if one lies outside the shape. */
Module *module_new(const ModuleInfo *info, const FunctionRecord *records, GError **error);
void module_write(const ModuleInfo *info, const FunctionRecord *records, FILE *out);

const ModuleInfo *module_info(const Module *module);
FunctionRecord module_record(const Module *module, uint32_t index);
void module_prefetch_record(const Module *module, uint32_t index); /* for a walk out of order */

/* One bit for each counter and then each bitmap byte and each site, set if a record uses it. */
const uint8_t *module_used_places(Module *module);

/* The name of each record, borrowed from the module. The first call unpacks them, and other
 * threads wait for it. Fails if the names are damaged. */
const Bytes *module_names(Module *module, GError **error);

/* Visits those, and the names of the functions that the compiler left out as unused. These names
 * last as long as the module, and a NUL follows each. */
bool module_each_name(Module *module, HashedNameVisitor *visit, void *context, GError **error);
