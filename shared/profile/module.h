/* One instrumented executable or shared object: its function records, names and binary ids,
 * without counts. llc has about 190,000 records and 47 MB of names. Immutable and reference
 * counted; any thread may use it. */
#pragma once

#include "shared/hash.h"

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
