/* Answers one question on a worker: has anything changed that a test depended on, other than the
 * code of the counted modules? In doubt the answer is yes. docs/reuse-inputs.md has the rules.
 *
 * A session makes one checker, after its collector. For each test it asks the suite for the test's
 * definition (worker/suites/define.h). It calls inputs_changed before it runs the test, and
 * inputs_of_attempt after spool_collect, while the spool and the test's private folder still exist.
 * A job's processes are traced if its CaptureSpec has `traces_inputs`; inputs_changed does not need
 * that. Thread-safe. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/capture/collector.h"
#include "worker/inputs/definition.h"
#include "worker/inputs/unfitness.h"

/* It remembers each file's hash for as long as the file's stamp stays the same. */
typedef struct InputChecker InputChecker;

InputChecker *input_checker_new(const OpenJob *job, const Collector *collector); /* borrows both */
void input_checker_free(InputChecker *checker);                                  /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputChecker, input_checker_free)

/* What the attempt depended on, in a versioned encoding that needs nothing else.
 *
 * `counted` ends with NULL, and has the paths of the modules whose code the caller will judge by
 * itself. Where the test only ran or loaded such a module, its bytes are no input. So leave a
 * module out if a process of the attempt lost its counts. Any other module counts by its content.
 *
 * Returns NULL if the test cannot be reused, and sets `unfit`. A test that appends to a file
 * outside its private folder is unfit, for example. */
GBytes *inputs_of_attempt(InputChecker *checker, const Spool *spool, const Definition *definition,
                          const char *const *counted, Unfitness *unfit);

/* NULL if nothing differs from `earlier`, which may be any bytes. Otherwise a reason in UTF-8 that
 * completes both "1 ran because" and "12 ran because", and is equal for tests with the same cause:
 * "/src/a.h changed", "the environment variable TZ changed", "the command changed". */
char *inputs_changed(InputChecker *checker, const Definition *definition, Bytes earlier);

/* Reads the files that `earlier` names, so that inputs_changed finds their hashes known. */
void inputs_read_ahead(InputChecker *checker, Bytes earlier);
