/* A test's stored inputs, and the entries of a trace. */
#include "tests/fuzz/support.h"
#include "worker/capture/trace_file.h"
#include "worker/inputs/completeness.h"
#include "worker/inputs/loader_cache.h"
#include "worker/inputs/record.h"
#include "worker/inputs/uses.h"

/* Whatever is accepted survives being encoded again. */
static void check_record(Bytes input) {
    g_autoptr(InputRecord) record = input_record_decode(input);
    if (!record)
        return;
    g_autoptr(GBytes) encoded = input_record_encode(record);
    g_autoptr(InputRecord) again = input_record_decode(bytes_of(encoded));
    g_assert_nonnull(again);
    g_autoptr(GBytes) encoded_again = input_record_encode(again);
    g_assert_true(g_bytes_equal(encoded, encoded_again));
    g_assert_cmpuint(again->paths->len, ==, record->paths->len);
}

/* Whatever a trace holds, the paths that it leads to are absolute and not the test's own. */
static void check_trace(Bytes input) {
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(TraceEvent));
    trace_entries_decode(input, events);
    g_free(trace_gap(events));
    g_autoptr(GPtrArray) own_places = g_ptr_array_new();
    g_ptr_array_add(own_places, "/own");
    Definition definition = {.made_folder = "/made", .log_folder = "/a"};
    g_autoptr(Uses) uses = uses_new(own_places, &definition);
    for (guint i = 0; i < events->len; i++)
        g_free(uses_add_event(uses, &g_array_index(events, TraceEvent, i)));
    g_autoptr(GPtrArray) sorted = uses_sorted(uses);
    for (guint i = 0; i < sorted->len; i++) {
        const Use *use = sorted->pdata[i];
        g_assert_true(*use->path == '/' && !g_str_has_prefix(use->path, "/own/"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {data, size};
    check_record(input);
    check_trace(input);
    if (size > 0 && data[0] == 'g')
        loader_cache_free(loader_cache_read(fuzz_file(input)));
    return 0;
}
