#include "coverage/report/lcov.h"

#include "coverage/engine/parallel.h"
#include "coverage/report/file_detail.h"

#include <string.h>

enum {
    FILES_AT_ONCE = 128,
    LONGEST_FIELD = 32, /* a keyword and a number */
};

/* LLVM's file has millions of numbers, for which printf is too slow, and so is a call to append. */
static inline void put_number(GString *out, const char *before, uint64_t number) {
    size_t length = out->len;
    if (length + LONGEST_FIELD >= out->allocated_len)
        g_string_set_size(out, length + LONGEST_FIELD);
    char *end = mempcpy(out->str + length, before, strlen(before));
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    out->len = (size_t)(end + 1 - out->str);
    end[1] = '\0';
    do
        *end-- = (char)('0' + (number % 10));
    while (number /= 10);
}

/* The format has no way to escape the end of a line. */
static void put_name(GString *out, const char *before, const char *name) {
    g_string_append(out, before);
    for (size_t length;; name += length + 1) {
        length = strcspn(name, "\r\n");
        g_string_append_len(out, name, (gssize)length);
        if (!name[length])
            return;
        g_string_append_c(out, '?');
    }
}

static void put_share(GString *out, const char *found, const char *hit, Share share) {
    put_number(out, found, share.count);
    put_number(out, hit, share.covered);
}

static void put_functions(GString *out, const GArray *functions) {
    const SourceFunction *all = (const SourceFunction *)functions->data;
    for (guint i = 0; i < functions->len; i++) {
        put_number(out, "\nFN:", all[i].extent.first_line);
        put_name(out, ",", all[i].name);
    }
    for (guint i = 0; i < functions->len; i++) {
        put_number(out, "\nFNDA:", all[i].calls);
        put_name(out, ",", all[i].name);
    }
}

static void put_lines(GString *out, const GArray *runs) {
    for (guint i = 0; i < runs->len; i++) {
        const LineRun *run = &g_array_index(runs, LineRun, i);
        for (uint64_t line = run->first_line; line <= run->last_line; line++) {
            put_number(out, "\nDA:", line);
            put_number(out, ",", run->count);
        }
    }
}

/* On each line, the conditions are numbered, and so are their outcomes. */
static void put_branches(GString *out, const GArray *branches) {
    const Point *all = (const Point *)branches->data;
    uint64_t condition = 0;
    uint64_t outcome = 0;
    for (guint first = 0, end; first < branches->len; first = end, condition++) {
        uint32_t line = all[first].extent.first_line;
        if (first > 0 && all[first - 1].extent.first_line != line)
            condition = outcome = 0;
        end = first + 1;
        end += end < branches->len && points_are_one_condition(&all[first], &all[end]);
        bool was_reached = all[first].count || all[end - 1].count;
        for (guint i = first; i < end; i++) {
            put_number(out, "\nBRDA:", line);
            put_number(out, ",", condition);
            put_number(out, ",", outcome++);
            if (was_reached)
                put_number(out, ",", all[i].count);
            else
                g_string_append(out, ",-");
        }
    }
}

typedef struct {
    FileFigures **files;
    guint count;
    GString *records[FILES_AT_ONCE];
    GError *errors[FILES_AT_ONCE];
} Batch;

static void make_record(const Figures *figures, Batch *batch, size_t number) {
    const FileFigures *file = batch->files[number];
    GString *out = batch->records[number] = g_string_new(NULL);
    g_autoptr(SourceCoverage) coverage =
        file_coverage(figures, file, SOURCE_LINES | SOURCE_BRANCHES | SOURCE_WITHOUT_SHARES,
                      &batch->errors[number]);
    if (!coverage)
        return;
    put_name(out, "SF:", file->path);
    put_functions(out, coverage->functions);
    put_share(out, "\nFNF:", "\nFNH:", file->shares.of[MEASURE_FUNCTIONS]);
    put_lines(out, coverage->lines);
    put_branches(out, coverage->branches);
    put_share(out, "\nBRF:", "\nBRH:", file->shares.of[MEASURE_BRANCHES]);
    put_share(out, "\nLF:", "\nLH:", file->shares.of[MEASURE_LINES]);
    g_string_append(out, "\nend_of_record\n");
}

/* With `out` NULL it only frees the records. */
static void write_batch(Batch *batch, FILE *out) {
    for (guint i = 0; i < batch->count; i++) {
        g_autoptr(GString) record = batch->records[i];
        if (out)
            fwrite(record->str, 1, record->len, out);
    }
}

/* One batch is written while the next is made. */
typedef struct {
    const Figures *figures;
    FILE *out;
    Batch made;
    Batch next;
} Writing;

static void write_or_make(size_t number, void *context) {
    Writing *writing = context;
    if (number == 0)
        write_batch(&writing->made, writing->out);
    else
        make_record(writing->figures, &writing->next, number - 1);
}

bool lcov_write(const Figures *figures, FILE *out, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    Writing writing = {.figures = figures, .out = out};
    bool sound = true;
    for (guint first = 0; sound && first < files->len; first += FILES_AT_ONCE) {
        writing.next = (Batch){.files = (FileFigures **)files->pdata + first,
                               .count = MIN(files->len - first, FILES_AT_ONCE)};
        parallel_for(1 + writing.next.count, write_or_make, &writing);
        sound = propagate_first_error(writing.next.errors, writing.next.count, error);
        writing.made = writing.next;
    }
    write_batch(&writing.made, sound ? out : NULL);
    return sound;
}
