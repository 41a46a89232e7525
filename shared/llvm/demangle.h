#pragma once

#include <glib.h>

/* For each of a profile's function names, which are single lines, the one that people know it by.
 * The file in front of a static function is dropped. Without a working llvm-cxxfilt, C++ and Rust
 * names stay mangled. */
GStrv demangle_names(const char *const *names);
