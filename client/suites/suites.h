/* The suites whose tests the submitter describes. It does so once, before the job begins, so all
 * workers run the same tests of one build. worker/suites/described.c runs them, and rust_test.c
 * there runs those of Rust. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

#include <jansson.h>

MESSAGE_AUTOPTR(DescribedTest)

/* Adds the tests, and what else is known of them, to a spec that holds the user's options. */
typedef bool SuiteDescriber(SuiteSpec *spec, GError **error);

SuiteDescriber describe_test_list, describe_meson, describe_automake, describe_cargo,
    describe_rust_programs;

/* Runs a describer, and fails if the result is too large to be a job. */
bool suite_describe(SuiteSpec *spec, SuiteDescriber *describe, GError **error);

/* ---- For the describers ---- */

/* Adds a test that has only a name so far. The spec owns it. */
DescribedTest *suite_add_test(SuiteSpec *spec, const char *name);

/* Adds the test that an object describes, with the keys of a test list. NULL if it is wrong. */
DescribedTest *suite_add_test_from_json(SuiteSpec *spec, json_t *object, GError **error);

/* Appends copies of the words, up to their NULL, to a test's command. */
void command_add(DescribedTest *test, const char *const *words);
#define WORDS_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Starts a command line with the suite's runner, which is `usual` unless the user named another. */
GStrvBuilder *runner_command(const SuiteSpec *spec, const char *usual);
void runner_add_params(GStrvBuilder *command, const SuiteSpec *spec);

/* The environment for a build: ours, but the programs that it runs leave no profile. */
GStrv build_environment(void);

/* The NAME=VALUE items of `after` that are not in `before`, sorted, less those that any shell or
 * make sets. */
GStrv variables_changed(GStrv before, GStrv after);

typedef struct {
    const char *directory;
    GStrv env;
    char **printed; /* takes its standard output; if NULL, that goes to our standard error */
} ToolRun;

/* Runs a build tool, which must exit with 0. Its messages go to the user. Empties `command`. */
bool tool_run(GStrvBuilder *command, ToolRun run, GError **error);

/* A folder for a describer's own files, which is removed with its path. */
typedef char TemporaryFolder;
TemporaryFolder *temporary_folder_new(const char *parent, GError **error); /* parent may be NULL */
void temporary_folder_free(TemporaryFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TemporaryFolder, temporary_folder_free)

/* Takes the next of the NUL-terminated words in a text that ends at `end`. NULL if none is left. */
const char *take_word(const char **next, const char *end);
