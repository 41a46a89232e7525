/* The names of the cases that a test program lists. Whatever else it printed is passed over. */
#pragma once

#include <glib.h>

GStrv case_list_of_gtest(const char *listing);
