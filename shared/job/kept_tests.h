/* What --keep-failed brings back: its limits, and the file in which a finished job holds it.
 * docs/failures.md lists the same numbers.
 *
 * The file is "covfkept", a u32 version, and then for each test a u32 size and the lz4 of its
 * KeptTest. Numbers are little-endian. */
#pragma once

#include "proto/message.h"
#include "shared/base/reader.h"

#include <stdio.h>

enum {
    KEPT_MIB_OF_TEST = 16, /* of files' contents */
    KEPT_ENTRIES_OF_TEST = 2000,
    KEPT_PATH_SIZE = 1024,
    KEPT_MIB_OF_JOB = 256, /* of whole KeptTest messages; scripts may add to it */
    KEPT_TESTS_OF_JOB = 1000,
};

/* What a job has kept so far. */
typedef struct {
    uint64_t tests;
    uint64_t bytes;
} KeptTotals;

/* Adds a test to the totals. If its files would pass the job's limit, it loses them and says so.
 * Returns false, and adds nothing, if the job has no room for another test. */
bool kept_totals_admit(KeptTotals *totals, KeptTest *test);

/* Whether a path is relative and not too long, and has no "..", "." or empty component. */
bool kept_path_is_safe(const char *path);
/* Whether a link's target can only lead downward from the link's own folder. */
bool kept_link_is_safe(const char *target);

void kept_file_write_header(FILE *out);
void kept_file_write_test(FILE *out, const KeptTest *test);

bool kept_file_read_header(Reader *reader, GError **error);
/* Fails unless each path is safe, appears once, and lies in a folder that came before it. */
KeptTest *kept_file_read_test(Reader *reader, GError **error);
