/* The user's own LLVM tools. covfarm needs them only to audit itself and to report. */
#pragma once

#include "shared/base/bytes.h"

/* The path of a tool such as "llvm-cov" from exactly that major version of LLVM, or of the newest
 * one on this machine if `llvm_major` is 0. Answers are remembered. Thread-safe. */
char *llvm_tool_find(const char *tool, unsigned llvm_major, GError **error);

/* The major version of the tool at that path, or 0 if it does not say. */
unsigned llvm_tool_major(const char *path);

/* Runs a tool and returns its standard output, which is mapped from a temporary file and so may be
 * large. Its standard error is ours. Blocks. */
GBytes *llvm_tool_output(const char *const *argv, GError **error);

/* Has llvm-profdata merge any number of raw or indexed files. Thread-safe; blocks. */
bool llvm_profdata_merge(unsigned llvm_major, const char *const *inputs, const char *output,
                         GError **error);

/* The same with one more option, unless that is NULL. */
bool llvm_profdata_merge_with(unsigned llvm_major, const char *option, const char *const *inputs,
                              const char *output, GError **error);

/* Whether llvm-profdata reads the same records from two indexed profiles; the error names the first
 * differences. With `subset`, functions that `ours` lacks are ignored. Thread-safe; blocks. */
bool llvm_profdata_same(unsigned llvm_major, const char *ours, const char *reference, bool subset,
                        GError **error);
