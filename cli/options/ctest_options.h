/* The options that only --ctest takes. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

typedef struct {
    char *configuration;
    GStrv labels;
    GStrv excluded_labels;
} CtestOptions;

void ctest_options_clear(CtestOptions *options);

/* Parsing fills in `options`, which must outlive the group. */
void ctest_options_add(GOptionGroup *group, CtestOptions *options);

/* Whether `option`, without its dashes, is one of them. */
bool ctest_options_include(const char *option);

/* Puts them in the spec, where the labels are further arguments for ctest in `params`. Fails if one
 * was given for another kind of suite. */
bool ctest_options_apply(const CtestOptions *options, SuiteSpec *spec, GError **error);
