#include "coverage/report/narrowing.h"

#include "coverage/bundle/shards.h"
#include "shared/base/order.h"
#include "shared/job/summary_keys.h"

#define SOURCES_OPTION "only-source"

/* Two checkouts have the same sources under different paths, so a folder goes by its last name. */
static json_t *comparable(const json_t *narrowed_by, bool has_all_shards) {
    json_t *copy = json_deep_copy(narrowed_by);
    if (has_all_shards)
        json_object_del(copy, "shard");
    json_t *folders = json_object_get(copy, SOURCES_OPTION);
    for (size_t i = 0; json_is_string(json_array_get(folders, i)); i++) {
        g_autofree char *name = g_path_get_basename(json_string_value(json_array_get(folders, i)));
        json_array_set_new(folders, i, json_string(name));
    }
    return copy;
}

/* An option narrows several jobs together if any has it, unless one of them is whole. */
static json_t *together(const json_t *narrowings) {
    json_t *values = json_object();
    for (size_t i = 0; i < json_array_size(narrowings); i++) {
        json_t *narrowing = json_array_get(narrowings, i);
        if (json_object_size(narrowing) == 0) {
            json_object_clear(values);
            break;
        }
        const char *option;
        json_t *value;
        json_object_foreach(narrowing, option, value) {
            json_t *known = json_object_get(values, option);
            if (known && !json_equal(known, value))
                json_object_set_new(values, option, json_pack("[O,O]", known, value));
            else
                json_object_set(values, option, value);
        }
    }
    return values;
}

bool narrowing_of(const Bundle *bundle, json_t **narrowing, GError **error) {
    bool has_all_shards = bundle_has_all_shards(bundle);
    json_auto_t *narrowings = json_array();
    *narrowing = NULL;
    for (guint i = 0; i < bundle->jobs->len; i++) {
        json_auto_t *summary = bundle_summary(bundle, i, error);
        const json_t *narrowed_by = json_object_get(summary, SUMMARY_NARROWED_BY);
        if (!json_is_object(narrowed_by))
            return summary != NULL;
        json_array_append_new(narrowings, comparable(narrowed_by, has_all_shards));
    }
    *narrowing = together(narrowings);
    return true;
}

static bool chooses_code(const char *option) {
    return g_strv_contains((const char *[]){SOURCES_OPTION, "module", "exclude-module", NULL},
                           option);
}

GPtrArray *narrowing_differences(const json_t *a, const json_t *b, bool of_code) {
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *either = json_copy((json_t *)a);
    json_object_update(either, (json_t *)b);
    const char *option;
    const json_t *value;
    json_object_foreach(either, option, value) {
        if (chooses_code(option) == of_code &&
            !json_equal(json_object_get(a, option), json_object_get(b, option)))
            g_ptr_array_add(options, g_strconcat("--", option, NULL));
    }
    g_ptr_array_sort(options, compare_string_pointers);
    return options;
}
