#include "worker/inputs/definition.h"

#include <string.h>
#include <xxhash.h>

static int compare_names(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return strcmp(a, b);
}

Definition *definition_new(void) {
    Definition *definition = g_new0(Definition, 1);
    definition->variables = g_tree_new_full(compare_names, NULL, g_free, g_free);
    return definition;
}

void definition_free(Definition *definition) {
    if (!definition)
        return;
    g_tree_unref(definition->variables);
    g_free(definition->made_folder);
    g_free(definition->log_folder);
    g_free(definition);
}

/* With its NUL, so that an empty text differs from none. */
static uint64_t hash_text(const char *text, uint64_t earlier) {
    return XXH64(text, text ? strlen(text) + 1 : 0, earlier);
}

void definition_add(Definition *definition, DefinitionPart part, const char *text) {
    definition->parts[part] = hash_text(text, definition->parts[part]);
}

void definition_add_number(Definition *definition, DefinitionPart part, uint64_t number) {
    definition->parts[part] = XXH64(&number, sizeof number, definition->parts[part]);
}

void definition_add_words(Definition *definition, DefinitionPart part, const char *const *words) {
    for (; words && *words; words++)
        definition_add(definition, part, *words);
    definition_add(definition, part, NULL);
}

void definition_add_environment(Definition *definition, const char *const *environment) {
    for (; *environment; environment++) {
        char *name = g_strndup(*environment, strcspn(*environment, "="));
        const uint64_t *earlier = g_tree_lookup(definition->variables, name);
        uint64_t hash = hash_text(*environment, earlier ? *earlier : 0);
        g_tree_replace(definition->variables, name, g_memdup2(&hash, sizeof hash));
    }
}
