#include "coverage/index/probe_map.h"

#include "shared/base/error.h"
#include "shared/base/writer.h"

enum {
    ATLAS_VERSION = 1
};

Atlas *atlas_new(const ContentHash *module) {
    Atlas *atlas = g_new(Atlas, 1);
    *atlas = (Atlas){
        .module = *module,
        .first_probes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .files = g_ptr_array_new_with_free_func(g_free),
        .areas = g_array_new(FALSE, FALSE, sizeof(Area)),
    };
    return atlas;
}

void atlas_free(Atlas *atlas) {
    if (!atlas)
        return;
    g_array_unref(atlas->first_probes);
    g_ptr_array_unref(atlas->files);
    g_array_unref(atlas->areas);
    g_free(atlas);
}

GBytes *atlas_encode(const Atlas *atlas) {
    GString *out = g_string_new(NULL);
    write_u32(out, ATLAS_VERSION);
    write_bytes(out, (Bytes){atlas->module.bytes, sizeof atlas->module.bytes});
    const uint32_t *first = (const uint32_t *)atlas->first_probes->data;
    guint records = atlas->first_probes->len;
    write_uleb(out, records);
    for (guint i = 0; i < records; i++)
        write_uleb(out, (i + 1 < records ? first[i + 1] : atlas->probes) - first[i]);
    write_uleb(out, atlas->files->len);
    for (guint i = 0; i < atlas->files->len; i++)
        write_string(out, atlas->files->pdata[i]);
    for (guint i = 0; i < atlas->areas->len; i++) {
        const Area *area = &g_array_index(atlas->areas, Area, i);
        write_uleb(out, area->file);
        write_uleb(out, area->kind);
        write_uleb(out, area->first_line);
        write_uleb(out, area->first_column);
        write_uleb(out, area->last_line - area->first_line);
        write_uleb(out, area->end_column);
        write_uleb(out, (uint32_t)(area->probe + 1));
    }
    return g_string_free_to_bytes(out);
}

static void read_area(Reader *reader, Atlas *atlas) {
    Area area;
    area.file = reader_at_most(reader, UINT32_MAX);
    area.kind = reader_at_most(reader, AREA_FUNCTION);
    area.first_line = reader_at_most(reader, UINT32_MAX);
    area.first_column = reader_at_most(reader, UINT32_MAX);
    area.last_line = area.first_line + reader_at_most(reader, UINT32_MAX - area.first_line);
    area.end_column = reader_at_most(reader, UINT32_MAX);
    area.probe = reader_at_most(reader, atlas->probes) - 1;
    if (area.file >= atlas->files->len)
        reader_fail(reader);
    g_array_append_val(atlas->areas, area);
}

Atlas *atlas_decode(Bytes encoding, GError **error) {
    Reader reader = reader_of(encoding);
    ContentHash module = {0};
    if (reader_u32(&reader) != ATLAS_VERSION ||
        !content_hash_from_bytes(reader_take(&reader, sizeof module), &module))
        reader_fail(&reader);
    g_autoptr(Atlas) atlas = atlas_new(&module);
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--) {
        g_array_append_val(atlas->first_probes, atlas->probes);
        uint32_t probes = reader_at_most(&reader, PROBE_LIMIT - atlas->probes);
        if (probes == 0)
            reader_fail(&reader);
        atlas->probes += probes;
    }
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--)
        g_ptr_array_add(atlas->files, g_strdup(reader_string(&reader)));
    while (reader_left(&reader) > 0)
        read_area(&reader, atlas);
    if (!reader.failed)
        return g_steal_pointer(&atlas);
    fail(error, EXIT_INCOMPLETE, "a module's atlas is damaged, or of another version of covfarm");
    return NULL;
}
