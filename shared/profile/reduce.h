/* Joins the sums of any number of modules into one indexed profile. The bytes depend on the sums
 * alone, not on their order. */
#pragma once

#include "proto/message.h"
#include "shared/profile/counter_sum.h"

#include <stdio.h>

typedef struct {
    const CounterSum *sum;
    const char *path;    /* of the module, for messages */
    unsigned llvm_major; /* of its compiler; 0 if unknown */
} ReduceInput;

typedef struct {
    unsigned indexed_version; /* 0 means the one that matches the producers */
    bool sparse;
    bool keep_vtable_names;
    bool inputs_are_files; /* so that messages do not suggest the options of a job */
    Reach *reach;          /* if given, what the profile holds and reached is added to it */
} ReduceOptions;

/* Writes the profile to `out`, which need not seek; the caller checks it for write errors. Appends
 * a Problem to `problems` for whatever was left out or altered: kinds that must not be mixed,
 * clashing records, saturated counts. Fails only if no profile can be written at all. */
bool reduce_write(const ReduceInput *inputs, size_t count, const ReduceOptions *options, FILE *out,
                  GPtrArray *problems, GError **error);

/* Fails, naming those that exist, unless covfarm can write this indexed version. */
bool reduce_check_version(unsigned indexed_version, GError **error);
