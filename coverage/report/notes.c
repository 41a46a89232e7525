#include "coverage/report/notes.h"

static void note_free(void *data) {
    Note *note = data;
    g_free(note->words);
    g_clear_pointer(&note->names, g_ptr_array_unref);
    g_free(note);
}

GPtrArray *notes_new(void) {
    return g_ptr_array_new_with_free_func(note_free);
}

void notes_add(GPtrArray *notes, const GPtrArray *names, const char *format, ...) {
    if (names && names->len == 0)
        return;
    Note *note = g_new0(Note, 1);
    va_list arguments;
    va_start(arguments, format);
    note->words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (names)
        note->names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; names && i < names->len; i++)
        g_ptr_array_add(note->names, g_strdup(names->pdata[i]));
    g_ptr_array_add(notes, note);
}
