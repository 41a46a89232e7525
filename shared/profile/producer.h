/* Which release of LLVM writes which versions of the formats, as versions.h lists them. */
#pragma once

#include "shared/profile/module.h"

/* The raw version of that release's runtime, or 0 if it is not known. */
unsigned llvm_raw_version(unsigned llvm_major);

/* The LLVM that Rust 1.`minor` is released with, or 0 if that is too old. */
unsigned llvm_of_rust(unsigned minor);

/* Such as "14 to 17", for a raw version that covfarm reads. */
char *llvm_releases_writing(unsigned raw_version);

/* The oldest release whose tools read that indexed version. */
unsigned llvm_major_reading(unsigned indexed_version);

/* The indexed version that the llvm-profdata of a module's compiler writes. If `llvm_major` is 0,
 * it is the oldest one that the module's content allows. */
unsigned module_indexed_version(const Module *module, unsigned llvm_major);
