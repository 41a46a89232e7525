#pragma once

#include "shared/profile/module.h"

/* A front-end module as clang 19 would make it. Function i is named "<prefix><i>", has the hash
 * i + 1, and has counter_counts[i] counters, which follow those of the function before it. */
Module *synthetic_module(const char *prefix, const uint32_t *counter_counts, size_t functions);

/* The same with other flags, and with records that give their own hashes and sizes. Name hashes
 * and places are filled in. */
Module *synthetic_module_of(const char *prefix, uint64_t flags, const FunctionRecord *records,
                            size_t functions);
