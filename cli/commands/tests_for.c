#include "cli/commands/commands.h"
#include "cli/commands/question.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "coverage/query/place.h"
#include "shared/base/plain_text.h"

static const Usage usage = {
    .arguments = "NAME|SOURCE[:NAME|:LINE[-LAST]]...",
    .summary = "Prints the tests that reach any of these functions, files or lines, one a line.\n"
               "A name may be mangled or not. The end of a path is enough.",
    .examples = "  covfarm tests-for --per-test mc.index AsmParser::parseDirectiveFill\n"
                "  covfarm tests-for --per-test mc.index MC/MCExpr.cpp:812\n"
                "  covfarm tests-for --per-test mc.index MCDwarf.cpp > dwarf.txt\n",
};

static void print_tests(const TestIndex *index, const TestSet *reaching) {
    const IndexedTest *tests = index_tests(index);
    uint32_t uncertain = 0;
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        if (test_set_has(reaching, i))
            print_answer("%s\n", tests[i].name);
        else
            uncertain += tests[i].uncertain;
    }
    if (test_set_count(reaching) == 0)
        g_printerr("covfarm: no test reaches it\n");
    if (uncertain > 0)
        g_printerr("covfarm: %u more may reach it: they did not run, or lost a process's counts\n",
                   uncertain);
}

ExitCode command_tests_for(int argc, char **argv) {
    g_autofree char *path = NULL;
    g_auto(GStrv) places = NULL;
    const GOptionEntry entries[] = {PER_TEST_OPTION(&path), WORDS_OPTION(&places),
                                    G_OPTION_ENTRY_NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    if (project_file_parse(context, SECTION_JOB_OUTPUTS, argc, argv, &error) && !places)
        fail(&error, ERROR_INVALID, "name a function, a file or a line; see '%s --help'",
             g_get_prgname());
    g_autoptr(TestIndex) index = error ? NULL : question_open(path, NULL, &error);
    if (!index || !places)
        return report_error(error, EXIT_USAGE);

    g_auto(Gathering) reaching = index_gathering(index);
    for (char **place = places; *place && !error; place++)
        place_gather(index, *place, &reaching, &error);
    if (!question_check(index, &error))
        return report_error(error, EXIT_USAGE);
    print_tests(index, reaching.tests);
    return question_close(index);
}
