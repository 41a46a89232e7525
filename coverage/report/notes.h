/* What a report says beside its figures: what they leave out, and where they may be wrong. */
#pragma once

#include <glib.h>

typedef struct {
    char *words;      /* a sentence without its full stop, and with no outside text */
    GPtrArray *names; /* of the files, programs or tests that it is about; or NULL */
} Note;

GPtrArray *notes_new(void);

/* Copies the names. If they are given but there are none, there is nothing to note. */
void notes_add(GPtrArray *notes, const GPtrArray *names, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
