/* What a simulated executor does for a job that reuses tests, and keeps them for the next. */
#pragma once

#include "tests/sim/world.h"

/* Machines differ in which tests they can reuse, so a test that is handed on may be reused on one
 * machine and run on another. */
bool reuse_is_possible(const Machine *machine, const SimTest *test, const TestCase *listed);

/* Names the blocks of a test that passed. */
void reuse_keep(TestResult *result);
GBytes *reuse_block(const ContentHash *hash); /* NULL if no test has it */

/* For a job that has closed: `reused_count` is right, and each block of a result is stored unless
 * its executor has ended. */
void reuse_verify(World *world, const Job *job, const Job *stored);
