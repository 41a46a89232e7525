/* Pairs the files that are gone with those that have come, where one is the other renamed. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    const char *path;
    Bytes text;
} NamedText;

/* Both arrays hold NamedText. Returns, for each file of `come`, the one of `gone` that it was, or
 * NULL. As for git, at least half of the lines of the longer text must have stayed. If there are
 * over 400 pairs to try, it tries only those with the same file name or the same text. */
GPtrArray *renames_find(const GArray *gone, const GArray *come);
