#include "worker/capture/template.h"

#include "worker/capture/preload/protocol.h"

bool template_read(Bytes file, RawProfile *raw, GError **error) {
    RawTemplate parts;
    Bytes *const order[TEMPLATE_PARTS] = {&parts.header, &parts.binary_ids, &parts.records,
                                          &parts.names,  &parts.vtables,    &parts.vtable_names};
    Reader sizes = reader_of(file);
    Reader reader = sizes;
    reader_take_array(&reader, TEMPLATE_PARTS, sizeof(uint64_t));
    for (size_t i = 0; i < TEMPLATE_PARTS; i++)
        *order[i] = reader_take(&reader, reader_u64(&sizes));
    if (reader.failed)
        return profile_fail(error, PROFILE_TRUNCATED, "its records and names are cut short");
    return raw_profile_from_template(&parts, raw, error);
}
