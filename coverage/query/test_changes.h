/* The tests that a patch adds, edits or removes. No index knows a new test, so its name is worked
 * out from the patch and from the names of the index's tests. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/index/index.h"

typedef struct {
    GPtrArray *present; /* names of the tests that are new or edited; one may come twice */
    GPtrArray *removed;
    bool is_all;      /* the file is a test or the list of tests, so the names tell its change */
    bool has_unnamed; /* it seems to add tests whose names cannot be worked out */
} TestChanges;

/* `tops` are as in test_files.h; the first is the local checkout. */
TestChanges test_changes_of(const TestIndex *index, const ChangedFile *file,
                            const char *const *tops);
void test_changes_clear(TestChanges *changes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TestChanges, test_changes_clear)
