/* The options that name a job's suite. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

typedef struct SuiteOptions SuiteOptions;

SuiteOptions *suite_options_new(void);
void suite_options_free(SuiteOptions *options); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteOptions, suite_options_free)

/* For g_option_context_add_group. Parsing fills in `options`, which must outlive the context. */
GOptionGroup *suite_options_group(SuiteOptions *options);

/* The option that names the kind of suite: "lit" for "lit" and for "param". NULL for any other. */
const char *suite_kind_of_option(const char *option);

/* Whether the command line named a suite. */
bool suite_options_given(const SuiteOptions *options);

/* `words`, which may be NULL, are the command's other arguments: further paths for the suite.
 * Paths are made absolute but not checked, since they may exist only on the workers. A suite that
 * the submitter describes (client/suites.h) is the exception: it is read, and built, here. */
SuiteSpec *suite_options_spec(const SuiteOptions *options, char **words, GError **error);

/* Whether the suite's files and its runner exist on this machine. */
bool suite_spec_check(const SuiteSpec *spec, GError **error);
