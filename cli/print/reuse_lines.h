/* What a job that reuses another tells its user. Both functions take the job's summary. */
#pragma once

#include <jansson.h>

/* Among the closing lines: how many tests were reused, and the main reasons why the rest ran. */
void reuse_lines_print(const json_t *summary);

/* For --explain: a line for each test that would run, and the totals on standard error. */
void reuse_lines_explain(const json_t *summary);
