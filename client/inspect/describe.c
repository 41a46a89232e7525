#include "client/inspect/describe.h"

#include "shared/base/json.h"
#include "shared/profile/format.h"

json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

void describe_number(json_t *description, const char *key, uint64_t number) {
    json_object_set_new(description, key, json_count(number));
}

void describe_text(json_t *description, const char *key, const char *text) {
    json_object_set_new(description, key, json_text(text));
}

void describe_kind(json_t *description, uint64_t flags) {
    g_autofree char *kind = profile_flags_text(flags);
    describe_text(description, "kind", kind);
}
