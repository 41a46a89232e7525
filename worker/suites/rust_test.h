/* --rust-test and --cargo: programs built with Rust's test harness, and documentation tests. */
#pragma once

#include <glib.h>

/* The names of the cases in the output of `PROGRAM --list`. Other lines are passed over. */
GStrv case_list_of_rust(const char *listing);
