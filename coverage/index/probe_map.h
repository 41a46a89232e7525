/* What the probes of one module stand for. A probe is a yes or no about one test: whether it ran a
 * function, or whether a region's count was not zero. The probe map is made beside the binary and
 * sent once, so that neither the coordinator nor the index needs that binary.
 *
 *     u32 version, the module's id, then ULEB128 numbers and NUL-ended paths:
 *     records, records * probes       a record's first probe tells whether it ran
 *     files, files * path
 *     (file, kind, first line, column, further lines, end column, probe + 1)...
 */
#pragma once

#include "shared/base/hash.h"

#define NO_PROBE UINT32_MAX

enum {
    PROBE_LIMIT = 1 << 28
};

/* Of several areas with one extent, llvm-cov heeds the first kind in this order. */
typedef enum {
    AREA_CODE,
    AREA_EXPANSION,
    AREA_SKIPPED,
    AREA_GAP,
    AREA_FUNCTION, /* the extent of a whole function */
} AreaKind;

typedef struct {
    uint32_t file;
    AreaKind kind;
    uint32_t first_line;
    uint32_t first_column;
    uint32_t last_line;
    uint32_t end_column;
    uint32_t probe; /* NO_PROBE if nothing can reach it */
} Area;

typedef struct {
    ContentHash module;
    uint32_t probes;
    GArray *first_probes; /* of uint32_t, one for each of the module's records */
    GPtrArray *files;
    GArray *areas; /* of Area */
} ProbeMap;

ProbeMap *probe_map_new(const ContentHash *module); /* an empty one */
void probe_map_free(ProbeMap *probe_map);           /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeMap, probe_map_free)

GBytes *probe_map_encode(const ProbeMap *probe_map);

/* Checks every file, line and probe. */
ProbeMap *probe_map_decode(Bytes encoding, GError **error);
