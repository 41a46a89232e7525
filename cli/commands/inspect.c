#include "client/inspect/inspect.h"

#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "shared/base/json.h"
#include "shared/job/problem.h"

static const Usage usage = {
    .arguments = "FILE...",
    .summary = "Tells what a raw profile, an indexed profile or a binary holds, and what is wrong\n"
               "with a damaged one. The exit code is then 3.",
    .examples = "  covfarm inspect default.profraw\n"
                "  covfarm inspect --search build 1523706498_0.profraw\n"
                "  covfarm inspect --functions --json all.profdata\n"
                "  covfarm inspect build/bin/clang\n",
};

static void print_value(json_t *value) {
    if (json_is_string(value))
        g_print("%s", json_string_value(value));
    else if (json_is_integer(value))
        g_print("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", stdout);
    else if (json_array_size(value) == 0)
        fputs("none found", stdout);
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_value(json_array_get(value, i));
    }
}

static void print_records(json_t *records, int indent) {
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        g_print("%*s%s (%s): ", indent, "", json_text_at(record, "name"),
                json_text_at(record, "hash"));
        print_value(json_object_get(record, "counts"));
        putchar('\n');
    }
}

static void print_description(json_t *description, int indent) {
    const char *key;
    json_t *value;
    json_object_foreach(description, key, value) {
        if (g_str_equal(key, "modules")) {
            for (size_t i = 0; i < json_array_size(value); i++) {
                g_print("module %zu of %zu\n", i + 1, json_array_size(value));
                print_description(json_array_get(value, i), indent + 2);
            }
        } else if (g_str_equal(key, "records")) {
            g_print("%*srecords\n", indent, "");
            print_records(value, indent + 2);
        } else {
            g_autofree char *label = g_strdelimit(g_strdup(key), "_", ' ');
            g_print("%*s%-*s", indent, "", 20 - indent, label);
            print_value(value);
            putchar('\n');
        }
    }
}

static void print_text(json_t *description, const GPtrArray *problems) {
    print_description(description, 0);
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        g_print("%-20s%s [%s]\n", "problem", problem->message, problem->kind);
    }
}

static void print_json(json_t *description, const GPtrArray *problems) {
    json_t *list = json_array();
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        json_array_append_new(list, json_pack("{s:s, s:o}", "kind", problem->kind, "message",
                                              json_text(problem->message)));
    }
    json_object_set_new(description, "problems", list);
    json_dumpf(description, stdout, 0);
    putchar('\n');
}

static ExitCode inspect(const char *path, const InspectOptions *options, bool as_json) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) problems = problem_array_new();
    json_auto_t *description = inspect_file(path, options, problems, &error);
    if (!description)
        return report_error(error, EXIT_USAGE);
    (as_json ? print_json : print_text)(description, problems);
    for (guint i = 0; i < problems->len; i++)
        if (((const Problem *)problems->pdata[i])->severity >= SEVERITY__LOSS)
            return EXIT_INCOMPLETE;
    return EXIT_OK;
}

ExitCode command_inspect(int argc, char **argv) {
    g_auto(GStrv) paths = NULL;
    g_auto(GStrv) search = NULL;
    gboolean functions = FALSE;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"search", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &search,
         "Find the binaries that wrote a profile, anywhere under a folder", "DIR"},
        {"functions", 0, 0, G_OPTION_ARG_NONE, &functions,
         "List a profile's functions with their counters", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print one line of JSON for each file", NULL},
        WORDS_OPTION(&paths),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    if (options_parse(context, argc, argv, &error) && !paths)
        fail(&error, ERROR_INVALID, "name a profile or a binary; see '%s --help'", g_get_prgname());
    g_autoptr(BinaryIndex) binaries =
        search && !error ? binary_index_of((const char *const *)search, &error) : NULL;
    if (error || !paths)
        return report_error(error, EXIT_USAGE);

    InspectOptions options = {.binaries = binaries, .list_functions = functions};
    ExitCode worst = EXIT_OK;
    for (char **path = paths; *path; path++) {
        if (path > paths && !as_json)
            putchar('\n');
        ExitCode code = inspect(*path, &options, as_json);
        worst = MAX(worst, code);
    }
    return worst;
}
