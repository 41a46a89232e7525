#pragma once

#include <jansson.h>
#include <stdint.h>

/* A JSON string from a name, path or output. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *text);

/* The members of an object that may be NULL or lack them: "" and 0 then. */
const char *json_text_at(const json_t *object, const char *key);
int64_t json_integer_at(const json_t *object, const char *key);
