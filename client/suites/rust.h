/* What --cargo and --rust-test share on the submitter's side. */
#pragma once

#include "client/suites/suites.h"

/* What `cargo metadata` says of the workspace around a folder, without its dependencies. */
json_t *cargo_metadata(const SuiteSpec *spec, const char *folder, GError **error);

/* A proc-macro crate's test program needs Rust's standard library as a shared one. If the program
 * does, finds that file on the test's library path, and adds it to the suite's roots. */
void rust_add_standard_library(SuiteSpec *spec, const DescribedTest *program);
