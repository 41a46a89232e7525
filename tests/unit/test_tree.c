/* Shipped trees that covfarm's own client would never make, and where files are cut. */
#include "shared/base/writer.h"
#include "shared/os/descriptor.h"
#include "shared/os/files.h"
#include "shared/tree/chunks.h"
#include "worker/tree/outline.h"
#include "worker/tree/view.h"

#include <sys/mman.h>
#include <sys/stat.h>

static bool is_taken(const FolderEntry *entries, size_t count) {
    g_autoptr(GBytes) object = folder_encode(entries, count);
    g_autoptr(GArray) parsed = folder_parse(bytes_of(object));
    return parsed != NULL;
}

static void test_no_name_leads_out_of_its_folder(void) {
    const char *const bad[] = {"", ".", "..", "../a", "a/b", "/etc"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(is_taken(&(FolderEntry){.kind = ENTRY_FILE, .name = bad[i]}, 1));
    g_assert_true(is_taken(&(FolderEntry){.kind = ENTRY_FILE, .name = "..."}, 1));
    g_assert_false(is_taken(&(FolderEntry){.kind = ENTRY_FILE, .name = "a", .mode = 04755}, 1));

    FolderEntry pair[] = {{.kind = ENTRY_LINK, .name = "a", .target = "/etc"},
                          {.kind = ENTRY_FOLDER, .name = "a"}};
    g_assert_false(is_taken(pair, 2));
    pair[1].name = "b";
    g_assert_true(is_taken(pair, 2));
}

/* Each folder holds the next one `width` times. */
static bool is_loaded(unsigned levels, size_t width) {
    g_autoptr(GString) saved = g_string_new(NULL);
    ContentHash id = {0};
    for (unsigned level = 0; level < levels; level++) {
        const FolderEntry entries[] = {{.kind = ENTRY_FOLDER, .name = "a", .id = id},
                                       {.kind = ENTRY_FOLDER, .name = "b", .id = id}};
        g_autoptr(GBytes) object = folder_encode(entries, level ? width : 0);
        id = content_hash(bytes_of(object));
        write_uleb(saved, g_bytes_get_size(object));
        write_bytes(saved, bytes_of(object));
    }
    g_autofree char *path = NULL;
    g_auto(Descriptor) file = g_file_open_tmp(NULL, &path, NULL);
    g_assert_cmpint(write(file, saved->str, saved->len), ==, saved->len);
    g_autoptr(GError) error = NULL;
    g_autoptr(Outline) outline =
        outline_load(&id, path, &(Supply){.cancelled = &(int){true}}, &error);
    unlink(path);
    g_assert_true(outline || strstr(error->message, "over the limit"));
    return outline != NULL;
}

static void test_enormous_trees_are_refused_at_once(void) {
    g_assert_true(is_loaded(MAX_TREE_DEPTH, 1));
    g_assert_false(is_loaded(MAX_TREE_DEPTH + 1, 1));
    g_assert_true(is_loaded(20, 2));
    g_assert_false(is_loaded(100, 2));
}

/* Only the options are made, and bubblewrap is not run. `link` may be NULL. */
static bool is_shown(const char *const *roots, const char *link) {
    g_autofree char *top = g_dir_make_tmp(NULL, NULL);
    g_autoptr(JobSpec) spec = MESSAGE_NEW(job_spec);
    spec->shipment = MESSAGE_NEW(shipment);
    for (; *roots; roots++) {
        MESSAGE_APPEND(spec->shipment, roots, g_strdup(*roots));
        g_autofree char *entry = g_build_filename(top, root_entry_name(*roots).text, NULL);
        g_assert_no_errno(g_str_equal(*roots, "/link") ? symlink(top, entry) : mkdir(entry, 0700));
    }
    if (link) {
        MESSAGE_APPEND(spec->shipment, links, MESSAGE_NEW(shipped_link));
        spec->shipment->links[0]->path = g_strdup(link);
    }
    g_auto(GStrv) options = view_options(spec, top, (const char *[]){"/work/scratch", NULL}, NULL);
    remove_tree(top);
    return options != NULL;
}

#define ROOTS(...) ((const char *[]){__VA_ARGS__, NULL})

static void test_no_mount_point_lies_behind_something_shipped(void) {
    g_assert_true(is_shown(ROOTS("/a/b", "/a/bc"), "/a/c"));
    g_assert_false(is_shown(ROOTS("/a", "/a/b"), NULL));
    g_assert_false(is_shown(ROOTS("/a/b", "/a"), NULL));
    g_assert_false(is_shown(ROOTS("/a/b"), "/a"));
    g_assert_false(is_shown(ROOTS("/a"), "/a/b/c"));
    const char *const bad[] = {"/", "/proc/1", "a", "/a/../b", "//a", "/a/", "/link", "/work"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(is_shown(ROOTS(bad[i]), NULL));
}

static GArray *chunks_of_text(const GString *text) {
    g_auto(Descriptor) file = memfd_create("text", 0);
    g_assert_cmpint(write(file, text->str, text->len), ==, text->len);
    GArray *chunks = chunks_of_file(file);
    uint64_t end = 0;
    for (guint i = 0; i < chunks->len; i++) {
        g_assert_cmpuint(g_array_index(chunks, Chunk, i).offset, ==, end);
        end += g_array_index(chunks, Chunk, i).size;
    }
    g_assert_cmpuint(end, ==, text->len);
    return chunks;
}

static void test_an_insertion_changes_only_the_chunks_around_it(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < 1500 * 1000)
        write_u32(text, g_rand_int(random));
    g_autoptr(GHashTable) known = id_table_new(NULL);
    for (int round = 0; round < 20; round++) {
        g_autoptr(GArray) chunks = chunks_of_text(text);
        unsigned fresh = 0;
        for (guint i = 0; i < chunks->len; i++)
            fresh += g_hash_table_add(known, id_copy(&g_array_index(chunks, Chunk, i).id));
        g_assert_cmpuint(fresh, >, round == 0 ? 80 : 0);
        g_assert_true(round == 0 || fresh <= 4);
        g_string_insert(text, g_rand_int_range(random, 0, (gint32)text->len), "inserted");
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tree/names", test_no_name_leads_out_of_its_folder);
    g_test_add_func("/tree/limits", test_enormous_trees_are_refused_at_once);
    g_test_add_func("/tree/mount-points", test_no_mount_point_lies_behind_something_shipped);
    g_test_add_func("/tree/chunks", test_an_insertion_changes_only_the_chunks_around_it);
    return g_test_run();
}
