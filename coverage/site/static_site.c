/* A page that was opened from file:// may load scripts, but may not read other files. So each
 * document is a script that hands over its zlib stream in Base64. Documents are named by numbers,
 * never by paths, and lie in a folder whose name is new each time. So no browser's cache can pair
 * one report's counts with another's text. */
#include "coverage/site/static_site.h"

#include "coverage/engine/parallel.h"
#include "coverage/report/llvm_cov_pages.h"
#include "shared/os/files.h"

#include <glib/gstdio.h>

#define FIRST_PAGE "index.html"
#define NO_DOCUMENTS "data-documents=\"\"" /* in that page, as a coordinator serves it */

static bool write_file(const char *folder, const char *name, Bytes content, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    if (file)
        fwrite(content.data, 1, content.size, atomic_file_stream(file));
    return file && atomic_file_commit(file, false, error);
}

typedef struct {
    CoverageSite *site;
    const char *folder;
    const GPtrArray *names;
    GError **errors;
} Writing;

static void write_document(size_t number, void *context) {
    const Writing *writing = context;
    const char *name = writing->names->pdata[number];
    GError **error = &writing->errors[number];
    g_autoptr(GBytes) packed = coverage_site_document(writing->site, name, DOCUMENT_ZLIB, error);
    if (!packed)
        return;
    g_autofree char *encoded = g_base64_encode(bytes_of(packed).data, bytes_of(packed).size);
    g_autofree char *script = g_strconcat("receive(\"", name, "\",\"", encoded, "\")\n", NULL);
    g_autofree char *file = g_strdelimit(g_strconcat(name, ".js", NULL), "/", '-');
    g_autofree char *path = g_build_filename(writing->folder, file, NULL);
    g_file_set_contents_full(path, script, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

static bool write_documents(const SiteSubject *subject, const char *folder, GError **error) {
    g_autoptr(CoverageSite) site = coverage_site_new(subject);
    for (int round = 0; round < 2; round++) {
        g_autoptr(GPtrArray) names = coverage_site_names(site, round);
        g_autofree GError **errors = g_new0(GError *, names->len);
        parallel_for(names->len, write_document, &(Writing){site, folder, names, errors});
        if (!propagate_first_error(errors, names->len, error))
            return false;
    }
    return true;
}

static bool write_pages(const char *folder, const char *inner, const char *documents,
                        GError **error) {
    for (const EmbeddedFile *file = coverage_pages; file->name; file++)
        if (!g_str_equal(file->name, FIRST_PAGE) &&
            !write_file(inner, file->name, embedded_bytes(file), error))
            return false;
    Bytes model = embedded_bytes(embedded_find(coverage_pages, FIRST_PAGE));
    g_autoptr(GString) page = g_string_new_len((const char *)model.data, (gssize)model.size);
    g_autofree char *place = g_strdup_printf("data-documents=\"" SITE_FOLDER "/%s/\"", documents);
    g_string_replace(page, NO_DOCUMENTS, place, 1);
    llvm_cov_pages_remove(folder);
    return write_file(folder, FIRST_PAGE, bytes_of_text(page->str), error);
}

static void remove_earlier_files(const char *inner, const char *documents) {
    g_autoptr(GDir) entries = g_dir_open(inner, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(inner, name, NULL);
        if (!g_str_equal(name, documents) && !embedded_find(coverage_pages, name))
            remove_tree(path);
    }
}

bool static_site_write(const SiteSubject *subject, const char *folder, GError **error) {
    g_autofree char *inner = g_build_filename(folder, SITE_FOLDER, NULL);
    g_autofree char *documents = g_build_filename(inner, "data-XXXXXX", NULL);
    if (g_file_test(inner, G_FILE_TEST_IS_SYMLINK))
        return fail(error, ERROR_INVALID,
                    "%s is a link, and covfarm would empty the folder that it leads to; remove it",
                    inner);
    if (g_mkdir_with_parents(inner, 0777) != 0 || !g_mkdtemp_full(documents, 0777))
        return fail_errno(error, "cannot make a folder in %s", inner);
    const char *name = strrchr(documents, '/') + 1;
    if (!write_documents(subject, documents, error) || !write_pages(folder, inner, name, error)) {
        remove_tree(documents);
        g_rmdir(inner);
        return false;
    }
    remove_earlier_files(inner, name);
    return true;
}

void static_site_remove(const char *folder) {
    g_autofree char *inner = g_build_filename(folder, SITE_FOLDER, NULL);
    remove_tree(inner);
}
