#include "shared/base/plain_text.h"

#include <stdio.h>
#include <unistd.h>

enum {
    ESCAPE = 0x1b,
    C1_FIRST_BYTE = 0xc2, /* of U+0080 to U+009F in UTF-8, which terminals also obey */
};

static bool is_between(Bytes text, size_t at, uint8_t low, uint8_t high) {
    return at < text.size && text.data[at] >= low && text.data[at] <= high;
}

static bool is_at(Bytes text, size_t at, uint8_t byte) {
    return is_between(text, at, byte, byte);
}

/* A string, such as a title or a link, ends with a bell or ESC \. If its line has neither, its
 * characters are taken to be text. */
static size_t end_of_string(Bytes text, size_t start) {
    size_t at = start;
    while (is_between(text, at, ' ', UINT8_MAX))
        at++;
    if (is_at(text, at, '\a'))
        return at + 1;
    return is_at(text, at, ESCAPE) && is_at(text, at + 1, '\\') ? at + 2 : start;
}

/* `at` is the place after the ESC. */
static size_t end_of_sequence(Bytes text, size_t at) {
    if (is_between(text, at, 'P', '_') && strchr("]PX^_", text.data[at]))
        return end_of_string(text, at + 1);
    bool has_parameters = is_at(text, at, '[');
    at += has_parameters;
    while (is_between(text, at, ' ', has_parameters ? '?' : '/'))
        at++;
    return at + is_between(text, at, '0', '~');
}

/* It goes by what has been written, since removing a byte joins its neighbours. */
static bool completes_control(const GString *plain, uint8_t byte) {
    return byte >= 0x80 && byte <= 0x9f && plain->len > 0 &&
           (uint8_t)plain->str[plain->len - 1] == C1_FIRST_BYTE;
}

char *plain_text(Bytes text) {
    GString *plain = g_string_sized_new(text.size);
    for (size_t at = 0; at < text.size;) {
        uint8_t byte = text.data[at++];
        if (byte == ESCAPE)
            at = end_of_sequence(text, at);
        else if (completes_control(plain, byte))
            g_string_truncate(plain, plain->len - 1);
        else if (byte == '\r' && !is_at(text, at, '\n'))
            g_string_append_c(plain, '\n');
        else if (byte == '\t' || byte == '\n' || !g_ascii_iscntrl(byte))
            g_string_append_c(plain, (char)byte);
    }
    return g_string_free(plain, FALSE);
}

static void write_plain(const char *text, FILE *out) {
    g_autofree char *plain = plain_text(bytes_of_text(text));
    fputs(plain, out);
}

static void write_output(const char *text) {
    write_plain(text, stdout);
}

static void write_error(const char *text) {
    write_plain(text, stderr);
}

void plain_text_filter_messages(void) {
    g_set_print_handler(write_output);
    g_set_printerr_handler(write_error);
}

/* An answer may have 100,000 lines, so the system is asked only once. */
static void *find_terminal(void *unused G_GNUC_UNUSED) {
    return isatty(STDOUT_FILENO) ? stdout : NULL;
}

void print_answer(const char *format, ...) {
    static GOnce terminal = G_ONCE_INIT;
    va_list arguments;
    va_start(arguments, format);
    if (g_once(&terminal, find_terminal, NULL)) {
        g_autofree char *text = g_strdup_vprintf(format, arguments);
        write_output(text);
    } else {
        vprintf(format, arguments);
    }
    va_end(arguments);
}
