/* --meson: meson builds the project and works out how to run each test.
 *
 * `meson introspect --tests` does not tell which tests should fail, what a test setup changes, or
 * what a variable is appended to. So the script below, run by meson's own Python, takes the tests
 * from `meson test` at the moment when that would start them. */
#include "client/suites/suites.h"
#include "shared/base/json.h"

#include <unistd.h>

/* Its arguments are the file to write, and those of `meson test`. Each test becomes its protocol's
 * name, the exit code that passes, and an object as in a test list. MALLOC_PERTURB_ would otherwise
 * be random. */
static const char script[] =
    "import argparse, json, os, sys\n"
    "from mesonbuild import mtest\n"
    "inherited = dict(os.environ)\n"
    "os.environ['MALLOC_PERTURB_'] = inherited.get('MALLOC_PERTURB_') or '165'\n"
    "tests = []\n"
    "def describe(harness, runner):\n"
    "    test, run = runner.test, runner.runobj\n"
    "    named = set(test.env.get_env({}))\n"
    "    if harness.options.setup:\n"
    "        named |= set(harness.get_test_setup(test).env.get_env({}))\n"
    "    env = {name: run.env.get(name) for name in sorted({*inherited, *run.env})\n"
    "           if name in named or run.env.get(name) != inherited.get(name)}\n"
    "    arguments = test.cmd_args + runner.options.test_args\n"
    "    protocol = str(test.protocol) if runner.cmd else 'exitcode'\n"
    "    return [protocol, getattr(test, 'expected_exitcode', None) or 0, {\n"
    "        'name': runner.visible_name,\n"
    "        'command': runner.cmd + arguments if runner.cmd else 'exit 77',\n"
    "        'directory': test.workdir or os.getcwd(), 'env': env, 'timeout': runner.timeout,\n"
    "        'serial': not test.is_parallel,\n"
    "        'should_fail': test.expected_fail if hasattr(test, 'expected_fail')\n"
    "                       else test.should_fail}]\n"
    "mtest.TestHarness.run_tests = lambda harness, runners: tests.extend(\n"
    "    describe(harness, runner) for runner in runners)\n"
    "parser = argparse.ArgumentParser(prog='meson test')\n"
    "mtest.add_arguments(parser)\n"
    "status = mtest.run(parser.parse_args(sys.argv[2:]))\n"
    "with open(sys.argv[1], 'w') as file:\n"
    "    json.dump(tests, file)\n"
    "sys.exit(status)\n";

enum {
    SKIP_CODE = 77,
    ERROR_CODE = 99,
};

static bool set_protocol(DescribedTest *test, const char *name, int pass_code, GError **error) {
    if (g_str_equal(name, "tap")) {
        test->protocol = PROTOCOL__MESON_TAP;
    } else if (g_str_equal(name, "rust")) {
        test->protocol = PROTOCOL__MESON_RUST;
    } else if (g_str_equal(name, "exitcode") || g_str_equal(name, "gtest")) {
        test->pass_code = (uint32_t)pass_code;
        test->skip_code = SKIP_CODE;
        test->error_code = ERROR_CODE;
    } else {
        return fail(error, ERROR_INVALID,
                    "the test '%s' has the protocol '%s', which covfarm "
                    "does not know",
                    test->name, name);
    }
    return true;
}

static bool add_tests(SuiteSpec *spec, const char *path, GError **error) {
    json_error_t cause;
    json_auto_t *tests = json_load_file(path, 0, &cause);
    if (!tests)
        return fail(error, ERROR_INVALID, "cannot read meson's list of tests: %s", cause.text);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const char *protocol = "";
        int pass_code = 0;
        json_t *object = NULL;
        json_unpack(json_array_get(tests, i), "[sio]", &protocol, &pass_code, &object);
        DescribedTest *test = suite_add_test_from_json(spec, object, error);
        if (!test)
            g_prefix_error(error, "meson's test '%s': ", json_text_at(object, "name"));
        if (!test || !set_protocol(test, protocol, pass_code, error))
            return false;
    }
    return true;
}

static bool add_source_folder(SuiteSpec *spec, const char *build, GError **error) {
    g_autofree char *path = g_build_filename(build, "meson-info/meson-info.json", NULL);
    json_auto_t *info = json_load_file(path, 0, NULL);
    const char *source = json_text_at(json_object_get(info, "directories"), "source");
    if (!*source)
        return fail(error, ERROR_INVALID,
                    "%s is not a Meson build folder: name the one that 'meson setup' made", build);
    MESSAGE_APPEND(spec, roots, g_strdup(source));
    return true;
}

bool describe_meson(SuiteSpec *spec, GError **error) {
    const char *build = spec->paths[0];
    g_autoptr(TemporaryFolder) folder = NULL;
    if (!add_source_folder(spec, build, error) || !(folder = temporary_folder_new(NULL, error)))
        return false;
    g_autofree char *script_file = g_build_filename(folder, "describe.py", NULL);
    g_autofree char *tests_file = g_build_filename(folder, "tests.json", NULL);
    g_auto(GStrv) env = build_environment();
    ToolRun run = {.directory = build, .env = env};

    /* `meson test` alone builds only what the tests declare that they need. */
    g_autoptr(GStrvBuilder) compile = runner_command(spec, "meson");
    g_strv_builder_add(compile, "compile");
    g_autoptr(GStrvBuilder) list = runner_command(spec, "meson");
    g_strv_builder_add_many(list, "runpython", script_file, tests_file, "-C", build, NULL);
    runner_add_params(list, spec);
    return g_file_set_contents(script_file, script, -1, error) && tool_run(compile, run, error) &&
           tool_run(list, run, error) && add_tests(spec, tests_file, error);
}
