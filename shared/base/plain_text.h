/* A test's name or output may hold a terminal's escape sequences, which could move the cursor, hide
 * the closing lines or change the window's title. So what covfarm prints for people is plain text.
 */
#pragma once

#include "shared/base/bytes.h"

/* A copy without escape sequences and control characters, apart from tabs and line ends. Each line
 * end, and each lone carriage return, becomes "\n". Other bytes stay, even if they are not UTF-8.
 */
char *plain_text(Bytes text);

/* From now on, g_print and g_printerr write plain text. Use them for any text from outside. */
void plain_text_filter_messages(void);

/* Prints names that another command may read: exactly as they are, except to a terminal. */
void print_answer(const char *format, ...) G_GNUC_PRINTF(1, 2);
