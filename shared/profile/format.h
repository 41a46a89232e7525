/* What LLVM's raw and indexed profiles have in common. */
#pragma once

#include "shared/base/reader.h"
#include "shared/job/problem.h"
#include "shared/profile/versions.h"

/* The upper half of a version word. */
#define PROFILE_LOOP_ENTRIES (UINT64_C(1) << 55)
#define PROFILE_IR (UINT64_C(1) << 56)
#define PROFILE_CONTEXT_SENSITIVE (UINT64_C(1) << 57)
#define PROFILE_ENTRY_FIRST (UINT64_C(1) << 58)
#define PROFILE_DEBUG_CORRELATED (UINT64_C(1) << 59)
#define PROFILE_BYTE_COVERAGE (UINT64_C(1) << 60)
#define PROFILE_ENTRY_ONLY (UINT64_C(1) << 61)
#define PROFILE_MEMPROF (UINT64_C(1) << 62)
#define PROFILE_TEMPORAL (UINT64_C(1) << 63)
#define PROFILE_FLAGS (~(uint64_t)UINT32_MAX)
#define PROFILE_KNOWN_FLAGS (~(PROFILE_LOOP_ENTRIES - 1))

/* Profiles can be summed only if they agree in these flags. */
#define PROFILE_KIND                                                                               \
    (PROFILE_LOOP_ENTRIES | PROFILE_IR | PROFILE_ENTRY_FIRST | PROFILE_BYTE_COVERAGE |             \
     PROFILE_ENTRY_ONLY)

enum {
    /* Of counters, of bitmap bytes, of value sites and of records, in one module. */
    PROFILE_PLACE_LIMIT = 1 << 28,
    /* What one site can hold in a file. */
    SITE_VALUE_LIMIT = 255,
};

typedef enum {
    VALUE_CALL_TARGET,
    VALUE_MEMORY_SIZE,
    VALUE_VTABLE,
    VALUE_KINDS,
} ValueKind;

/* One function, and its places among its module's counters, bitmap bytes and value sites. */
typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    uint32_t first_counter; /* past the timestamp of a temporal profile */
    uint32_t counter_count;
    uint32_t first_bitmap_byte;
    uint32_t bitmap_size;
    uint32_t first_site;
    uint16_t site_counts[VALUE_KINDS];
} FunctionRecord;

static inline uint32_t record_site_count(const FunctionRecord *record) {
    return (uint32_t)record->site_counts[VALUE_CALL_TARGET] +
           record->site_counts[VALUE_MEMORY_SIZE] + record->site_counts[VALUE_VTABLE];
}

/* How many there are of each thing in one module. */
typedef struct {
    uint32_t records;
    uint32_t counters;
    uint32_t bitmap_bytes;
    uint32_t sites;
} ProfileShape;

/* Gives a record the places after all those of a shape, which grows by them. */
static inline void record_place_last(FunctionRecord *record, ProfileShape *shape) {
    record->first_counter = shape->counters;
    record->first_bitmap_byte = shape->bitmap_bytes;
    record->first_site = shape->sites;
    shape->counters += record->counter_count;
    shape->bitmap_bytes += record->bitmap_size;
    shape->sites += record_site_count(record);
}

/* The bytes of one counter in a raw profile. */
static inline size_t profile_counter_size(uint64_t flags) {
    return flags & PROFILE_BYTE_COVERAGE ? 1 : sizeof(uint64_t);
}

static inline uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b) {
    guint64 product;
    return g_uint64_checked_mul(&product, a, b) ? product : UINT64_MAX;
}

/* A hash as the key of a GHashTable with direct keys. */
G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));
static inline gpointer hash_key(uint64_t hash) {
    return GSIZE_TO_POINTER(hash); /* NOLINT(performance-no-int-to-ptr) */
}

/* Orders uint64_t values, for sorting and searching. */
int compare_u64(const void *a, const void *b);

/* What is wrong with a profile: the codes of PROFILE_ERROR. Messages are written to follow the
 * file's name and a colon. */
typedef enum {
    PROFILE_EMPTY,
    PROFILE_TRUNCATED,
    PROFILE_WRONG_MAGIC,
    PROFILE_UNKNOWN_VERSION,
    PROFILE_INCONSISTENT,
    PROFILE_UNSUPPORTED,
    PROFILE_UNRESOLVED, /* counters only, and no records for them */
} ProfileFault;

#define PROFILE_ERROR profile_error_quark()
GQuark profile_error_quark(void);

/* Sets error and returns false. */
bool profile_fail(GError **error, ProfileFault fault, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* An error of another domain gives PROBLEM_UNREADABLE_PROFILE. */
ProblemKind profile_error_kind(const GError *error);

/* Fails if a flag is newer than covfarm. */
bool profile_flags_check(uint64_t flags, GError **error);

/* Such as "front-end coverage" or "IR PGO, context-sensitive". */
char *profile_flags_text(uint64_t flags);

/* Takes the next id from a list of binary ids. Returns false at its end, or if `list` failed. */
bool binary_ids_next(Reader *list, Bytes *id);
bool binary_ids_check(Bytes list, GError **error);

/* A build id in hexadecimal. */
char *build_id_text(Bytes id);

/* The first id of a list in hexadecimal, or an empty string. */
char *binary_ids_first(Bytes list);
