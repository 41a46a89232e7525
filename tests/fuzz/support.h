/* To add a target, write fuzz_NAME.c with this entry point, and seed_NAME in seeds.py. */
#pragma once

#include "shared/profile/reduce.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a private file with these bytes, until the next call. */
const char *fuzz_file(Bytes content);

/* For a parser with two inputs: the first is as long as a leading u32 says. */
void fuzz_split(Bytes input, Bytes *first, Bytes *second);

/* Aborts unless the sum survives being encoded and added to an empty one. */
void fuzz_check_encoding(const CounterSum *sum);

/* Aborts unless what the reduce writes, in a version that `seed` picks, can be read back. */
void fuzz_check_reduce(const ReduceInput *inputs, size_t count, size_t seed);
