#include "worker/inputs/uses.h"

#include "shared/os/paths.h"

struct Uses {
    const GPtrArray *own_places;
    const Definition *definition;
    GHashTable *by_path;
    bool has_writes;
};

static void use_free(void *data) {
    Use *use = data;
    g_free((char *)use->path);
    g_ptr_array_unref(use->looks);
    g_free(use);
}

Uses *uses_new(const GPtrArray *own_places, const Definition *definition) {
    Uses *uses = g_new(Uses, 1);
    *uses = (Uses){.own_places = own_places,
                   .definition = definition,
                   .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, use_free)};
    return uses;
}

void uses_free(Uses *uses) {
    g_hash_table_unref(uses->by_path);
    g_free(uses);
}

bool is_kernel_path(const char *path) {
    return path_is_within(path, "/proc") || path_is_within(path, "/sys") ||
           (path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm"));
}

/* Such a folder is there whenever a test runs, and may have another name next time. */
static bool is_provided(const Uses *uses, const char *path) {
    for (guint i = 0; i < uses->own_places->len; i++)
        if (path_is_within(uses->own_places->pdata[i], path))
            return true;
    return uses->definition->made_folder && path_is_within(uses->definition->made_folder, path);
}

static bool is_written(const Uses *uses, const char *path) {
    if (!uses->has_writes)
        return false;
    g_autofree char *start = g_strdup(path);
    for (char *end = start + strlen(start); end && end > start; end = strrchr(start, '/')) {
        *end = '\0';
        const Use *use = g_hash_table_lookup(uses->by_path, start);
        if (use && use->write)
            return true;
    }
    return false;
}

static bool is_own(const Uses *uses, const char *path) {
    return path_is_within_any(path, uses->own_places) || is_written(uses, path);
}

/* The kernel's name for an open file that has no path, such as one from memfd_create. */
static bool is_nameless(const char *path) {
    return g_str_has_suffix(path, " (deleted)");
}

/* A path with ".." may start in a place of the test's own and leave it, or the reverse. Otherwise
 * it stays as it is spelled, because a link may come before the "..". */
static Use *find_use(Uses *uses, const char *spelled, Aspects aspects) {
    g_autofree char *plain = strstr(spelled, "/..") ? g_canonicalize_filename(spelled, "/") : NULL;
    const char *path = plain && (is_own(uses, spelled) || is_own(uses, plain)) ? plain : spelled;
    if (!(aspects & ASPECT_LIBRARY) &&
        (*path != '/' || is_own(uses, path) || is_kernel_path(path) || is_nameless(path) ||
         (!(aspects & ASPECT_LISTING) && is_provided(uses, path))))
        return NULL;
    Use *use = g_hash_table_lookup(uses->by_path, path);
    if (!use) {
        use = g_new(Use, 1);
        const char *logs = uses->definition->log_folder;
        *use = (Use){.path = g_strdup(path),
                     .is_among_logs = logs && path_is_within(path, logs),
                     .looks = g_ptr_array_new()};
        g_hash_table_insert(uses->by_path, (char *)use->path, use);
    }
    return use;
}

Use *uses_add(Uses *uses, const char *path, Aspects aspects) {
    Use *use = find_use(uses, path, aspects);
    if (use)
        use->aspects |= aspects;
    return use;
}

/* 0 for an event that is no look at a path. */
static Aspects aspects_of(const TraceEvent *event) {
    switch (event->kind) {
    case TRACE_READ:
        return ASPECT_CONTENT;
    case TRACE_STAT:
        return ASPECT_SIZE;
    case TRACE_LSTAT:
        return ASPECT_LINK | (S_ISLNK(event->status) ? 0 : ASPECT_SIZE);
    case TRACE_ACCESS:
        return ASPECT_TYPE;
    case TRACE_READ_LINK:
        return ASPECT_LINK;
    case TRACE_RESOLVE:
    case TRACE_LAUNCH:
        return ASPECT_PLACE;
    case TRACE_LIST:
    case TRACE_WALK:
        return ASPECT_LISTING;
    case TRACE_LOAD:
        return event->counted ? ASPECT_TYPE : ASPECT_CONTENT;
    default:
        return 0;
    }
}

static void add_write(Uses *uses, const TraceEvent *event) {
    Use *use = find_use(uses, event->text, 0);
    if (!use)
        return;
    g_autofree char *folder = g_path_get_dirname(use->path);
    uses_add(uses, folder, ASPECT_TYPE);
    use->write = event;
    uses->has_writes = true;
}

char *uses_add_event(Uses *uses, const TraceEvent *event) {
    if (event->kind >= TRACE_CREATE && event->kind <= TRACE_REMOVE)
        add_write(uses, event);
    Aspects aspects = aspects_of(event);
    Use *use = aspects ? uses_add(uses, event->text, aspects) : NULL;
    if (!use)
        return NULL;
    g_ptr_array_add(use->looks, (void *)event);
    use->is_code |= event->kind == TRACE_LOAD || event->kind == TRACE_LAUNCH;
    if (event->kind == TRACE_WALK && event->outcome == OUTCOME_FOUND)
        return g_strdup_printf(
            "the test walked through %s with nftw or fts, which cannot be traced", use->path);
    if (event->kind == TRACE_LOAD && event->outcome != OUTCOME_FOUND)
        return g_strdup_printf("the test loaded %s, which could not be found again", use->path);
    return NULL;
}

static int compare_uses(const void *a, const void *b) {
    return strcmp((*(const Use *const *)a)->path, (*(const Use *const *)b)->path);
}

GPtrArray *uses_sorted(const Uses *uses) {
    GPtrArray *sorted = g_ptr_array_sized_new(g_hash_table_size(uses->by_path));
    GHashTableIter all;
    g_hash_table_iter_init(&all, uses->by_path);
    for (void *use; g_hash_table_iter_next(&all, NULL, &use);)
        g_ptr_array_add(sorted, use);
    g_ptr_array_sort(sorted, compare_uses);
    return sorted;
}
