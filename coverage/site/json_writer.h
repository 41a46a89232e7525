/* Appends JSON to a GString, and places the commas. llc's pages hold several million numbers, and a
 * tree of Jansson's values for them would take longer to make than the figures do. */
#pragma once

#include "coverage/engine/lines.h"

#include <jansson.h>

void put_open(GString *out, char bracket); /* '[' or '{' */
void put_close(GString *out, char bracket);
void put_key(GString *out, const char *literal);
void put_list(GString *out, const char *key); /* the key, and its '[' */

void put_number(GString *out, uint64_t number);
void put_text(GString *out, const char *text); /* as json_text has it */
void put_value(GString *out, json_t *value);   /* takes the value over */
void put_written(GString *out, const GString *values);

void put_numbers(GString *out, const uint64_t *numbers, size_t count);

/* A list of these numbers. */
#define PUT_ROW(out, ...)                                                                          \
    put_numbers(out, (const uint64_t[]){__VA_ARGS__},                                              \
                sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

#define EXTENT_NUMBERS(extent)                                                                     \
    (extent).first_line, (extent).first_column, (extent).last_line, (extent).end_column
