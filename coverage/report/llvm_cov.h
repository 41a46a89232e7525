/* The user's llvm-cov for one profile and its binaries, for --llvm-cov. Its warnings reach
 * standard error. */
#pragma once

#include "coverage/report/figures.h"

#include <stdio.h>

typedef struct LlvmCov LlvmCov;

/* `binaries` holds Binary. Borrows the scope, for its remaps. */
LlvmCov *llvm_cov_new(const char *program, const char *profile, const GPtrArray *binaries,
                      const Scope *scope, GError **error);
void llvm_cov_free(LlvmCov *cov); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LlvmCov, llvm_cov_free)

/* Adds every source file, without its functions. It comes before the writers. */
bool llvm_cov_measure(LlvmCov *cov, Figures *figures, GError **error);

/* Both write only the files that `figures` still has. */
bool llvm_cov_write_lcov(const LlvmCov *cov, const Figures *figures, FILE *out, GError **error);
bool llvm_cov_write_html(const LlvmCov *cov, const Figures *figures, const char *folder,
                         GError **error);
