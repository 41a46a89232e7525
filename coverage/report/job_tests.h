/* What a bundle knows of its job's tests: their names and verdicts, and which of them reached a
 * line. Any thread may ask. */
#pragma once

#include "coverage/report/figures.h"
#include "coverage/report/places.h"

typedef struct JobTests JobTests;

/* `bundle` is NULL for a saved report, which knows nothing. Borrows the scope, for its remaps. */
JobTests *job_tests_new(const Bundle *bundle, const Scope *scope, GError **error);
void job_tests_free(JobTests *tests); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobTests, job_tests_free)

/* Fails if a question has met damage in the index. Call it before the answers are shown. */
bool job_tests_check(const JobTests *tests, GError **error);

/* ---- Names ---- */

const GPtrArray *job_tests_names(const JobTests *tests); /* sorted; empty if they are not known */
bool job_tests_have(const JobTests *tests, const char *name);

/* "failed", "skipped" or "not run"; NULL if it passed or that is not known. */
const char *job_tests_trouble(const JobTests *tests, const char *name);

/* The names that `tests` has and `others` lacks, borrowed. Empty unless both know their names. */
GPtrArray *job_tests_beyond(const JobTests *tests, const JobTests *others);

/* ---- Lines, which need per-test data ---- */

const TestIndex *job_tests_index(const JobTests *tests); /* NULL without that data */
TestSet *job_tests_choose(const JobTests *tests, const GPtrArray *names); /* of those that it has */

/* The tests of one source, for one thread. */
typedef struct FileTests FileTests;

FileTests *file_tests_new(JobTests *tests, const FileFigures *file);
void file_tests_free(FileTests *file); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileTests, file_tests_free)

/* Whether one of the chosen tests reached the line. Every call must give the same set. */
bool file_tests_reach(FileTests *file, uint32_t line, const TestSet *chosen);

/* Neighbouring lines that the same tests reach. */
typedef struct {
    uint32_t first_line;
    uint32_t last_line;
    uint32_t set;
} TestedRun;

typedef struct {
    GArray *runs;    /* of TestedRun, by line. A line that no test reaches is in none */
    GPtrArray *sets; /* of TestSet, each different */
} LineTests;

LineTests file_tests_by_line(FileTests *file);
void line_tests_clear(LineTests *tests); /* accepts one that is all zero */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineTests, line_tests_clear)

/* Gives a place the tests that reached these uint32_t lines; with `chosen`, only those among them.
 * The names last as long as the JobTests. */
void file_tests_name(FileTests *file, const GArray *lines, const TestSet *chosen, Place *place);
