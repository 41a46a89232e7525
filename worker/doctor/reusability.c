#include "worker/doctor/reusability.h"

#include "coverage/fingerprint/fingerprints.h"
#include "shared/binary/binary.h"
#include "worker/doctor/findings.h"

/* The programs that lack the same thing. */
typedef struct {
    char *lack;
    const char *first;
    unsigned others;
} Group;

static void group_clear(void *group) {
    g_free(((Group *)group)->lack);
}

static void add_to_group(GArray *groups, const char *path, const char *lack) {
    for (guint i = 0; i < groups->len; i++) {
        Group *group = &g_array_index(groups, Group, i);
        if (strcmp(group->lack, lack) == 0) {
            group->others++;
            return;
        }
    }
    Group group = {g_strdup(lack), path, 0};
    g_array_append_val(groups, group);
}

static void advise(const Group *group, GPtrArray *findings) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "after any change to %s, --reuse will run all of its tests again, because %s",
                    group->first, group->lack);
    if (group->others > 0)
        g_string_append_printf(text, ". The same holds for %u more", group->others);
    finding_add_advice(findings, text->str);
}

void reusability_check(const GPtrArray *programs, GPtrArray *findings) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_array_set_clear_func(groups, group_clear);
    for (guint i = 0; i < programs->len; i++) {
        char *path = programs->pdata[i];
        g_autoptr(Binary) binary = binary_open(path, NULL);
        if (!binary || !binary_facts(binary)->is_instrumented || !g_hash_table_add(seen, path))
            continue;
        g_autofree char *lack = fingerprints_check_file(path);
        if (lack)
            add_to_group(groups, path, lack);
    }
    for (guint i = 0; i < groups->len; i++)
        advise(&g_array_index(groups, Group, i), findings);
    if (groups->len == 0 && g_hash_table_size(seen) > 0)
        finding_add(findings, SEVERITY__NOTE, "--reuse can tell which functions an edit changes");
}
