/* The coverage mapping of a binary: which source regions each counter stands for. It reads the
 * formats of LLVM 11 and later. llc has about 200,000 functions, so it decodes one at a time. */
#pragma once

#include "shared/binary/binary.h"

typedef enum {
    TERM_ZERO,
    TERM_COUNTER,    /* `index` is among the function's counters */
    TERM_DIFFERENCE, /* `index` is among its expressions: left - right */
    TERM_SUM,        /* left + right */
} TermKind;

typedef struct {
    TermKind kind;
    uint32_t index;
} Term;

typedef struct {
    Term left;
    Term right;
} Expression;

typedef enum {
    REGION_CODE,
    REGION_EXPANSION, /* the use of a macro or an #include, whose regions are in `expanded_file` */
    REGION_SKIPPED,   /* by the preprocessor, or a comment */
    REGION_GAP,       /* between statements: it counts for a line only if nothing else does */
    REGION_BRANCH,
    REGION_MCDC_DECISION,
    REGION_MCDC_BRANCH,
} RegionKind;

typedef struct {
    RegionKind kind;
    uint32_t file; /* among the function's files */
    uint32_t expanded_file;
    uint32_t first_line;
    uint32_t first_column;
    uint32_t last_line;
    uint32_t end_column; /* one past the last */
    Term count;          /* of a branch, when it was true */
    Term false_count;
    union {
        struct {
            uint32_t bitmap_place; /* of its test vectors, in the function's bitmap */
            uint32_t conditions;
        } decision;
        struct { /* The conditions of a decision are numbered from 1. */
            uint16_t number;
            uint16_t next[2]; /* when it is false and when true; 0 if that settles the decision */
        } condition;
    };
} Region;

/* A function is listed once for each source file that emitted it. The hash is 0 where it was
 * unused, and no profile has a record for that. */
typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    GPtrArray *files;    /* paths, borrowed from the mapping; one may come several times */
    GArray *expressions; /* of Expression; a damaged one may depend on itself */
    GArray *regions;     /* of Region, by file */
    Bytes body;          /* the encoding of the expressions and regions, which names no path */
} MappedFunction;

/* Room to decode one function after another into. */
MappedFunction mapped_function_new(void);
void mapped_function_clear(MappedFunction *function);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MappedFunction, mapped_function_clear)

/* Decodes a `body` that was kept apart from its mapping. Every path is NULL. False if damaged.
 * Unless `with_expressions`, those are passed over, and no term may be evaluated. */
bool mapped_function_decode(MappedFunction *function, uint32_t file_count, Bytes body,
                            bool with_expressions);

typedef struct CoverageMapping CoverageMapping;

/* Borrows the sections __llvm_covmap and __llvm_covfun. Errors are in PROFILE_ERROR. */
CoverageMapping *coverage_mapping_new(Bytes file_lists, Bytes functions, GError **error);

/* Borrows the binary. Fails if it has no mapping. */
CoverageMapping *coverage_mapping_of(Binary *binary, GError **error);

void coverage_mapping_free(CoverageMapping *mapping); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoverageMapping, coverage_mapping_free)

/* The function lasts only for the call. */
typedef void FunctionVisitor(const MappedFunction *function, void *context);

/* Fails at the first damaged function, having visited those before it. */
bool coverage_mapping_each(const CoverageMapping *mapping, FunctionVisitor *visit, void *context,
                           GError **error);

/* A function that has not been decoded yet, for those who decode on several threads. */
typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    const GPtrArray *unit_paths;
    Bytes encoded;
} MappingRecord;

GArray *coverage_mapping_records(const CoverageMapping *mapping, GError **error);
bool mapping_record_decode(const MappingRecord *record, MappedFunction *function); /* as above */

/* Whether it stands in for a function that the compiler left out as unused. */
bool mapping_record_is_stand_in(const MappingRecord *record);

/* Sets only the function's hashes, `files` and `body`. */
bool mapping_record_read_files(const MappingRecord *record, MappedFunction *function);

/* Whether one of the mapping's paths was compiled as a unit, and so was another path with the same
 * last component. Static functions of a/util.c and b/util.c are both named "util.c:NAME", and the
 * linker keeps the mapping of only the first. */
bool coverage_mapping_has_namesake_unit(const CoverageMapping *mapping, const char *path);
bool coverage_mapping_has_namesake_units(const CoverageMapping *mapping); /* for any path */

/* The file in which the function is defined, as llvm-cov sees it: the one that no expansion leads
 * to. Compilers list it first. NULL if there is none. */
const char *mapped_function_source(const MappedFunction *function);
