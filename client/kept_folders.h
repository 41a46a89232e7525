/* Unpacks what --keep-failed brought back, into a folder for each failed test. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    size_t tests;
    size_t partial; /* those of them that had something left out */
} KeptFolders;

/* `file` is as shared/job/kept_tests.h describes, and is checked completely first. Then the tests'
 * folders of an earlier job are removed from `parent`, and nothing else is. It only ever creates
 * new files, in folders that it has just made, so nothing is written outside `parent`. */
bool kept_folders_write(Bytes file, const char *parent, KeptFolders *written, GError **error);
