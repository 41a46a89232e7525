/* What --gtest and --rust-test share: the suite's paths are programs that list their own cases,
 * and each case gets a process. */
#pragma once

#include "worker/suites/suite.h"

/* `open` for such a suite: checks that every program can be run, and returns the SuiteSpec. */
void *test_programs_open(const JobSpec *job, Attempt *attempt, GError **error);

/* Lists one case of spec->paths[program]. With several programs, its name starts with the
 * program's. `selector` is what the program needs to run that case. */
void test_programs_add_case(Listing *listing, const SuiteSpec *spec, size_t program,
                            const char *name, const char *selector);

/* The same for cases that are selected by their names. */
void test_programs_add_cases(Listing *listing, const SuiteSpec *spec, size_t program, GStrv names);

/* Returns the case's selector, which it borrows from the recipe. */
const char *test_programs_find_case(const SuiteSpec *spec, const char *recipe,
                                    const char **program);

/* Fails an attempt whose program exited with 0 before it reported the case's result. */
void test_programs_judge_silent_exit(Attempt *attempt);
