/* The command line of `report`. */
#pragma once

#include "coverage/report/figures.h"

typedef struct {
    GStrv jobs;    /* at least one */
    char *compare; /* this and every other pointer is NULL if it was not given */
    char *diff;
    char *access;
    gboolean allow_incomplete;
    gboolean allow_narrowed;

    char *llvm_cov;
    GStrv binaries;
    GStrv search;
    char *per_test;
    Scope scope;
    GStrv generated;
    gboolean without_generated;
    Exclusions exclusions;

    char *html;
    char *lcov; /* this and the next five may be "-" */
    char *cobertura;
    char *annotations;
    char *bundle;
    char *markdown;
    char *save;
    bool stdout_is_taken; /* by one of those */
    int depth;
    gboolean with_files;
    gboolean never_ran;
    int top;

    double least[MEASURES]; /* percentages; 0 asks for nothing */
    double least_of_patch;
    bool has_most_drop;
    double most_drop; /* in points */
} ReportOptions;

void report_options_clear(ReportOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportOptions, report_options_clear)

bool report_options_parse(ReportOptions *options, int argc, char **argv, GError **error);
