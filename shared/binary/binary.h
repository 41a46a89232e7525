/* What an ELF executable, shared object or debug file says about its instrumentation. Opening one
 * maps it and reads little. A Binary belongs to one thread at a time. */
#pragma once

#include "shared/profile/format.h"

typedef struct Binary Binary;

bool binary_has_magic(Bytes file);

/* Fails for a file that is not little-endian ELF. */
Binary *binary_open(const char *path, GError **error);
void binary_free(Binary *binary); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

typedef enum {
    CORRELATION_NONE,       /* its profiles carry their own records and names */
    CORRELATION_BINARY,     /* they are in sections that are not loaded */
    CORRELATION_DEBUG_INFO, /* they are in DWARF, here or in a debug file */
} Correlation;

typedef struct {
    const char *path;
    const char *build_id; /* hexadecimal; empty if it has none */
    unsigned pointer_size;
    bool is_linked;       /* not an object file */
    bool is_static;       /* it neither names a dynamic loader nor needs a library */
    bool is_instrumented; /* it has counters */
    bool has_coverage_mapping;
    Correlation correlation;
} BinaryFacts;

const BinaryFacts *binary_facts(const Binary *binary);

/* What tells one build of a program from another, in hexadecimal: its build id or, if it has none,
 * the hash of the whole file. */
char *binary_build(Binary *binary);

/* The major version of the LLVM that instrumented it, by clang or by rustc; 0 if nothing tells.
 * Without a .comment section it is the nearest of 14, 19 and 22, by the runtime's messages.
 * Pass the version of a raw profile that it wrote, or 0: it settles which compiler counts when
 * several built parts of the file. */
unsigned binary_llvm_major(Binary *binary, unsigned raw_version);

/* The version of the raw profiles that it writes, or 0 if nothing tells. `flags` may be NULL; a
 * stripped file gives none. */
unsigned binary_raw_version(Binary *binary, uint64_t *flags);

/* The profile name that was compiled in, such as "default_%m.profraw"; NULL if there is none, or
 * if the file is stripped of it. */
char *binary_profile_name(Binary *binary);

typedef struct {
    uint64_t address;
    uint64_t size; /* 0 if the section is absent */
    Bytes bytes;   /* borrowed; none if only its size is known, as in a debug file */
} BinarySection;

BinarySection binary_section(Binary *binary, const char *name);

/* The bytes of a data symbol, borrowed; none if it is absent or was stripped. */
Bytes binary_symbol(Binary *binary, const char *name);

/* Gives back the memory of the parts that have been read. Borrowed bytes stay valid, and are read
 * from the file again if they are used. */
void binary_release_pages(Binary *binary);

/* For libdw. */
struct Elf *binary_elf(Binary *binary);
