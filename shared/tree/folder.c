#include "shared/tree/folder.h"

#include "shared/base/writer.h"

#include <sys/stat.h>

GBytes *folder_encode(const FolderEntry *entries, size_t count) {
    g_autoptr(GArray) parts = id_array_new();
    g_autoptr(GString) payload = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const FolderEntry *entry = &entries[i];
        write_number(payload, entry->kind, 1);
        write_string(payload, entry->name);
        if (entry->kind == ENTRY_LINK) {
            write_string(payload, entry->target);
            continue;
        }
        g_array_append_val(parts, entry->id);
        write_u16(payload, (uint16_t)entry->mode);
        if (entry->kind == ENTRY_FILE) {
            write_uleb(payload, entry->size);
            write_u64(payload, (uint64_t)entry->modified_ns);
        }
    }
    return object_encode((Object){OBJECT_FOLDER, (const ContentHash *)parts->data, parts->len,
                                  bytes_written(payload)});
}

static const char *read_nonempty_string(Reader *reader) {
    const char *text = reader_string(reader);
    if (!*text)
        reader_fail(reader);
    return text;
}

static bool read_entry(Reader *payload, Reader *parts, FolderEntry *entry) {
    entry->kind = (EntryKind)reader_u8(payload);
    entry->name = read_nonempty_string(payload);
    if (entry->kind == ENTRY_LINK) {
        entry->target = read_nonempty_string(payload);
    } else {
        entry->mode = reader_u16(payload);
        if (!content_hash_from_bytes(reader_take(parts, sizeof entry->id), &entry->id))
            return false;
    }
    if (entry->kind == ENTRY_FILE) {
        entry->size = reader_uleb(payload);
        entry->modified_ns = (int64_t)reader_u64(payload);
    }
    return !payload->failed && entry->kind >= ENTRY_FILE && entry->kind <= ENTRY_LINK &&
           entry->mode <= ACCESSPERMS && !strchr(entry->name, '/') &&
           !g_str_equal(entry->name, ".") && !g_str_equal(entry->name, "..");
}

GArray *folder_parse(Bytes bytes) {
    Object object;
    if (!object_parse(bytes, &object) || object.kind != OBJECT_FOLDER)
        return NULL;
    Reader payload = reader_of(object.payload);
    Reader parts = reader_of(ids_bytes(object.parts, object.part_count));
    g_autoptr(GArray) entries =
        g_array_sized_new(FALSE, FALSE, sizeof(FolderEntry), (guint)object.part_count);
    for (const char *previous = ""; reader_left(&payload) > 0;) {
        FolderEntry entry = {0};
        if (!read_entry(&payload, &parts, &entry) || strcmp(previous, entry.name) >= 0)
            return NULL;
        g_array_append_val(entries, entry);
        previous = entry.name;
    }
    return reader_left(&parts) == 0 ? g_steal_pointer(&entries) : NULL;
}

int folder_entry_compare(const void *a, const void *b) {
    return strcmp(((const FolderEntry *)a)->name, ((const FolderEntry *)b)->name);
}

const FolderEntry *folder_find(const GArray *entries, const char *name) {
    return entries->len == 0 ? NULL
                             : bsearch(&(FolderEntry){.name = name}, entries->data, entries->len,
                                       sizeof(FolderEntry), folder_entry_compare);
}
