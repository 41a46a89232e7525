#include "worker/inputs/record.h"

#include "shared/base/writer.h"

enum {
    VERSION = 1,
};

InputRecord *input_record_new(void) {
    InputRecord *record = g_new0(InputRecord, 1);
    record->variables = g_array_new(FALSE, FALSE, sizeof(RecordedVariable));
    record->paths = g_array_new(FALSE, FALSE, sizeof(RecordedPath));
    record->texts = g_string_chunk_new(4096);
    return record;
}

void input_record_free(InputRecord *record) {
    if (!record)
        return;
    g_array_unref(record->variables);
    g_array_unref(record->paths);
    g_string_chunk_free(record->texts);
    g_free(record);
}

GBytes *input_record_encode(const InputRecord *record) {
    GString *out = g_string_new(NULL);
    write_number(out, VERSION, 1);
    for (size_t i = 0; i < DEFINITION_PARTS; i++)
        write_u64(out, record->parts[i]);
    write_uleb(out, record->variables->len);
    for (guint i = 0; i < record->variables->len; i++) {
        const RecordedVariable *variable = &g_array_index(record->variables, RecordedVariable, i);
        write_string(out, variable->name);
        write_u64(out, variable->hash);
    }
    write_uleb(out, record->paths->len);
    const char *before = "";
    for (guint i = 0; i < record->paths->len; i++) {
        const RecordedPath *input = &g_array_index(record->paths, RecordedPath, i);
        size_t shared = 0;
        while (before[shared] && before[shared] == input->path[shared])
            shared++;
        write_uleb(out, shared);
        write_string(out, input->path + shared);
        write_uleb(out, input->aspects << 1 | !input->is_missing);
        if (!input->is_missing)
            write_u64(out, input->digest);
        before = input->path;
    }
    return g_string_free_to_bytes(out);
}

static void read_variables(Reader *reader, InputRecord *record) {
    const char *before = NULL;
    for (uint64_t left = reader_uleb(reader); left > 0 && !reader->failed; left--) {
        RecordedVariable variable = {.name = reader_string(reader)};
        variable.hash = reader_u64(reader);
        if (before && strcmp(before, variable.name) >= 0)
            reader_fail(reader);
        g_array_append_val(record->variables, variable);
        before = variable.name;
    }
}

static bool is_sound(const RecordedPath *input) {
    if (input->aspects & ASPECT_LIBRARY)
        return input->aspects == ASPECT_LIBRARY && !strchr(input->path, '/');
    return input->aspects != 0 && *input->path == '/';
}

static void read_paths(Reader *reader, InputRecord *record) {
    g_autoptr(GString) path = g_string_new(NULL);
    const char *before = "";
    for (uint64_t left = reader_uleb(reader); left > 0 && !reader->failed; left--) {
        g_string_truncate(path, reader_at_most(reader, (uint32_t)path->len));
        g_string_append(path, reader_string(reader));
        uint32_t bits = reader_at_most(reader, ASPECTS_ALL << 1 | 1);
        RecordedPath input = {
            .path = g_string_chunk_insert(record->texts, path->str),
            .aspects = bits >> 1,
            .is_missing = !(bits & 1),
            .digest = bits & 1 ? reader_u64(reader) : 0,
        };
        if (path->len >= PATH_MAX || strcmp(before, input.path) >= 0 || !is_sound(&input))
            reader_fail(reader);
        g_array_append_val(record->paths, input);
        before = input.path;
    }
}

InputRecord *input_record_decode(Bytes encoded) {
    Reader reader = reader_of(encoded);
    if (reader_u8(&reader) != VERSION)
        return NULL;
    g_autoptr(InputRecord) record = input_record_new();
    for (size_t i = 0; i < DEFINITION_PARTS; i++)
        record->parts[i] = reader_u64(&reader);
    read_variables(&reader, record);
    read_paths(&reader, record);
    return reader.failed || reader_left(&reader) > 0 ? NULL : g_steal_pointer(&record);
}
