/* For --reusable: turns what a test did into the blocks that a later job needs. It leaves them
 * beside the modules, and the worker sends those that the coordinator asks for. Thread-safe. */
#pragma once

#include "worker/reuse/builds.h"
#include "worker/reuse/test_block.h"

typedef struct Keeper Keeper;

Keeper *keeper_new(const OpenJob *job, PresentBuilds *builds); /* borrows both */
void keeper_free(Keeper *keeper);                              /* accepts NULL */

/* The hash of the options that affect counts, as a ReusableTest has it. */
ContentHash keeper_options(const JobSpec *spec);

/* Why a test that has just run could never be reused, or NULL. It is a literal. */
const char *keeper_objection(const Finished *finished);

/* Each sets the result's `reuse_blocks`, or else its `why_not_reusable`. The first is for a test
 * that has just run, and the second for one that was reused. */
void keeper_keep_run(Keeper *keeper, Finished *finished, Bytes inputs);
void keeper_keep(Keeper *keeper, const ReusableTest *test, TestResult *result);

/* Adds a note for each of the test's modules that has no fingerprints, the first time it is met. */
void keeper_note_lacks(Keeper *keeper, Finished *finished);
