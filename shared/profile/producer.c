#include "shared/profile/producer.h"

#include "shared/profile/indexed_format.h"

typedef struct {
    unsigned major;
    unsigned raw_version;
    unsigned indexed_version;
} Release;

static const Release releases[] = {
    {14, 8, 7},   {15, 8, 8},   {16, 8, 9},   {17, 8, 10},  {18, 9, 11},
    {19, 10, 12}, {20, 10, 12}, {21, 10, 12}, {22, 10, 13},
};

unsigned llvm_raw_version(unsigned llvm_major) {
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
        if (releases[i].major == llvm_major)
            return releases[i].raw_version;
    return 0;
}

char *llvm_releases_writing(unsigned raw_version) {
    unsigned first = 0;
    unsigned last = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        if (releases[i].raw_version == raw_version) {
            last = releases[i].major;
            first = first ? first : last;
        }
    }
    return first == last ? g_strdup_printf("%u", first) : g_strdup_printf("%u to %u", first, last);
}

unsigned llvm_major_reading(unsigned indexed_version) {
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(releases) && releases[i].indexed_version < indexed_version)
        i++;
    return releases[i].major;
}

/* clang gives a large function an MD5 for its hash, and since 22 cuts that to 60 bits. Before,
 * fifteen in sixteen were longer, so many long hashes without a longer one tell 22. */
static bool has_short_hashes(const Module *module) {
    enum {
        ENOUGH = 16
    };
    const ModuleInfo *info = module_info(module);
    if (info->flags & PROFILE_IR)
        return false;
    size_t long_hashes = 0;
    for (uint32_t i = 0; i < info->shape.records; i++) {
        uint64_t hash = module_record(module, i).function_hash;
        if (hash >> 60)
            return false;
        long_hashes += (hash >> 59) != 0;
    }
    return long_hashes >= ENOUGH;
}

unsigned module_indexed_version(const Module *module, unsigned llvm_major) {
    const ModuleInfo *info = module_info(module);
    if (info->indexed_version)
        return CLAMP(info->indexed_version, INDEXED_OLDEST, INDEXED_NEWEST);
    unsigned version = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
        if (releases[i].raw_version == info->raw_version &&
            (version == 0 || releases[i].major <= llvm_major))
            version = releases[i].indexed_version;
    if (version == INDEXED_WITH_VTABLES && llvm_raw_version(llvm_major) != info->raw_version &&
        has_short_hashes(module))
        return INDEXED_WITH_SHORT_HASHES;
    return MAX(version, INDEXED_OLDEST);
}
