#include "cli/commands/commands.h"
#include "cli/commands/question.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "coverage/query/function_query.h"
#include "shared/base/plain_text.h"

static const Usage usage = {
    .arguments = "TEST",
    .summary = "Prints the lines that a test reaches, as SOURCE:FIRST-LAST, or its functions.",
    .examples = "  covfarm reached-by --per-test mc.index 'LLVM :: MC/ELF/align.s'\n"
                "  covfarm reached-by --per-test mc.index --functions 'LLVM :: MC/ELF/align.s'\n",
};

typedef struct {
    TestIndex *index;
    uint32_t test;
    bool mangled;
    GHashTable *known;
    GString *answer;
} Trace;

static bool find_test(Trace *trace, const char *name, GError **error) {
    for (trace->test = 0; trace->test < index_test_count(trace->index); trace->test++)
        if (g_str_equal(index_tests(trace->index)[trace->test].name, name))
            return true;
    return fail(error, ERROR_INVALID, "the index has no test '%s'", name);
}

static bool reaches(const Trace *trace, SetList sets) {
    return index_sets_have(trace->index, sets, trace->test, trace->known);
}

static void trace_function(const char *name, SetList sets, void *context) {
    Trace *trace = context;
    if (!reaches(trace, sets))
        return;
    g_autofree char *readable = trace->mangled ? NULL : function_readable_name(name);
    g_string_append_printf(trace->answer, "%s\n", readable ? readable : name);
}

static void trace_source(const Trace *trace, uint32_t number) {
    g_autoptr(IndexedSource) source = index_source(trace->index, number);
    const Span *spans = (const Span *)source->lines->data;
    for (guint i = 0; i < source->lines->len; i++) {
        if (!reaches(trace, spans[i].sets))
            continue;
        uint32_t first_line = spans[i].first_line;
        while (i + 1 < source->lines->len && spans[i + 1].first_line == spans[i].last_line + 1 &&
               reaches(trace, spans[i + 1].sets))
            i++;
        g_string_append_printf(trace->answer, "%s:%u-%u\n",
                               (char *)index_paths(trace->index)->pdata[number], first_line,
                               spans[i].last_line);
    }
}

ExitCode command_reached_by(int argc, char **argv) {
    g_autofree char *path = NULL;
    g_auto(GStrv) names = NULL;
    gboolean functions = FALSE;
    gboolean symbols = FALSE;
    const GOptionEntry entries[] = {
        PER_TEST_OPTION(&path),
        {"functions", 0, 0, G_OPTION_ARG_NONE, &functions, "Print functions, demangled", NULL},
        {"symbols", 0, 0, G_OPTION_ARG_NONE, &symbols, "Print functions as the profile names them",
         NULL},
        WORDS_OPTION(&names),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    if (project_file_parse(context, SECTION_JOB_OUTPUTS, argc, argv, &error) &&
        (!names || names[1]))
        fail(&error, ERROR_INVALID, "name one test, in quotes; see '%s --help'", g_get_prgname());
    g_autoptr(TestIndex) index = error ? NULL : question_open(path, NULL, &error);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) answer = g_string_new(NULL);
    Trace trace = {.index = index, .mangled = symbols, .known = known, .answer = answer};
    if (!index || !names || !find_test(&trace, names[0], &error))
        return report_error(error, EXIT_USAGE);

    if (functions || symbols)
        index_each_function(index, trace_function, &trace);
    else if (index_paths(index)->len == 0)
        fail(&error, ERROR_INVALID, "the programs had no coverage mapping: ask for --functions");
    else
        for (uint32_t i = 0; i < index_paths(index)->len; i++)
            trace_source(&trace, i);
    if (!question_check(index, &error))
        return report_error(error, EXIT_USAGE);
    print_answer("%s", answer->str);
    if (index_tests(index)[trace.test].uncertain)
        g_printerr("covfarm: it may reach more: it did not run, or lost a process's counts\n");
    return question_close(index);
}
