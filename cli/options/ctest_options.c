#include "cli/options/ctest_options.h"

#include "cli/options/options.h"

static const char configuration_option[] = "ctest-config";
static const char label_option[] = "ctest-label";
static const char exclude_option[] = "ctest-exclude-label";

void ctest_options_clear(CtestOptions *options) {
    g_free(options->configuration);
    g_strfreev(options->labels);
    g_strfreev(options->excluded_labels);
}

void ctest_options_add(GOptionGroup *group, CtestOptions *options) {
    const GOptionEntry entries[] = {
        {configuration_option, 0, 0, G_OPTION_ARG_STRING, (void *)&options->configuration,
         "The configuration to test, as with ctest -C", "NAME"},
        {label_option, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->labels,
         "Run the tests with a matching label, as with ctest -L", "REGEX"},
        {exclude_option, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&options->excluded_labels,
         "Leave out the tests with a matching label, as with ctest -LE", "REGEX"},
        G_OPTION_ENTRY_NULL};
    options_add(group, entries);
}

bool ctest_options_include(const char *option) {
    return g_strv_contains(
        (const char *[]){configuration_option, label_option, exclude_option, NULL}, option);
}

static bool check_kind(const SuiteSpec *spec, bool given, const char *option, GError **error) {
    return !given || spec->kind == SUITE_KIND__CTEST ||
           fail(error, ERROR_INVALID, "--%s needs --ctest", option);
}

static void add_arguments(SuiteSpec *spec, const char *flag, GStrv values) {
    for (char **value = values; value && *value; value++) {
        MESSAGE_APPEND(spec, params, g_strdup(flag));
        MESSAGE_APPEND(spec, params, g_strdup(*value));
    }
}

bool ctest_options_apply(const CtestOptions *options, SuiteSpec *spec, GError **error) {
    if (!check_kind(spec, options->configuration != NULL, configuration_option, error) ||
        !check_kind(spec, options->labels != NULL, label_option, error) ||
        !check_kind(spec, options->excluded_labels != NULL, exclude_option, error))
        return false;
    if (options->configuration)
        spec->configuration = g_strdup(options->configuration);
    add_arguments(spec, "-L", options->labels);
    add_arguments(spec, "-LE", options->excluded_labels);
    return true;
}
