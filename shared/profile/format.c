#include "shared/profile/format.h"

#include "shared/base/order.h"

#include <inttypes.h>

G_DEFINE_QUARK(covfarm_profile_error, profile_error)

bool profile_fail(GError **error, ProfileFault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PROFILE_ERROR, (int)fault, format, arguments));
    va_end(arguments);
    return false;
}

ProblemKind profile_error_kind(const GError *error) {
    static const ProblemKind kinds[] = {
        [PROFILE_EMPTY] = PROBLEM_EMPTY_PROFILE,
        [PROFILE_TRUNCATED] = PROBLEM_TRUNCATED_PROFILE,
        [PROFILE_WRONG_MAGIC] = PROBLEM_NOT_A_PROFILE,
        [PROFILE_UNKNOWN_VERSION] = PROBLEM_UNKNOWN_PROFILE_VERSION,
        [PROFILE_INCONSISTENT] = PROBLEM_INCONSISTENT_PROFILE,
        [PROFILE_UNSUPPORTED] = PROBLEM_UNSUPPORTED_PROFILE,
        [PROFILE_UNRESOLVED] = PROBLEM_UNRESOLVED_PROFILE,
    };
    return error->domain == PROFILE_ERROR ? kinds[error->code] : PROBLEM_UNREADABLE_PROFILE;
}

int compare_u64(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool profile_flags_check(uint64_t flags, GError **error) {
    uint64_t unknown = flags & ~PROFILE_KNOWN_FLAGS;
    return !unknown || profile_fail(error, PROFILE_UNKNOWN_VERSION,
                                    "its version word has unknown flags (%#" PRIx64 ")", unknown);
}

char *profile_flags_text(uint64_t flags) {
    static const struct {
        uint64_t flag;
        const char *text;
    } variants[] = {
        {PROFILE_CONTEXT_SENSITIVE, "context-sensitive"},
        {PROFILE_ENTRY_FIRST, "entry counter first"},
        {PROFILE_LOOP_ENTRIES, "loop entries"},
        {PROFILE_BYTE_COVERAGE, "single-byte counters"},
        {PROFILE_ENTRY_ONLY, "function entries only"},
        {PROFILE_TEMPORAL, "temporal"},
        {PROFILE_MEMPROF, "memory profile"},
    };
    GString *text = g_string_new(flags & PROFILE_IR ? "IR PGO" : "front-end coverage");
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        if (flags & variants[i].flag)
            g_string_append_printf(text, ", %s", variants[i].text);
    return g_string_free(text, FALSE);
}

bool binary_ids_next(Reader *list, Bytes *id) {
    if (reader_left(list) == 0)
        return false;
    *id = reader_take(list, reader_u64(list));
    reader_align(list);
    if (id->size == 0)
        reader_fail(list);
    return !list->failed;
}

bool binary_ids_check(Bytes list, GError **error) {
    Reader reader = reader_of(list);
    for (Bytes id; binary_ids_next(&reader, &id);)
        continue;
    return !reader.failed ||
           profile_fail(error, PROFILE_INCONSISTENT, "its list of build ids is damaged");
}

char *build_id_text(Bytes id) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < id.size; i++)
        g_string_append_printf(text, "%02x", id.data[i]);
    return g_string_free(text, FALSE);
}

char *binary_ids_first(Bytes list) {
    Reader reader = reader_of(list);
    Bytes id;
    return binary_ids_next(&reader, &id) ? build_id_text(id) : g_strdup("");
}
