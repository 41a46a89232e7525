#include "coverage/index/hit_set.h"

#include "shared/base/writer.h"

/* A run goes on over a single zero byte, which is cheaper than starting another. */
static bool run_ends_at(Bytes bits, size_t at) {
    return at == bits.size || (!bits.data[at] && (at + 1 == bits.size || !bits.data[at + 1]));
}

GBytes *hit_set_encode(Bytes bits) {
    GString *out = g_string_new(NULL);
    for (size_t start = 0, end = 0; start < bits.size; start++) {
        if (!bits.data[start])
            continue;
        write_uleb(out, start - end);
        for (end = start; !run_ends_at(bits, end);)
            end++;
        write_uleb(out, end - start);
        write_bytes(out, (Bytes){bits.data + start, end - start});
        start = end;
    }
    return g_string_free_to_bytes(out);
}

bool hit_set_decode(Bytes encoded, uint32_t probes, uint8_t *bits) {
    size_t size = hit_set_size(probes);
    if (bits)
        memset(bits, 0, size);
    Reader reader = reader_of(encoded);
    for (size_t at = 0; reader_left(&reader) > 0;) {
        uint64_t skipped = reader_uleb(&reader);
        Bytes run = reader_take(&reader, reader_uleb(&reader));
        if (run.size == 0 || skipped > size - at || run.size > size - at - skipped)
            return false;
        if (bits)
            memcpy(bits + at + skipped, run.data, run.size);
        at += skipped + run.size;
    }
    return true;
}
