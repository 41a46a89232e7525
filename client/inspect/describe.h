/* Sets the keys of a file's description. */
#pragma once

#include <jansson.h>
#include <stdint.h>

json_t *json_count(uint64_t count); /* stops at 2^63 - 1, as does describe_number */

void describe_number(json_t *description, const char *key, uint64_t number);
void describe_text(json_t *description, const char *key, const char *text); /* need not be UTF-8 */
void describe_kind(json_t *description, uint64_t flags); /* a profile's, as "kind" */
