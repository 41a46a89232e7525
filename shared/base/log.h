/* The log of a coordinator or a worker: one logfmt line an event, on standard error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_SILENT,
} LogLevel;

void log_set_level(LogLevel least);
bool log_is_silent(void);

/* After the event's name come pairs of a key and a string, then NULL. */
void log_event(LogLevel level, const char *event, ...) G_GNUC_NULL_TERMINATED;

#define log_info(...) log_event(LOG_LEVEL_INFO, __VA_ARGS__, NULL)
#define log_warning(...) log_event(LOG_LEVEL_WARNING, __VA_ARGS__, NULL)

/* A number as a value for log_event; it lasts to the end of the block. */
#define LOG_NUMBER(number) log_format_number((char[24]){0}, (gint64)(number))
const char *log_format_number(char buffer[static 24], gint64 number);
