#pragma once

#include <glib.h>

/* Compiles one of CMake's regular expressions, to be matched against bytes. NULL if it is bad. */
GRegex *cmake_regex_new(const char *pattern);
