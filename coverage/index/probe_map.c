#include "coverage/index/probe_map.h"

#include "shared/base/error.h"
#include "shared/base/writer.h"

enum {
    PROBE_MAP_VERSION = 1
};

ProbeMap *probe_map_new(const ContentHash *module) {
    ProbeMap *probe_map = g_new(ProbeMap, 1);
    *probe_map = (ProbeMap){
        .module = *module,
        .first_probes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .files = g_ptr_array_new_with_free_func(g_free),
        .areas = g_array_new(FALSE, FALSE, sizeof(Area)),
    };
    return probe_map;
}

void probe_map_free(ProbeMap *probe_map) {
    if (!probe_map)
        return;
    g_array_unref(probe_map->first_probes);
    g_ptr_array_unref(probe_map->files);
    g_array_unref(probe_map->areas);
    g_free(probe_map);
}

GBytes *probe_map_encode(const ProbeMap *probe_map) {
    GString *out = g_string_new(NULL);
    write_u32(out, PROBE_MAP_VERSION);
    write_bytes(out, (Bytes){probe_map->module.bytes, sizeof probe_map->module.bytes});
    const uint32_t *first = (const uint32_t *)probe_map->first_probes->data;
    guint records = probe_map->first_probes->len;
    write_uleb(out, records);
    for (guint i = 0; i < records; i++)
        write_uleb(out, (i + 1 < records ? first[i + 1] : probe_map->probes) - first[i]);
    write_uleb(out, probe_map->files->len);
    for (guint i = 0; i < probe_map->files->len; i++)
        write_string(out, probe_map->files->pdata[i]);
    for (guint i = 0; i < probe_map->areas->len; i++) {
        const Area *area = &g_array_index(probe_map->areas, Area, i);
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

static void read_area(Reader *reader, ProbeMap *probe_map) {
    Area area;
    area.file = reader_at_most(reader, UINT32_MAX);
    area.kind = reader_at_most(reader, AREA_FUNCTION);
    area.first_line = reader_at_most(reader, UINT32_MAX);
    area.first_column = reader_at_most(reader, UINT32_MAX);
    area.last_line = area.first_line + reader_at_most(reader, UINT32_MAX - area.first_line);
    area.end_column = reader_at_most(reader, UINT32_MAX);
    area.probe = reader_at_most(reader, probe_map->probes) - 1;
    if (area.file >= probe_map->files->len)
        reader_fail(reader);
    g_array_append_val(probe_map->areas, area);
}

ProbeMap *probe_map_decode(Bytes encoding, GError **error) {
    Reader reader = reader_of(encoding);
    ContentHash module = {0};
    if (reader_u32(&reader) != PROBE_MAP_VERSION ||
        !content_hash_from_bytes(reader_take(&reader, sizeof module), &module))
        reader_fail(&reader);
    g_autoptr(ProbeMap) probe_map = probe_map_new(&module);
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--) {
        g_array_append_val(probe_map->first_probes, probe_map->probes);
        uint32_t probes = reader_at_most(&reader, PROBE_LIMIT - probe_map->probes);
        if (probes == 0)
            reader_fail(&reader);
        probe_map->probes += probes;
    }
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--)
        g_ptr_array_add(probe_map->files, g_strdup(reader_string(&reader)));
    while (reader_left(&reader) > 0)
        read_area(&reader, probe_map);
    if (!reader.failed)
        return g_steal_pointer(&probe_map);
    fail(error, ERROR_FAILED, "a module's probe map is damaged, or of another version of covfarm");
    return NULL;
}
