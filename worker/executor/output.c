#include "worker/executor/output.h"

#include <string.h>

static const size_t END_SIZE = 2 << 20;
static const size_t GAP_NOTE_ROOM = 64;

Output output_new(void) {
    return (Output){.kept = g_string_new(NULL), .end_size = END_SIZE};
}

void output_clear(Output *output) {
    if (output->kept)
        g_string_free(output->kept, TRUE);
    *output = (Output){0};
}

void output_reset(Output *output) {
    g_string_truncate(output->kept, 0);
    output->dropped = 0;
}

void output_append(Output *output, const void *data, size_t size) {
    g_string_append_len(output->kept, data, (gssize)size);
    if (output->kept->len > 3 * output->end_size) {
        size_t excess = output->kept->len - (2 * output->end_size);
        g_string_erase(output->kept, (gssize)output->end_size, (gssize)excess);
        output->dropped += excess;
    }
}

void output_remark(Output *output, const char *format, ...) {
    GString *kept = output->kept;
    if (kept->len > 0 && kept->str[kept->len - 1] != '\n')
        g_string_append_c(kept, '\n');
    g_string_append(kept, "covfarm: ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(kept, format, arguments);
    va_end(arguments);
    g_string_append_c(kept, '\n');
}

bool output_contains(const Output *output, const char *text) {
    return memmem(output->kept->str, output->kept->len, text, strlen(text)) != NULL;
}

GString *output_excerpt(const Output *output, size_t limit) {
    const GString *kept = output->kept;
    if (kept->len <= limit)
        return g_string_new_len(kept->str, (gssize)kept->len);
    size_t end_size = (limit - GAP_NOTE_ROOM) / 2;
    GString *excerpt = g_string_new_len(kept->str, (gssize)end_size);
    g_string_append_printf(excerpt, "\n[covfarm: %" G_GUINT64_FORMAT " bytes left out]\n",
                           output->dropped + kept->len - (2 * end_size));
    return g_string_append_len(excerpt, kept->str + kept->len - end_size, (gssize)end_size);
}
