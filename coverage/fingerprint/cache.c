#include "coverage/fingerprint/cache.h"

#include "coverage/fingerprint/mix.h"
#include "coverage/fingerprint/table.h"
#include "shared/base/clock.h"

static uint64_t key_of(const struct stat *file) {
    uint64_t times =
        mix((uint64_t)timespec_ns(file->st_mtim), (uint64_t)timespec_ns(file->st_ctim));
    return mix3(mix(file->st_dev, file->st_ino), (uint64_t)file->st_size, times);
}

bool is_same_file_state(const struct stat *a, const struct stat *b) {
    return key_of(a) == key_of(b);
}

static CacheFolder cache_in(const char *folder) {
    return (CacheFolder){folder, ".fingerprints", FINGERPRINT_VERSION};
}

GBytes *cache_find(const char *folder, const struct stat *file) {
    return cache_folder_find(cache_in(folder), key_of(file));
}

void cache_add(const char *folder, const struct stat *file, int64_t read_at, Bytes table) {
    int64_t age_ms = (read_at / 1000) - (timespec_ns(file->st_ctim) / 1000000);
    if (age_ms >=
        (file->st_ctim.tv_nsec ? CACHE_LEAST_AGE_MS : CACHE_LEAST_AGE_IN_WHOLE_SECONDS_MS))
        cache_folder_add(cache_in(folder), key_of(file), table);
}
