#include "cli/print/report_gates.h"

#define ROUNDING 1e-9 /* 29/100 is just under 29% */

static bool reaches(const char *measure, Share share, double least) {
    if (share_percent(share) + ROUNDING >= least)
        return true;
    g_printerr("covfarm: %s: %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
               " are covered (%.2f%%), which is under %g%%\n",
               measure, share.covered, share.count, share_percent(share), least);
    return false;
}

static bool keeps_level(const Comparison *comparison, double most) {
    double drop = comparison_drop(comparison);
    if (drop <= most + ROUNDING)
        return true;
    g_printerr("covfarm: lines: coverage fell from %.2f%% to %.2f%%, by %.3g points, which is "
               "more than %g\n",
               share_percent(comparison->before.of[MEASURE_LINES]),
               share_percent(comparison->now.of[MEASURE_LINES]), drop, most);
    return false;
}

ExitCode report_judge(const ReportOptions *options, const Report *report) {
    Shares total = figures_total(report->now);
    bool passes = true;
    for (Measure each = 0; each < MEASURES; each++)
        passes &= reaches(measure_keys[each], total.of[each], options->least[each]);
    if (report->patch && report->patch->lines.count > 0)
        passes &= reaches("patch", report->patch->lines, options->least_of_patch);
    if (report->comparison && options->has_most_drop)
        passes &= keeps_level(report->comparison, options->most_drop);
    return passes ? EXIT_OK : EXIT_TESTS_FAILED;
}
