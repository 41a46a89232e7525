#include "shared/base/log.h"

#include "shared/base/json.h"

#include <stdio.h>
#include <string.h>

static LogLevel least_level = LOG_LEVEL_INFO;

void log_set_level(LogLevel least) {
    least_level = least;
}

bool log_is_silent(void) {
    return least_level == LOG_LEVEL_SILENT;
}

const char *log_format_number(char buffer[static 24], gint64 number) {
    snprintf(buffer, 24, "%" G_GINT64_FORMAT, number);
    return buffer;
}

static void append_value(GString *line, const char *value) {
    if (*value && !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:@")]) {
        g_string_append(line, value);
        return;
    }
    json_auto_t *string = json_text(value);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append(line, quoted);
}

void log_event(LogLevel level, const char *event, ...) {
    if (level < least_level)
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "time=%s level=%s event=%s", time,
                    level == LOG_LEVEL_INFO ? "info" : "warning", event);
    va_list pairs;
    va_start(pairs, event);
    for (const char *key; (key = va_arg(pairs, const char *));) {
        g_string_append_printf(line, " %s=", key);
        append_value(line, va_arg(pairs, const char *));
    }
    va_end(pairs);
    g_string_append_c(line, '\n');
    fputs(line->str, stderr);
}
