#include "tests/unit/synthetic_module.h"

#include "shared/base/writer.h"
#include "shared/profile/names.h"

Module *synthetic_module_of(const char *prefix, uint64_t flags, const FunctionRecord *records,
                            size_t functions) {
    g_autofree FunctionRecord *placed = g_memdup2(records, functions * sizeof *records);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    ModuleInfo info = {.raw_version = 10, .flags = flags};
    for (size_t i = 0; i < functions; i++) {
        g_string_printf(name, "%s%zu", prefix, i);
        names_append(names, bytes_written(name));
        FunctionRecord *record = &placed[i];
        record->name_hash = name_hash(md5, bytes_written(name));
        record_place_last(record, &info.shape);
        info.shape.records++;
    }
    info.names = bytes_written(names);
    g_autoptr(GError) error = NULL;
    Module *module = module_new(&info, placed, &error);
    g_assert_no_error(error);
    return module;
}

Module *synthetic_module(const char *prefix, const uint32_t *counter_counts, size_t functions) {
    g_autofree FunctionRecord *records = g_new0(FunctionRecord, functions);
    for (size_t i = 0; i < functions; i++)
        records[i] = (FunctionRecord){.function_hash = i + 1, .counter_count = counter_counts[i]};
    return synthetic_module_of(prefix, 0, records, functions);
}
