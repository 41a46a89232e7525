/* The farm's promises, checked against what the simulation saw. A broken one ends the world.
 *
 * - A test's private counter is 1 once it is done and 0 before, in memory and in the store.
 * - Whatever was acknowledged, a job or a result, is there after any crash.
 * - No lease id is granted twice, and only a test's latest lease can deliver it.
 * - A submission makes one job, however often it arrives.
 * - All of this holds for a test that is reused, and for one that is reused on one machine and run
 *   on another.
 * - Every job ends, with every test done and with its true verdict. */
#pragma once

#include "tests/sim/world.h"

/* For each reply as it leaves the coordinator. */
void oracle_hear_grant(World *world, const Grant *grant);
void oracle_hear_receipt(World *world, uint64_t job, const Results *results,
                         const Receipt *receipt);

/* The suite is said to be this job. */
void oracle_hear_job(World *world, Suite *suite, uint64_t job);

/* After each commit. */
void oracle_review(World *world, const Farm *farm);

/* For a job that has closed. */
void oracle_verify(World *world, const Job *job);
