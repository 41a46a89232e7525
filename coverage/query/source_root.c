#include "coverage/query/source_root.h"

#include "shared/base/error.h"
#include "shared/os/paths.h"

#include <stdlib.h>

char *source_root_named(const TestIndex *index, const char *folder) {
    g_autofree char *spelled = g_canonicalize_filename(folder, NULL);
    for (guint i = 0; i < index_paths(index)->len; i++)
        if (path_is_within(index_paths(index)->pdata[i], spelled))
            return g_steal_pointer(&spelled);
    return path_resolve(spelled);
}

static bool exists_under(const char *top, const char *path) {
    g_autofree char *local = g_build_filename(top, path, NULL);
    return g_file_test(local, G_FILE_TEST_EXISTS);
}

/* From each root, with its last '/', to the number of files that speak for it. */
static GHashTable *hold_vote(const TestIndex *index, const Patch *patch, const char *top) {
    g_autoptr(GHashTable) changed = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_checkout = false;
    for (guint i = 0; i < patch->len; i++) {
        const ChangedFile *file = patch->pdata[i];
        g_hash_table_add(changed, file->path);
        is_checkout = is_checkout || exists_under(top, file->path);
    }
    GHashTable *votes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < index_paths(index)->len; i++) {
        const char *path = index_paths(index)->pdata[i];
        for (const char *tail = path; g_path_is_absolute(path) && *tail; tail++) {
            if (*tail == '/' || tail[-1] != '/' ||
                !(g_hash_table_contains(changed, tail) || (is_checkout && exists_under(top, tail))))
                continue;
            char *root = g_strndup(path, (size_t)(tail - path));
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(votes, root));
            g_hash_table_insert(votes, root, GUINT_TO_POINTER(count + 1));
        }
    }
    return votes;
}

char *source_root_infer(const TestIndex *index, const Patch *patch, const char *top,
                        GError **error) {
    g_autoptr(GHashTable) votes = hold_vote(index, patch, top);
    g_autofree char *local = g_build_filename(top, "/", NULL);
    const char *best = local;
    const char *rival = NULL;
    gpointer most = g_hash_table_lookup(votes, local);
    GHashTableIter each;
    g_hash_table_iter_init(&each, votes);
    for (gpointer root, count; g_hash_table_iter_next(&each, &root, &count);) {
        if (GPOINTER_TO_UINT(count) > GPOINTER_TO_UINT(most)) {
            best = root;
            rival = NULL;
            most = count;
        } else if (count == most && best != local) {
            rival = root;
        }
    }
    if (!rival)
        return g_strdup(best);
    fail(error, ERROR_INVALID,
         "the diff's paths fit under both %s and %s: choose with --source-root", best, rival);
    return NULL;
}

/* Whether more of the spelling than `path` is another file of the checkout. */
static bool names_other_file(const char *spelling, const char *path, const char *top) {
    const char *end = spelling + strlen(spelling) - strlen(path);
    g_autofree char *local = g_build_filename(top, path, NULL);
    g_autofree char *real = path_resolve(local);
    for (const char *slash = spelling; slash + 1 < end; slash = strchr(slash + 1, '/')) {
        g_autofree char *other = g_build_filename(top, slash, NULL);
        g_autofree char *real_other = realpath(other, NULL);
        if (real_other && !g_str_equal(real_other, real))
            return true;
    }
    return false;
}

bool source_root_find(const TestIndex *index, const char *root, const char *top, const char *path,
                      GArray *numbers) {
    g_autofree char *exact = g_build_filename(g_path_is_absolute(path) ? "" : root, path, NULL);
    g_autofree char *plain_root = g_canonicalize_filename(root, "/");
    g_autofree char *name = g_path_get_basename(path);
    bool is_known = false;
    for (uint32_t i = 0; i < index_paths(index)->len; i++) {
        const char *spelling = index_paths(index)->pdata[i];
        if (!g_str_has_suffix(spelling, name))
            continue;
        bool is_exact = g_str_equal(spelling, exact);
        bool is_relative = !g_path_is_absolute(spelling);
        g_autofree char *plain = g_canonicalize_filename(spelling, "/");
        if (!is_exact && (!path_ends_with(plain, path) || names_other_file(plain, path, top) ||
                          (!is_relative && path_is_within(plain, plain_root))))
            continue;
        g_array_append_val(numbers, i);
        is_known |= is_exact || is_relative;
    }
    return is_known;
}
