#include "worker/inputs/library_search.h"

#include "shared/os/paths.h"

#ifdef __aarch64__
#define TRIPLE "aarch64-linux-gnu"
#else
#define TRIPLE "x86_64-linux-gnu"
#endif

#define VARIANTS_FOLDER "glibc-hwcaps"

/* Where the loader looks last, on one system or another. */
static const char *const system_folders[] = {
    "/lib/" TRIPLE, "/usr/lib/" TRIPLE, "/lib64", "/usr/lib64", "/lib", "/usr/lib"};

typedef struct {
    Uses *uses;
    FileStates *states;
    GHashTable *folders;
    GHashTable *loaded; /* paths as the loader spelled them */
} Search;

/* A folder may have variants of a library for newer processors. */
static void add_folder(Search *search, const char *folder) {
    if (!g_hash_table_add(search->folders, g_strdup(folder)))
        return;
    g_autofree char *variants = g_build_filename(folder, VARIANTS_FOLDER, NULL);
    uses_add(search->uses, variants, ASPECT_LISTING);
    g_autoptr(GDir) names = g_dir_open(variants, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));)
        g_hash_table_add(search->folders, g_build_filename(variants, name, NULL));
}

static bool was_loaded(const Search *search, const char *path) {
    if (g_hash_table_contains(search->loaded, path))
        return true;
    g_autofree char *place = path_resolve(path);
    GHashTableIter loaded;
    g_hash_table_iter_init(&loaded, search->loaded);
    for (void *other; g_hash_table_iter_next(&loaded, &other, NULL);) {
        g_autofree char *other_place = path_resolve(other);
        if (g_str_equal(place, other_place))
            return true;
    }
    return false;
}

static bool was_loaded_by_name(const Search *search, const char *name) {
    GHashTableIter loaded;
    g_hash_table_iter_init(&loaded, search->loaded);
    for (void *path; g_hash_table_iter_next(&loaded, &path, NULL);)
        if (path_ends_with(path, name))
            return true;
    return false;
}

/* Returns the places where it may have been looked for. Sets `is_cached`. */
static GPtrArray *add_name(const Search *search, const char *name, bool *is_cached) {
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter folders;
    g_hash_table_iter_init(&folders, search->folders);
    for (void *folder; g_hash_table_iter_next(&folders, &folder, NULL);)
        g_ptr_array_add(places, g_build_filename(folder, name, NULL));
    uses_add(search->uses, name, ASPECT_LIBRARY);
    *is_cached = !file_states_look(search->states, name, ASPECT_LIBRARY).is_missing;
    for (size_t i = 0; !*is_cached && i < G_N_ELEMENTS(system_folders); i++)
        g_ptr_array_add(places, g_build_filename(system_folders[i], name, NULL));
    for (guint i = 0; i < places->len; i++)
        uses_add(search->uses, places->pdata[i], ASPECT_TYPE);
    return places;
}

/* If a library is there and did not load, the cause may be any file that it needs. */
static bool add_wanted(const Search *search, const char *name) {
    if (*name == '/') {
        bool is_input = uses_add(search->uses, name, ASPECT_PLACE) != NULL;
        return !is_input || !g_file_test(name, G_FILE_TEST_EXISTS) || was_loaded(search, name);
    }
    bool exists;
    g_autoptr(GPtrArray) places = add_name(search, name, &exists);
    if (was_loaded_by_name(search, name))
        return true;
    for (guint i = 0; i < places->len; i++) {
        if (!g_file_test(places->pdata[i], G_FILE_TEST_EXISTS))
            continue;
        if (was_loaded(search, places->pdata[i]))
            return true;
        exists = true;
    }
    return !exists;
}

char *library_search_add(Uses *uses, const GArray *events, FileStates *states) {
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) loaded = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Search search = {uses, states, folders, loaded};
    for (guint i = 0; i < events->len; i++) {
        const TraceEvent *event = &g_array_index(events, TraceEvent, i);
        if (event->kind == TRACE_LIBRARY_FOLDER)
            add_folder(&search, event->text);
        else if (event->kind == TRACE_LOAD)
            g_hash_table_add(loaded, (char *)event->text);
    }
    if (g_hash_table_size(loaded) > 0)
        uses_add(uses, "/etc/ld.so.preload", ASPECT_CONTENT);
    for (guint i = 0; i < events->len; i++) {
        const TraceEvent *event = &g_array_index(events, TraceEvent, i);
        bool is_cached;
        if (event->kind == TRACE_LIBRARY_NEEDED && g_hash_table_add(names, (char *)event->text))
            g_ptr_array_unref(add_name(&search, event->text, &is_cached));
        if (event->kind == TRACE_LIBRARY_WANTED && !add_wanted(&search, event->text))
            return g_strdup_printf("the test failed to load %s", event->text);
    }
    return NULL;
}
