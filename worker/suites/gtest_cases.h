/* The cases of a googletest program, and the means to run exactly one of them.
 *
 * They come from the JSON listing, because the printed one is mixed with whatever the program logs.
 *
 * The name of a typed suite may hold any character, but a filter has no escape for ':', '-', '*'
 * and '?'. So the filter has a '?' in place of each, and may then match other cases too. In that
 * event, the matching cases are split into as many shards, and only the case's own shard is run. */
#pragma once

#include "shared/base/error.h"

#include <jansson.h>

typedef struct {
    char *name;   /* "Group.Case" */
    char *filter; /* for --gtest_filter */
    unsigned shard;
    unsigned shards; /* 1 if the filter is enough */
} GtestCase;

/* Parses what --gtest_output=json wrote, for a listing or a run. NULL if it is not JSON. */
json_t *gtest_report_parse(const char *text);

/* An array of GtestCase that owns its strings, in the program's order. */
GArray *gtest_cases_parse(const char *listing, GError **error);
