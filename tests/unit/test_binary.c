/* Coverage mappings and program headers that no compiler at hand writes. */
#include "shared/base/writer.h"
#include "shared/binary/formula.h"
#include "shared/binary/platform.h"
#include "shared/profile/names.h"
#include "tests/unit/checks.h"

#define SOUND_FILES LITERAL("\2\x0c\0\2/b\x08../s/a.c")

/* One file, the second of the list. One expression, counter 0 less counter 1. */
#define FUNCTION_START "\1\1\1\1\5"

static GString *file_section(Bytes list, uint32_t version) {
    GString *section = g_string_new(NULL);
    write_u32(section, 0);
    write_u32(section, (uint32_t)list.size);
    write_u32(section, 0);
    write_u32(section, version);
    write_bytes(section, list);
    return section;
}

static void append_function(GString *section, Bytes encoded) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    write_padding(section);
    write_u64(section, 1);
    write_u32(section, (uint32_t)encoded.size);
    write_u64(section, 2);
    write_u64(section, name_hash(md5, SOUND_FILES));
    write_bytes(section, encoded);
}

/* With the counters 7 and 5. */
static void describe(const MappedFunction *function, void *text) {
    const char *source = mapped_function_source(function);
    g_string_append(text, source ? source : "nowhere");
    g_autofree uint64_t *counts =
        mapped_function_counts(function, LITERAL("\7\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0"));
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        g_string_append_printf(text, " %c %u:%u-%u:%d=%d", "CESGBDM"[region->kind],
                               region -> first_line, region -> first_column, region -> last_line,
                               (int)region -> end_column, (int)counts[i]);
    }
    g_string_append_c(text, ';');
}

static char *describe_all(const GString *functions, GError **error) {
    g_autoptr(GString) files = file_section(SOUND_FILES, 6);
    g_autoptr(CoverageMapping) mapping =
        coverage_mapping_new(bytes_written(files), bytes_written(functions), NULL);
    GString *text = g_string_new(NULL);
    bool whole = coverage_mapping_each(mapping, describe, text, error);
    g_assert_true(whole == !*error);
    return g_string_free(text, FALSE);
}

static void test_unusual_functions(void) {
    g_autoptr(GString) functions = g_string_new(NULL);
    append_function(functions, LITERAL("\1\1\2\1\5\1\5\4"
                                       "\2\3\1\4\2"                   /* a difference */
                                       "\7\1\5\0\x89\x80\x80\x80\x08" /* a sum, in a gap */
                                       "\x10\1\0\1\0"                 /* whole lines */
                                       "\x25\0\1\0\2"));              /* an absent counter */
    append_function(functions, LITERAL("\1\1\1\3\1\1\3\1\1\0\2"));    /* a sum of itself and 7 */
    append_function(functions, LITERAL("\1\1\0\1\4\1\1\0\2"));        /* it expands itself */
    g_autoptr(GError) error = NULL;
    g_autofree char *text = describe_all(functions, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(text, ==,
                    "/s/a.c C 3:1-7:2=2 G 4:5-4:9=12 S 5:1-6:-1=0 C 5:1-5:2=0;"
                    "/s/a.c C 1:1-1:2=7;"
                    "nowhere E 1:1-1:2=0;");
}

static void test_damaged_functions(void) {
    const Bytes damaged[] = {
        LITERAL("\1\2\0\0"),                                      /* a file that is not listed */
        LITERAL("\1\1\xff\xff\xff\xff\x0f"),                      /* 4 billion expressions */
        LITERAL(FUNCTION_START "\1\6\1\1\0\2"),                   /* the second of one expression */
        LITERAL(FUNCTION_START "\1\x0c\1\1\0\2"),                 /* the second of one file */
        LITERAL(FUNCTION_START "\1\x38\1\1\0\2"),                 /* an unknown kind */
        LITERAL(FUNCTION_START "\1\1\1\x80\x80\x80\x80\x10\0\2"), /* a column of 33 bits */
        LITERAL(FUNCTION_START "\1\1\1\1\xff\xff\xff\xff\x0f\2"), /* and such a last line */
        LITERAL(FUNCTION_START "\1\1\1\1\0"),                     /* cut short */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        g_autoptr(GString) functions = g_string_new(NULL);
        append_function(functions, LITERAL(FUNCTION_START "\1\1\1\1\0\2"));
        append_function(functions, damaged[i]);
        g_autoptr(GError) error = NULL;
        g_autofree char *text = describe_all(functions, &error);
        g_assert_cmpstr(text, ==, "/s/a.c C 1:1-1:2=7;");
        assert_refused(error, "its coverage mapping is damaged (at byte 40 of its functions)");
    }
}

static void test_damaged_file_lists(void) {
    const char *damaged = "its coverage mapping is damaged (at byte 0 of its file names)";
    const struct {
        Bytes list;
        uint32_t version;
        const char *message;
    } cases[] = {
        {SOUND_FILES, 2, "its coverage mapping has version 2, and covfarm reads versions 3 to 6 *"},
        {SOUND_FILES, 7, "its coverage mapping has version 7, and covfarm reads versions 3 to 6 *"},
        {LITERAL("\1\4\0\2/b"), 6, damaged}, /* cut short */
        {LITERAL("\2\3\0\2/b"), 6, damaged}, /* a name too few */
        {LITERAL("\1\3\3zip"), 6, damaged},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) files = file_section(cases[i].list, cases[i].version);
        g_autoptr(GError) error = NULL;
        g_assert_null(coverage_mapping_new(bytes_written(files), (Bytes){0}, &error));
        assert_refused(error, cases[i].message);
    }
}

static void assert_needs(Bytes file, const char *foreign, const char *interpreter,
                         const char *command) {
    g_auto(ProgramNeeds) needs = program_needs(file);
    g_assert_cmpstr(needs.foreign, ==, foreign);
    g_assert_cmpstr(needs.interpreter, ==, interpreter);
    g_assert_cmpstr(needs.command, ==, command);
    g_assert_null(needs.loader);
}

static void test_program_needs(void) {
    assert_needs(LITERAL("#! /usr/bin/env -S perl -w\n"), NULL, "/usr/bin/env", "perl");
    assert_needs(LITERAL("#!/usr/bin/env A=b perl\n"), NULL, "/usr/bin/env", NULL);
    assert_needs(LITERAL("#!/usr/bin/env\nperl\n"), NULL, "/usr/bin/env", NULL);
    assert_needs(LITERAL("#!"), NULL, NULL, NULL);
    assert_needs(LITERAL("MZ is a text"), NULL, NULL, NULL);
    const uint8_t windows[68] = {'M', 'Z', [60] = 64, [64] = 'P', 'E'};
    assert_needs((Bytes){windows, sizeof windows}, "Windows", NULL, NULL);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mapping/unusual-functions", test_unusual_functions);
    g_test_add_func("/mapping/damaged-functions", test_damaged_functions);
    g_test_add_func("/mapping/damaged-file-lists", test_damaged_file_lists);
    g_test_add_func("/program/needs", test_program_needs);
    return g_test_run();
}
