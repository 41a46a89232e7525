#pragma once

#include <glib.h>
#include <stdbool.h>

#define STORE_FILE "state.db"
#define TREES_FILE "trees.db"
#define TIMES_FILE "times.db"

/* Makes the folder if need be, and takes it for this process until that ends. Refuses one that
 * another coordinator has, and warns of one on a network file system. */
bool state_folder_claim(const char *path, GError **error);
