#include "worker/inputs/file_states.h"

#include "shared/os/descriptor.h"
#include "worker/inputs/loader_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A program may stat a file for its time, as Python does before it trusts a .pyc. Times differ
     * between checkouts, so the content stands for them, up to this size. */
    SMALL_FILE = 1 << 20,
    BLOCK_SIZE = 256 << 10,
};

/* A file that changes twice within one tick of its file system's clock keeps its stamp. */
#define FINE_TICK_NS INT64_C(50000000)
#define COARSE_TICK_NS INT64_C(2000000000)

/* No program can set the time of the last change. */
typedef struct {
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
} Stamp;

typedef struct {
    GMutex lock; /* held while the file is read, so that only one thread reads it */
    bool is_known;
    Stamp stamp;
    uint64_t hash;
} Memory;

struct FileStates {
    const Settings *settings;
    LoaderCache *loader_cache;
    GMutex lock;
    GHashTable *memories; /* by path */
};

static void memory_free(void *data) {
    Memory *memory = data;
    g_mutex_clear(&memory->lock);
    g_free(memory);
}

FileStates *file_states_new(const Settings *settings) {
    FileStates *states = g_new0(FileStates, 1);
    states->settings = settings;
    states->loader_cache = loader_cache_read(LOADER_CACHE_FILE);
    states->memories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, memory_free);
    g_mutex_init(&states->lock);
    return states;
}

void file_states_free(FileStates *states) {
    loader_cache_free(states->loader_cache);
    g_hash_table_unref(states->memories);
    g_mutex_clear(&states->lock);
    g_free(states);
}

static uint64_t mix(uint64_t digest, uint64_t number) {
    return XXH64(&number, sizeof number, digest);
}

static uint64_t mix_text(uint64_t digest, const char *text) {
    return text ? XXH64(text, strlen(text), digest) : mix(digest, (uint64_t)errno);
}

/* ---- Reading ---- */

/* What cannot be read gets a hash that nothing will match, unless a test could not read it either.
 */
static uint64_t hash_of_failure(bool *is_lasting) {
    *is_lasting = errno == EACCES;
    return *is_lasting ? EACCES : (uint64_t)g_random_int() << 32 | g_random_int();
}

/* It is read, not mapped: something could cut the file short under a mapping. */
static uint64_t hash_content(const char *path, uint64_t size, bool *is_lasting) {
    g_auto(Descriptor) file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return hash_of_failure(is_lasting);
    g_autofree uint8_t *block = g_malloc(MIN(size, BLOCK_SIZE));
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    while (size > 0) {
        ssize_t got = read(file, block, MIN(size, BLOCK_SIZE));
        if (got < 0)
            return hash_of_failure(is_lasting);
        if (got == 0)
            break;
        XXH3_64bits_update(&hash, block, (size_t)got);
        size -= (uint64_t)got;
    }
    return XXH3_64bits_digest(&hash);
}

/* A sum, because the order of the entries differs between copies of one folder. */
static uint64_t hash_listing(const char *path, bool has_logs, bool *is_lasting) {
    DIR *folder = opendir(path);
    if (!folder)
        return hash_of_failure(is_lasting);
    uint64_t sum = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (has_logs || !is_automake_log(entry->d_name))
            sum += mix_text(entry->d_type, entry->d_name);
    closedir(folder);
    return sum;
}

/* ---- Remembering ---- */

static Stamp stamp_of(const struct statx *file) {
    return (Stamp){file_device(file), file->stx_ino, file->stx_size, timestamp_ns(file->stx_mtime),
                   timestamp_ns(file->stx_ctime)};
}

static bool has_stamp(const struct statx *file, const Stamp *stamp) {
    Stamp own = stamp_of(file);
    return memcmp(&own, stamp, sizeof own) == 0;
}

/* By this machine's clock. */
static int64_t changed_ns(const FileStates *states, const struct statx *file) {
    return timestamp_ns(file->stx_ctime) - file_clock_ahead_ns(states->settings, file);
}

static int64_t tick_ns(const struct statx *file) {
    return file->stx_ctime.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS;
}

static bool is_new(const FileStates *states, const struct statx *file) {
    int64_t rounding = file->stx_ctime.tv_nsec ? 0 : COARSE_TICK_NS;
    return changed_ns(states, file) + rounding > states->settings->began_ns;
}

static Sighting sight(const char *path, int flags) {
    Sighting sighting = {0};
    sighting.exists = statx(AT_FDCWD, path, flags, STATX_BASIC_STATS, &sighting.status) == 0;
    return sighting;
}

static Memory *memory_of(FileStates *states, const char *path) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&states->lock);
    Memory *memory = g_hash_table_lookup(states->memories, path);
    if (!memory) {
        memory = g_new0(Memory, 1);
        g_mutex_init(&memory->lock);
        g_hash_table_insert(states->memories, g_strdup(path), memory);
    }
    return memory;
}

/* Adds the content of a file, or the listing of a folder. */
static void add_inside(FileStates *states, const char *path, FileState *state) {
    const struct statx *file = &state->target.status;
    Memory *memory = memory_of(states, path);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&memory->lock);
    if (!memory->is_known || !has_stamp(file, &memory->stamp)) {
        bool is_lasting = changed_ns(states, file) + tick_ns(file) < g_get_real_time() * 1000;
        bool is_readable = true;
        memory->stamp = stamp_of(file);
        memory->hash = S_ISDIR(file->stx_mode) ? hash_listing(path, true, &is_readable)
                                               : hash_content(path, file->stx_size, &is_readable);
        Sighting afterwards = sight(path, 0);
        bool held_still = afterwards.exists && has_stamp(&afterwards.status, &memory->stamp);
        memory->is_known = is_lasting && is_readable && held_still;
        state->is_new |= !held_still;
    }
    state->digest = mix(state->digest, memory->hash);
}

/* ---- The aspects ---- */

/* Returns whether there is a file to say more about. */
static bool add_sighting(FileState *state, const Sighting *sighting, uint16_t mode_bits) {
    bool is_missing = !sighting->exists && (errno == ENOENT || errno == ENOTDIR);
    uint64_t cause = is_missing ? ENOENT : (uint64_t)errno;
    state->is_missing &= is_missing;
    state->digest =
        mix(state->digest, sighting->exists ? sighting->status.stx_mode & mode_bits : cause << 16);
    return sighting->exists;
}

static void add_link(const FileStates *states, const char *path, FileState *state) {
    state->link = sight(path, AT_SYMLINK_NOFOLLOW);
    if (!add_sighting(state, &state->link, S_IFMT) || !S_ISLNK(state->link.status.stx_mode))
        return;
    g_autofree char *target = g_file_read_link(path, NULL);
    state->digest = mix_text(state->digest, target);
    state->is_new |= is_new(states, &state->link.status);
}

static void add_target(FileStates *states, const char *path, Aspects aspects, FileState *state) {
    state->target = sight(path, 0);
    if (!add_sighting(state, &state->target, UINT16_MAX))
        return;
    const struct statx *file = &state->target.status;
    if (aspects & ASPECT_PLACE) {
        char place[PATH_MAX];
        state->digest = mix_text(state->digest, realpath(path, place));
    }
    bool has_size = S_ISREG(file->stx_mode) && aspects & (ASPECT_SIZE | ASPECT_CONTENT);
    bool has_listing = S_ISDIR(file->stx_mode) && aspects & ASPECT_LISTING;
    if (has_listing && aspects & ASPECT_NO_LOGS) {
        bool is_lasting;
        state->digest = mix(state->digest, hash_listing(path, false, &is_lasting));
        return;
    }
    if (has_size)
        state->digest = mix(state->digest, file->stx_size);
    if (has_listing || (has_size && (aspects & ASPECT_CONTENT || file->stx_size <= SMALL_FILE)))
        add_inside(states, path, state);
    state->is_new |= (has_size || has_listing) && is_new(states, file);
}

FileState file_states_look(FileStates *states, const char *path, Aspects aspects) {
    FileState state = {.is_missing = true};
    if (aspects & ASPECT_LIBRARY) {
        state.is_missing = !loader_cache_look_up(states->loader_cache, path, &state.digest);
    } else {
        if (aspects & ASPECT_LINK)
            add_link(states, path, &state);
        if (aspects & ~ASPECT_LINK)
            add_target(states, path, aspects, &state);
    }
    if (state.is_missing)
        state.digest = 0;
    return state;
}
