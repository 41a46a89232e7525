/* A program that no test runs is in no job's figures. So when a program's last test goes, its
 * sources vanish and the total may even rise. This tells such sources from deleted ones. */
#pragma once

#include "coverage/bundle/bundle.h"

/* For each module of the earlier bundle, whether the later one has fewer of its name. A version or
 * cargo's hash at the end of a name does not count. The caller frees the result. */
bool *programs_missing(const Bundle *before, const Bundle *now);

/* The path of such a module if no other had code from the file, or else NULL. */
const char *program_that_took(const Bundle *before, const bool *missing, const BundleFile *file);
