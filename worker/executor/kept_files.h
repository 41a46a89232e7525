/* Reads a failed test's private folder for --keep-failed. */
#pragma once

#include "shared/job/kept_tests.h"

/* Adds the folders, and then the files from the smallest up, as far as the limits for a test allow.
 * Says what it leaves out. It follows no link. No process may still be using the folder, which need
 * not exist. */
void kept_files_add(KeptTest *test, const char *folder);
