#include "shared/profile/producer.h"

#include "shared/profile/indexed_format.h"

unsigned llvm_raw_version(unsigned llvm_major) {
    for (size_t i = 0; i < LLVM_RELEASES; i++)
        if (llvm_releases[i].major == llvm_major)
            return llvm_releases[i].raw_version;
    return 0;
}

unsigned llvm_of_rust(unsigned minor) {
    unsigned major = 0;
    for (size_t i = 0; i < LLVM_RELEASES && llvm_releases[i].first_rust <= minor; i++)
        major = llvm_releases[i].major;
    return major;
}

char *llvm_releases_writing(unsigned raw_version) {
    unsigned first = 0;
    unsigned last = 0;
    for (size_t i = 0; i < LLVM_RELEASES; i++) {
        if (llvm_releases[i].raw_version == raw_version) {
            last = llvm_releases[i].major;
            first = first ? first : last;
        }
    }
    return first == last ? g_strdup_printf("%u", first) : g_strdup_printf("%u to %u", first, last);
}

unsigned llvm_major_reading(unsigned indexed_version) {
    size_t i = 0;
    while (i + 1 < LLVM_RELEASES && llvm_releases[i].indexed_version < indexed_version)
        i++;
    return llvm_releases[i].major;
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
    for (size_t i = 0; i < LLVM_RELEASES; i++)
        if (llvm_releases[i].raw_version == info->raw_version &&
            (version == 0 || llvm_releases[i].major <= llvm_major))
            version = llvm_releases[i].indexed_version;
    if (version == INDEXED_WITH_VTABLES && llvm_raw_version(llvm_major) != info->raw_version &&
        has_short_hashes(module))
        return INDEXED_WITH_SHORT_HASHES;
    return MAX(version, INDEXED_OLDEST);
}
