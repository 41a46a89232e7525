/* Tells which of a profile's function names a person means. An index has up to a million names, so
 * only those that hold the query's last identifier are demangled. */
#pragma once

#include "shared/base/bytes.h"

typedef struct FunctionQuery FunctionQuery;

/* A symbol, or a C++ or Rust name with as much of its scope, template arguments and parameters as
 * the asker cares to give: "parse", "AsmParser::parse", "max<int>", "parse(char const*)". With
 * "file:" in front, only the static functions that the profile names with that file. */
FunctionQuery *function_query_new(const char *text);
void function_query_free(FunctionQuery *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionQuery, function_query_free)

bool function_query_matches(const FunctionQuery *query, const char *profile_name);

bool function_is_static(const char *profile_name); /* whether it has a "file:" in front */

/* As the source would spell it, with its parameters. A static function keeps its "file:". */
char *function_readable_name(const char *profile_name);

/* The same without the file in front of a static function. */
char *function_plain_name(const char *profile_name);

/* The same without the parameters too. */
char *function_short_name(const char *profile_name);
