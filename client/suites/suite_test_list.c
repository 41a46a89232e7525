/* --test-list: each line is a JSON object that describes one test. */
#include "client/suites/suites.h"
#include "shared/base/json.h"
#include "shared/base/order.h"
#include "shared/os/files.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_TIMEOUT_S = 1000 * 1000
};

/* Each of these takes one key's value, or returns false if the value is not of the right kind. */
typedef bool KeyReader(json_t *value, DescribedTest *test);

static const char *filled_text(const json_t *value) {
    return json_string_length(value) > 0 ? json_string_value(value) : NULL;
}

static bool read_name(json_t *value, DescribedTest *test) {
    test->name = g_strstrip(g_strdup(json_is_string(value) ? json_string_value(value) : ""));
    return *test->name;
}

static bool read_command(json_t *value, DescribedTest *test) {
    if (filled_text(value)) {
        command_add(test, WORDS_OF("/bin/sh", "-c", filled_text(value)));
        return true;
    }
    for (size_t i = 0; json_is_string(json_array_get(value, i)); i++)
        MESSAGE_APPEND(test, command, g_strdup(json_string_value(json_array_get(value, i))));
    return filled_text(json_array_get(value, 0)) && test->n_command == json_array_size(value);
}

static bool read_directory(json_t *value, DescribedTest *test) {
    test->directory = g_strdup(filled_text(value));
    return test->directory != NULL;
}

static bool read_env(json_t *value, DescribedTest *test) {
    const char *name;
    json_t *setting;
    json_object_foreach(value, name, setting) {
        const char *text = json_string_value(setting);
        if (!*name || strchr(name, '=') || !(text || json_is_null(setting)))
            return false;
        MESSAGE_APPEND(test, env, text ? g_strconcat(name, "=", text, NULL) : g_strdup(name));
    }
    return json_is_object(value);
}

static bool read_timeout(json_t *value, DescribedTest *test) {
    double seconds = json_number_value(value);
    if (!json_is_number(value) || seconds < 0 || seconds > LONGEST_TIMEOUT_S)
        return false;
    test->timeout_ms = (uint64_t)ceil(seconds * 1000);
    return true;
}

static bool read_lock(json_t *value, DescribedTest *test) {
    if (filled_text(value)) {
        MESSAGE_APPEND(test, locks, g_strdup(filled_text(value)));
        return true;
    }
    for (size_t i = 0; filled_text(json_array_get(value, i)); i++)
        MESSAGE_APPEND(test, locks, g_strdup(filled_text(json_array_get(value, i))));
    if (test->n_locks > 0)
        qsort((void *)test->locks, test->n_locks, sizeof *test->locks, compare_string_pointers);
    return json_is_array(value) && test->n_locks == json_array_size(value);
}

static bool read_serial(json_t *value, DescribedTest *test) {
    test->serial = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_private_directory(json_t *value, DescribedTest *test) {
    test->private_directory = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_skip_code(json_t *value, DescribedTest *test) {
    json_int_t code = json_integer_value(value);
    test->skip_code = (uint32_t)code;
    return code >= 1 && code <= 255;
}

static bool read_should_fail(json_t *value, DescribedTest *test) {
    test->should_fail = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_tap(json_t *value, DescribedTest *test) {
    test->protocol = json_is_true(value) ? PROTOCOL__TAP : PROTOCOL__EXIT_CODE;
    return json_is_boolean(value);
}

static const struct {
    const char *name;
    KeyReader *read;
    const char *expected;
} keys[] = {
    {"name", read_name, "a string that is not empty"},
    {"command", read_command, "a shell command, or a list of strings that starts with a program"},
    {"directory", read_directory, "a path"},
    {"private_directory", read_private_directory, "true or false"},
    {"env", read_env, "an object that gives each variable's name a string, or null"},
    {"timeout", read_timeout, "a number of seconds from 0 to 1000000"},
    {"lock", read_lock, "a name, or a list of names"},
    {"serial", read_serial, "true or false"},
    {"skip_code", read_skip_code, "an exit code from 1 to 255"},
    {"should_fail", read_should_fail, "true or false"},
    {"tap", read_tap, "true or false"},
};

static bool read_key(const char *key, json_t *value, DescribedTest *test, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (g_str_equal(key, keys[i].name))
            return json_is_null(value) || keys[i].read(value, test) ||
                   fail(error, ERROR_INVALID, "\"%s\" must be %s", key, keys[i].expected);
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", keys[i].name);
    return fail(error, ERROR_INVALID, "there is no key \"%s\"; the keys are %s", key, known->str);
}

static bool read_test(json_t *object, DescribedTest *test, GError **error) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (!read_key(key, value, test, error))
            return false;
    }
    if (!*test->name || test->n_command == 0)
        return fail(error, ERROR_INVALID, "a test needs a \"name\" and a \"command\"");
    return !*test->directory || !test->private_directory ||
           fail(error, ERROR_INVALID, "give \"directory\" or \"private_directory\", not both");
}

DescribedTest *suite_add_test_from_json(SuiteSpec *spec, json_t *object, GError **error) {
    g_autoptr(DescribedTest) test = MESSAGE_NEW(described_test);
    if (!read_test(object, test, error))
        return NULL;
    MESSAGE_APPEND(spec, tests, test);
    return g_steal_pointer(&test);
}

static bool read_line(const char *line, SuiteSpec *spec, GError **error) {
    json_error_t cause;
    json_auto_t *object = json_loads(line, JSON_REJECT_DUPLICATES, &cause);
    if (!json_is_object(object))
        return fail(error, ERROR_INVALID, "each line must be one JSON object%s%s",
                    object ? "" : ": ", object ? "" : cause.text);
    return suite_add_test_from_json(spec, object, error) != NULL;
}

static bool read_list(const char *path, SuiteSpec *spec, GError **error) {
    g_autoptr(GString) text = read_text(path, error);
    char *rest = text ? text->str : NULL;
    char *line;
    for (size_t number = 1; (line = strsep(&rest, "\n")); number++) {
        line = g_strstrip(line + byte_order_mark_size(line));
        if (*line && *line != '#' && !read_line(line, spec, error)) {
            g_prefix_error(error, "%s, line %zu: ", path, number);
            return false;
        }
    }
    return text != NULL;
}

bool describe_test_list(SuiteSpec *spec, GError **error) {
    for (size_t i = 0; i < spec->n_paths; i++)
        if (!read_list(spec->paths[i], spec, error))
            return false;
    if (!g_str_has_prefix(spec->paths[0], "/dev/") && g_path_is_absolute(spec->paths[0]))
        spec->lock_file = g_strdup(spec->paths[0]);
    return true;
}
