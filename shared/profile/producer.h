/* Which release of LLVM writes which versions of the formats. */
#pragma once

#include "shared/profile/module.h"

enum {
    LLVM_NEWEST_KNOWN = 22
};

/* The raw version of that release's runtime, or 0 if it is not known. */
unsigned llvm_raw_version(unsigned llvm_major);

/* Such as "14 to 17", for a raw version that covfarm reads. */
char *llvm_releases_writing(unsigned raw_version);

/* The oldest release whose tools read that indexed version. */
unsigned llvm_major_reading(unsigned indexed_version);

/* The indexed version that the llvm-profdata of a module's compiler writes. If `llvm_major` is 0,
 * it is the oldest one that the module's content allows. */
unsigned module_indexed_version(const Module *module, unsigned llvm_major);
