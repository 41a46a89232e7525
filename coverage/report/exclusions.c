/* The text gets a mask with one Fate for each byte. A region or branch has the fate of its first
 * byte, and a line the mildest fate of the code on it. */
#include "coverage/report/exclusions.h"

#include "coverage/diff/line_map.h"
#include "coverage/report/places.h"

#define MARKER "LCOV_EXCL_"

typedef enum {
    KEPT,
    LEFT_OUT_BRANCHES,
    LEFT_OUT_UNLESS_RUN, /* the labels and braces around a macro */
    LEFT_OUT,
} Fate;

typedef struct {
    Bytes text;
    GArray *lines;  /* of Bytes */
    char *code;     /* the text, with spaces in place of its comments and literals */
    uint8_t *fates; /* for each byte, and one more */
} Mask;

static void mask_clear(Mask *mask) {
    g_array_unref(mask->lines);
    g_free(mask->code);
    g_free(mask->fates);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mask, mask_clear)

static void mask_raise(Mask *mask, size_t start, size_t end, Fate fate) {
    for (size_t i = start; i < end; i++)
        mask->fates[i] = MAX(mask->fates[i], fate);
}

static bool holds(Bytes text, const char *word) {
    return text.size > 0 && memmem(text.data, text.size, word, strlen(word));
}

static size_t line_start(const Mask *mask, guint place) {
    return (size_t)(g_array_index(mask->lines, Bytes, place).data - mask->text.data);
}

/* With the line's end, so that an empty line has a byte too. */
static size_t line_end(const Mask *mask, guint place) {
    return line_start(mask, place) + g_array_index(mask->lines, Bytes, place).size + 1;
}

/* ---- Markers ---- */

/* As lcov's manual says, a section has the line of its START and not that of its STOP. */
static uint32_t mark_sections(Mask *mask, const char *prefix, Fate fate) {
    g_autofree char *one = g_strconcat(prefix, "LINE", NULL);
    g_autofree char *start = g_strconcat(prefix, "START", NULL);
    g_autofree char *stop = g_strconcat(prefix, "STOP", NULL);
    uint32_t open = 0;
    for (guint i = 0; i < mask->lines->len; i++) {
        Bytes line = g_array_index(mask->lines, Bytes, i);
        if (holds(line, one))
            mask_raise(mask, line_start(mask, i), line_end(mask, i), fate);
        if (!open && holds(line, start))
            open = i + 1;
        if (open && holds(line, stop)) {
            mask_raise(mask, line_start(mask, open - 1), line_start(mask, i), fate);
            open = 0;
        }
    }
    return open;
}

/* ---- Macros ---- */

static bool is_in_word(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

static size_t size_through(const char *text, size_t skipped, const char *end) {
    const char *found = strstr(text + skipped, end);
    return found ? (size_t)(found - text) + strlen(end) : strlen(text);
}

/* R"word(...)word" */
static size_t raw_string_size(const char *text) {
    size_t word = strcspn(text + 1, "( \n\"");
    g_autofree char *end = g_strdup_printf(")%.*s\"", (int)word, text + 1);
    return text[1 + word] == '(' ? size_through(text, 1, end) : 0;
}

/* Of the comment or literal that begins here, or 0. A quote that opens no character is one of
 * Rust's lifetimes, or separates digits. A string ends with its line at the latest, so that a stray
 * quote hides little. */
static size_t non_code_size(const char *text, char previous) {
    if (text[0] == '/' && text[1] == '/')
        return strcspn(text, "\n");
    if (text[0] == '/' && text[1] == '*')
        return size_through(text, 2, "*/");
    if (text[0] == '\'' && text[1] && text[2]) {
        size_t quote = text[1] == '\\' ? 3 : 2;
        return text[quote] == '\'' ? quote + 1 : 0;
    }
    if (text[0] != '"')
        return 0;
    size_t size = previous == 'R' ? raw_string_size(text) : 0;
    if (size > 0)
        return size;
    for (size = 1; text[size] && text[size] != '"' && text[size] != '\n';)
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] == '"');
}

static char *code_of(Bytes text) {
    char *code = g_malloc0(text.size + 1);
    for (size_t i = 0; i < text.size; i++)
        code[i] = (char)(text.data[i] ? text.data[i] : ' ');
    for (size_t i = 0; i < text.size;) {
        size_t size = non_code_size(code + i, (char)(i > 0 ? code[i - 1] : ' '));
        memset(code + i, ' ', size);
        i += MAX(size, 1);
    }
    return code;
}

static size_t skip_spaces(const char *code, size_t place) {
    while (g_ascii_isspace(code[place]))
        place++;
    return place;
}

static size_t skip_spaces_back(const char *code, size_t end) {
    while (end > 0 && g_ascii_isspace(code[end - 1]))
        end--;
    return end;
}

static bool has_word_at(const char *code, size_t place, const char *word) {
    return strncmp(code + place, word, strlen(word)) == 0 &&
           !is_in_word(code[place + strlen(word)]) && (place == 0 || !is_in_word(code[place - 1]));
}

/* After the arguments, if there are any, and the semicolon. */
static size_t end_of_use(const char *code, size_t name_end) {
    size_t end = name_end;
    size_t place = skip_spaces(code, end + (code[end] == '!'));
    for (int depth = 0; code[place] == '(' || (depth > 0 && code[place]); place++) {
        depth += (code[place] == '(') - (code[place] == ')');
        if (depth == 0) {
            end = place + 1;
            break;
        }
    }
    place = skip_spaces(code, end);
    return code[place] == ';' ? place + 1 : end;
}

/* The start of the `{`, `else`, label or Rust pattern that ends here, or else `end` itself. */
static size_t start_of_opener(const char *code, size_t end) {
    if (end >= 1 && code[end - 1] == '{')
        return end - 1;
    if (end >= strlen("else") && has_word_at(code, end - strlen("else"), "else"))
        return end - strlen("else");
    bool is_arm = end >= 2 && code[end - 2] == '=' && code[end - 1] == '>';
    if (!is_arm && (end == 0 || code[end - 1] != ':'))
        return end;
    size_t start = end - 1;
    for (; start > 0 && !strchr(";{}\n", code[start - 1]); start--)
        if (has_word_at(code, start - 1, "case") || has_word_at(code, start - 1, "default"))
            return start - 1;
    return is_arm ? start : end;
}

/* `default: unreachable(); }` has nothing in it but the macro, so all of that goes with the use. */
static void mark_surroundings(Mask *mask, size_t start, size_t end) {
    const char *code = mask->code;
    size_t next = skip_spaces(code, end);
    if (has_word_at(code, next, "break"))
        next = skip_spaces(code, end_of_use(code, next + strlen("break")));
    if (code[next] != '}' && code[next] != ',' && !has_word_at(code, next, "case") &&
        !has_word_at(code, next, "default"))
        return;
    next += code[next] == '}' || code[next] == ',';
    for (size_t last = skip_spaces_back(code, start); start_of_opener(code, last) < last;
         last = skip_spaces_back(code, start))
        start = start_of_opener(code, last);
    mask_raise(mask, start, next, LEFT_OUT_UNLESS_RUN);
}

static void mark_uses(Mask *mask, const char *macro) {
    for (size_t end = 0; end < mask->text.size;) {
        const char *found = memmem(mask->code + end, mask->text.size - end, macro, strlen(macro));
        if (!found)
            return;
        size_t start = (size_t)(found - mask->code);
        end = start + strlen(macro);
        if (has_word_at(mask->code, start, macro)) {
            end = end_of_use(mask->code, end);
            mask_raise(mask, start, end, LEFT_OUT);
            mark_surroundings(mask, start, end);
        }
    }
}

/* ---- Taking them out ---- */

static bool is_left_out(Fate fate, uint64_t count) {
    return fate == LEFT_OUT || (fate == LEFT_OUT_UNLESS_RUN && count == 0);
}

static Fate fate_at(const Mask *mask, const Extent *extent) {
    guint place = extent->first_line - 1;
    if (place >= mask->lines->len)
        return KEPT;
    size_t byte = line_start(mask, place) + MAX(extent->first_column, 1) - 1;
    return mask->fates[MIN(byte, line_end(mask, place) - 1)];
}

static Fate fate_of_line(const Mask *mask, guint place) {
    Fate mildest = LEFT_OUT;
    bool has_code = false;
    for (size_t i = line_start(mask, place); i + 1 < line_end(mask, place); i++) {
        if (!g_ascii_isspace(mask->code[i])) {
            mildest = MIN(mildest, mask->fates[i]);
            has_code = true;
        }
    }
    return has_code ? mildest : mask->fates[line_start(mask, place)];
}

/* A function begins at its brace. If that goes with a macro, so does the name before it. */
static void mark_signatures(Mask *mask, const GArray *functions) {
    for (guint i = 0; i < functions->len; i++) {
        const Extent *extent = &g_array_index(functions, SourceFunction, i).extent;
        if (fate_at(mask, extent) != LEFT_OUT_UNLESS_RUN)
            continue;
        size_t start = line_start(mask, extent->first_line - 1);
        mask_raise(mask, start,
                   MIN(start + extent->first_column, line_end(mask, extent->first_line - 1)),
                   LEFT_OUT_UNLESS_RUN);
    }
}

static void share_remove(Share *share, Share part) {
    share->count -= MIN(share->count, part.count);
    share->covered = MIN(share->covered - MIN(share->covered, part.covered), share->count);
}

static void append_line(GArray *runs, uint32_t first, uint32_t last, uint64_t count) {
    LineRun *latest = runs->len ? &g_array_index(runs, LineRun, runs->len - 1) : NULL;
    if (latest && latest->last_line + 1 == first && latest->count == count)
        latest->last_line = last;
    else
        g_array_append_val(runs, ((LineRun){first, last, count}));
}

static void remove_lines(const Mask *mask, SourceCoverage *coverage) {
    guint lines = mask->lines->len;
    g_autoptr(GArray) all = coverage->lines;
    coverage->lines = g_array_new(FALSE, FALSE, sizeof(LineRun));
    g_autofree Share *removed = g_new0(Share, lines + 1); /* in the end: up to each line */
    for (guint i = 0; i < all->len; i++) {
        LineRun run = g_array_index(all, LineRun, i);
        uint32_t line = MAX(run.first_line, 1);
        for (; line <= MIN(run.last_line, lines); line++) {
            if (is_left_out(fate_of_line(mask, line - 1), run.count))
                removed[line] = (Share){run.count > 0, 1};
            else
                append_line(coverage->lines, line, line, run.count);
        }
        if (line <= run.last_line)
            append_line(coverage->lines, line, run.last_line, run.count);
    }
    for (guint line = 1; line <= lines; line++) {
        removed[line].covered += removed[line - 1].covered;
        removed[line].count += removed[line - 1].count;
    }
    for (guint i = 0; i < coverage->functions->len; i++) {
        SourceFunction *function = &g_array_index(coverage->functions, SourceFunction, i);
        Share before = removed[MIN(MAX(function->extent.first_line, 1) - 1, lines)];
        Share through = removed[MIN(function->extent.last_line, lines)];
        share_remove(&function->shares.of[MEASURE_LINES],
                     (Share){through.covered - before.covered, through.count - before.count});
    }
}

static void remove_points(const Mask *mask, GArray *points, GArray *functions) {
    SourceFunction *all = (SourceFunction *)functions->data;
    guint kept = 0;
    for (guint i = 0; i < points->len; i++) {
        Point point = g_array_index(points, Point, i);
        Fate fate = fate_at(mask, &point.extent);
        if (!is_left_out(fate, point.count) &&
            (fate != LEFT_OUT_BRANCHES || point.measure == MEASURE_REGIONS)) {
            g_array_index(points, Point, kept++) = point;
            continue;
        }
        const SourceFunction *owner = function_around(functions, &point.extent);
        for (guint k = owner ? (guint)(owner - all) : functions->len;
             k < functions->len && functions_are_instances(owner, &all[k]); k++)
            share_remove(&all[k].shares.of[point.measure], (Share){point.count > 0, 1});
    }
    g_array_set_size(points, kept);
}

/* Instances count once, with the best figure of any, as in source.h. A function that begins in what
 * is left out no longer counts as one, but the rest of its lines do. */
static void recount(const Mask *mask, SourceCoverage *coverage) {
    SourceFunction *all = (SourceFunction *)coverage->functions->data;
    guint kept = 0;
    coverage->totals = (Shares){0};
    for (guint first = 0, end = 0; first < coverage->functions->len; first = end) {
        Shares best = {0};
        for (; end < coverage->functions->len && functions_are_instances(&all[first], &all[end]);
             end++) {
            for (Measure measure = 0; measure < MEASURES; measure++) {
                Share share = all[end].shares.of[measure];
                best.of[measure].covered = MAX(best.of[measure].covered, share.covered);
                best.of[measure].count = MAX(best.of[measure].count, share.count);
            }
        }
        if (is_left_out(fate_at(mask, &all[first].extent), best.of[MEASURE_FUNCTIONS].covered))
            best.of[MEASURE_FUNCTIONS] = (Share){0};
        else
            while (first < end)
                all[kept++] = all[first++];
        shares_add(&coverage->totals, &best);
    }
    g_array_set_size(coverage->functions, kept);
}

bool exclusions_may_apply(const Exclusions *exclusions, Bytes text) {
    for (char **macro = exclusions->macros; macro && *macro; macro++)
        if (holds(text, *macro))
            return true;
    return exclusions->markers && holds(text, MARKER);
}

uint32_t exclusions_apply(const Exclusions *exclusions, Bytes text, SourceCoverage *coverage) {
    g_auto(Mask) mask = {text, text_lines(text), code_of(text), g_malloc0(text.size + 1)};
    uint32_t open = 0;
    if (exclusions->markers && holds(text, MARKER)) {
        uint32_t open_branches = mark_sections(&mask, MARKER "BR_", LEFT_OUT_BRANCHES);
        open = mark_sections(&mask, MARKER, LEFT_OUT);
        open = open ? open : open_branches;
    }
    for (char **macro = exclusions->macros; macro && *macro; macro++)
        mark_uses(&mask, *macro);
    mark_signatures(&mask, coverage->functions);
    remove_lines(&mask, coverage);
    remove_points(&mask, coverage->regions, coverage->functions);
    remove_points(&mask, coverage->branches, coverage->functions);
    remove_points(&mask, coverage->conditions, coverage->functions);
    recount(&mask, coverage);
    return open;
}
