#include "coverage/site/json_writer.h"

#include "shared/base/json.h"
#include "shared/base/writer.h"

static void separate(GString *out) {
    int last = out->len > 0 ? out->str[out->len - 1] : '[';
    if (last != '[' && last != '{' && last != ':')
        g_string_append_c(out, ',');
}

void put_open(GString *out, char bracket) {
    separate(out);
    g_string_append_c(out, bracket);
}

void put_close(GString *out, char bracket) {
    g_string_append_c(out, bracket);
}

void put_key(GString *out, const char *literal) {
    put_open(out, '"');
    g_string_append(g_string_append(out, literal), "\":");
}

void put_list(GString *out, const char *key) {
    put_key(out, key);
    put_open(out, '[');
}

void put_number(GString *out, uint64_t number) {
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + (number % 10));
    while (number /= 10);
    separate(out);
    while (count > 0)
        g_string_append_c(out, digits[--count]);
}

static int append_piece(const char *piece, size_t size, void *out) {
    write_bytes(out, (Bytes){(const uint8_t *)piece, size});
    return 0;
}

void put_value(GString *out, json_t *value) {
    separate(out);
    json_dump_callback(value, append_piece, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(13));
    json_decref(value);
}

void put_text(GString *out, const char *text) {
    put_value(out, json_text(text));
}

void put_written(GString *out, const GString *values) {
    if (values->len > 0)
        separate(out);
    write_bytes(out, bytes_written(values));
}

void put_numbers(GString *out, const uint64_t *numbers, size_t count) {
    put_open(out, '[');
    for (size_t i = 0; i < count; i++)
        put_number(out, numbers[i]);
    put_close(out, ']');
}
