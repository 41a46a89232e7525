#pragma once

#include <stdbool.h>

/* Why an attempt cannot be reused. */
typedef struct {
    /* Completes "12 ran because in the earlier job", as "the test left the folder /a/b behind"
     * does. The holder frees it. NULL if the attempt can be reused. */
    char *reason;
    /* The test used what another test may have written. That would not show in a job that reuses
     * the writer, so the reason holds in such jobs too. */
    bool lasts;
} Unfitness;
