#include "client/inspect/tally.h"

#include "client/inspect/describe.h"
#include "shared/profile/join.h"
#include "shared/profile/names.h"

#include <inttypes.h>

static json_t *describe_function(const FunctionRecord *record, Bytes name,
                                 const uint64_t *counters) {
    json_t *counts = json_array();
    for (uint32_t i = 0; i < record->counter_count; i++)
        json_array_append_new(counts, json_count(counters[i]));
    g_autofree char *text = name_text(name);
    return json_pack("{s:s, s:o, s:o}", "name", text, "hash",
                     json_sprintf("0x%016" PRIx64, record->function_hash), "counts", counts);
}

void tally_add(Tally *tally, const FunctionRecord *record, Bytes name, const uint64_t *counters) {
    uint64_t hit = 0;
    for (uint32_t i = 0; i < record->counter_count; i++) {
        hit += counters[i] > 0;
        if (counters[i] > tally->largest_count) {
            tally->largest_count = counters[i];
            tally->hottest = name;
        }
    }
    tally->functions++;
    tally->functions_run += hit > 0;
    tally->counters += record->counter_count;
    tally->counters_hit += hit;
    tally->bitmap_bytes += record->bitmap_size;
    tally->sites += record_site_count(record);
    if (tally->list)
        json_array_append_new(tally->list, describe_function(record, name, counters));
}

void tally_finish(Tally *tally, json_t *description, GPtrArray *problems) {
    describe_number(description, "functions", tally->functions);
    describe_number(description, "functions_run", tally->functions_run);
    describe_number(description, "counters", tally->counters);
    describe_number(description, "counters_hit", tally->counters_hit);
    if (tally->bitmap_bytes > 0)
        describe_number(description, "mcdc_bytes", tally->bitmap_bytes);
    if (tally->sites > 0)
        describe_number(description, "value_sites", tally->sites);
    if (tally->largest_count > 0) {
        g_autofree char *hottest = name_text(tally->hottest);
        describe_number(description, "largest_count", tally->largest_count);
        describe_text(description, "hottest_function", hottest);
    }
    if (tally->largest_count > ABSURD_COUNT)
        g_ptr_array_add(problems, absurd_count_problem(tally->hottest, tally->largest_count));
    if (tally->list)
        json_object_set_new(description, "records", g_steal_pointer(&tally->list));
}
