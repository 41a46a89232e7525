/* For --per-test: tells what each finished test reached. It runs in the executor because only that
 * is sure to see the binaries. Each probe map is stored under <scratch>/modules before a Collected
 * message names it. Thread-safe. */
#pragma once

#include "proto/executor.pb-c.h"

#include <glib.h>
#include <stdbool.h>

typedef struct Tracker Tracker;

Tracker *tracker_new(const char *scratch);
void tracker_free(Tracker *tracker); /* accepts NULL */

/* Adds a HitSet for each module that counts. An error is the machine's fault. */
bool tracker_add_hit_sets(Tracker *tracker, Collected *collected, GError **error);
