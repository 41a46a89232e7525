#include "coverage/index/probe_classes.h"

#include "coverage/index/hit_set.h"
#include "shared/base/writer.h"

typedef struct {
    GString *turns;
    uint32_t last_turn;
    uint32_t size;
    uint32_t turning; /* how many of its probes turn at the current test */
    uint32_t heir;    /* the class that those go to */
} Class;

struct ProbeClasses {
    uint32_t probes;
    size_t words;
    uint64_t *mentioned; /* the others are partial sums, which nobody asks about */
    uint64_t *previous;
    uint64_t *current;
    uint32_t next_test;
    uint32_t *class_of;
    GArray *classes;
    uint32_t *turned;  /* room for every probe */
    uint32_t *touched; /* and for every class */
};

static Class *class_at(const ProbeClasses *classes, uint32_t class) {
    return &g_array_index(classes->classes, Class, class);
}

static uint32_t mention(ProbeClasses *classes, uint32_t probe) {
    if (probe == NO_PROBE)
        return 0;
    uint64_t before = classes->mentioned[probe / 64];
    classes->mentioned[probe / 64] |= UINT64_C(1) << (probe % 64);
    return classes->mentioned[probe / 64] != before;
}

ProbeClasses *probe_classes_new(const ProbeMap *probe_map) {
    ProbeClasses *classes = g_new(ProbeClasses, 1);
    size_t words = hit_set_size(probe_map->probes) / sizeof(uint64_t);
    *classes = (ProbeClasses){
        .probes = probe_map->probes,
        .words = words,
        .mentioned = g_new0(uint64_t, words + 1),
        .previous = g_new0(uint64_t, words + 1),
        .current = g_new0(uint64_t, words + 1),
        .class_of = g_new0(uint32_t, probe_map->probes),
        .classes = g_array_new(FALSE, FALSE, sizeof(Class)),
        .turned = g_new(uint32_t, probe_map->probes),
        .touched = g_new(uint32_t, probe_map->probes),
    };
    Class all = {.turns = g_string_new(NULL)};
    for (guint i = 0; i < probe_map->first_probes->len; i++)
        all.size += mention(classes, g_array_index(probe_map->first_probes, uint32_t, i));
    for (guint i = 0; i < probe_map->areas->len; i++)
        all.size += mention(classes, g_array_index(probe_map->areas, Area, i).probe);
    g_array_append_val(classes->classes, all);
    return classes;
}

void probe_classes_free(ProbeClasses *classes) {
    if (!classes)
        return;
    for (guint i = 0; i < classes->classes->len; i++)
        g_string_free(class_at(classes, i)->turns, TRUE);
    g_array_unref(classes->classes);
    g_free(classes->mentioned);
    g_free(classes->previous);
    g_free(classes->current);
    g_free(classes->class_of);
    g_free(classes->turned);
    g_free(classes->touched);
    g_free(classes);
}

/* Notes a turn for the probes of a class that turn, in a class of their own unless that is all. */
static void turn_class(ProbeClasses *classes, uint32_t number, uint32_t test) {
    Class *class = class_at(classes, number);
    uint32_t turning = class->turning;
    class->turning = 0;
    class->heir = number;
    if (turning < class->size) {
        Class heir = {.turns = g_string_new_len(class->turns->str, (gssize) class->turns->len),
                      .last_turn = class->last_turn,
                      .size = turning};
        class->size -= turning;
        class->heir = classes->classes->len;
        g_array_append_val(classes->classes, heir);
        class = class_at(classes, classes->classes->len - 1);
    }
    write_uleb(class->turns, test - class->last_turn);
    class->last_turn = test;
}

/* `current` is what this test reached. */
static void take_current(ProbeClasses *classes, uint32_t test) {
    size_t turned = 0;
    size_t touched = 0;
    for (size_t i = 0; i < classes->words; i++) {
        for (uint64_t bits = classes->current[i] ^ classes->previous[i]; bits; bits &= bits - 1) {
            uint32_t probe = (uint32_t)(i * 64) + (uint32_t)__builtin_ctzll(bits);
            classes->turned[turned++] = probe;
            if (class_at(classes, classes->class_of[probe])->turning++ == 0)
                classes->touched[touched++] = classes->class_of[probe];
        }
        classes->previous[i] = classes->current[i];
    }
    for (size_t i = 0; i < touched; i++)
        turn_class(classes, classes->touched[i], test);
    for (size_t i = 0; i < turned; i++) {
        uint32_t *class = &classes->class_of[classes->turned[i]];
        *class = class_at(classes, *class)->heir;
    }
    classes->next_test = test + 1;
}

static void take_nothing(ProbeClasses *classes) {
    memset(classes->current, 0, classes->words * sizeof(uint64_t));
    take_current(classes, classes->next_test);
}

bool probe_classes_add(ProbeClasses *classes, uint32_t test, Bytes hit_set, uint32_t *breadth) {
    if (test > classes->next_test)
        take_nothing(classes);
    if (!hit_set_decode(hit_set, classes->probes, (uint8_t *)classes->current))
        return false;
    *breadth = 0;
    for (size_t i = 0; i < classes->words; i++) {
        classes->current[i] = GUINT64_FROM_LE(classes->current[i]) & classes->mentioned[i];
        if (classes->current[i])
            *breadth += (uint32_t)__builtin_popcountll(classes->current[i]);
    }
    take_current(classes, test);
    return true;
}

uint32_t probe_classes_close(ProbeClasses *classes) {
    take_nothing(classes);
    return classes->classes->len;
}

uint32_t probe_class(const ProbeClasses *classes, uint32_t probe) {
    return classes->class_of[probe];
}

Bytes probe_class_turns(const ProbeClasses *classes, uint32_t class) {
    return bytes_written(class_at(classes, class)->turns);
}
