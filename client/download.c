#include "client/download.h"

#include "shared/base/compress.h"
#include "shared/os/files.h"

bool download_has(const Download *download, OutputKind kind) {
    for (size_t i = 0; i < download->status->n_artifacts; i++)
        if (output_has_artifact(kind, download->status->artifacts[i]))
            return true;
    return false;
}

static GBytes *fetch_pieces(const Download *download, const char *name, GError **error) {
    g_autoptr(GByteArray) whole = g_byte_array_new();
    for (;;) {
        Fetch *fetch = MESSAGE_NEW(fetch);
        fetch->job = download->status->id;
        fetch->identity = download->status->identity;
        fetch->artifact = g_strdup(name);
        fetch->offset = whole->len;
        g_autoptr(Reply) reply =
            client_call(download->client, request_new(fetch), REPLY__BODY_FILE_PIECE, error);
        g_autoptr(GBytes) piece =
            reply ? decompress_bytes(BYTES_OF_FIELD(reply->file_piece->data), PIECE_SIZE, error)
                  : NULL;
        if (!piece)
            return NULL;
        g_byte_array_append(whole, bytes_of(piece).data, (guint)bytes_of(piece).size);
        if (whole->len >= reply->file_piece->size)
            return g_byte_array_free_to_bytes(g_steal_pointer(&whole));
        if (g_bytes_get_size(piece) == 0 || reply->file_piece->size > G_MAXINT32) {
            fail(error, ERROR_FAILED, "%s is cut short, or over the limit of 2 GiB", name);
            return NULL;
        }
    }
}

GBytes *download_file(const Download *download, const char *name, GError **error) {
    if (!download->local_state)
        return fetch_pieces(download, name, error);
    g_autofree char *folder = artifact_folder(download->local_state, download->status->id);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return map_file(path, error);
}

json_t *download_summary(const Download *download, GError **error) {
    g_autoptr(GBytes) text = download_file(download, output_types[OUTPUT_SUMMARY].artifact, error);
    if (!text)
        return NULL;
    json_error_t cause;
    json_t *summary = json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, &cause);
    if (!summary)
        fail(error, ERROR_FAILED, "the job's summary is damaged: %s", cause.text);
    return summary;
}

static void take_local_text(const Bundle *bundle, const BundleFile *file) {
    if (hash_is_none(&file->text) || bundle_has_text(bundle, file) ||
        !g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GBytes) text = map_file(file->path, NULL);
    ContentHash hash = text ? content_hash(bytes_of(text)) : (ContentHash){0};
    if (content_hash_equal(&hash, &file->text))
        block_set_add(bundle->blocks, bytes_of(text), PACKING_ZLIB);
}

Bundle *download_bundle(const Download *download, GError **error) {
    g_autoptr(GBytes) file = download_file(download, output_types[OUTPUT_BUNDLE].artifact, error);
    g_autofree char *name = g_strdup_printf("job %" G_GUINT64_FORMAT, download->status->id);
    Bundle *bundle = file ? bundle_read(file, name, error) : NULL;
    for (guint i = 0; bundle && i < bundle->files->len; i++)
        take_local_text(bundle, &g_array_index(bundle->files, BundleFile, i));
    return bundle;
}
