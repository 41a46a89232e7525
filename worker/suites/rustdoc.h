/* Making `rustdoc --test` run one documentation test. It compiles the test, runs it, and removes
 * it. */
#pragma once

#include "proto/message.h"

/* The harness's arguments, between spaces, that choose names[index] and none of the other names.
 * NULL if an earlier test has the same name, and so stands for both. */
char *rustdoc_choice(GStrv names, size_t index);

/* Adds the command that cargo gave, with `arguments` for the harness.
 *
 * --only-source and `report` read a program's coverage mapping after it has run. From 1.89 on,
 * cargo names a tool to run the tests, which is the submitter's script in the build folder. It is
 * replaced by one that keeps each program in the folder `doctests` beside it, or else in
 * `fallback`. */
void rustdoc_add_command(GStrvBuilder *command, const DescribedTest *rustdoc,
                         const char *const *arguments, const char *fallback);
