#include "worker/suites/ctest_environment.h"

#include <string.h>

/* The operations that add to a value. */
static const struct {
    const char *name;
    const char *separator;
    bool appends;
} additions[] = {
    {"string_append", "", true},      {"string_prepend", "", false},
    {"path_list_append", ":", true},  {"path_list_prepend", ":", false},
    {"cmake_list_append", ";", true}, {"cmake_list_prepend", ";", false},
};

GStrv ctest_base_environment(const char *configuration) {
    GStrv env = g_environ_setenv(g_get_environ(), "CTEST_INTERACTIVE_DEBUG_MODE", "1", TRUE);
    env = g_environ_unsetenv(env, "CTEST_RESOURCE_GROUP_COUNT");
    return *configuration ? g_environ_setenv(env, "CMAKE_CONFIG_TYPE", configuration, TRUE) : env;
}

/* A NULL value unsets the variable. */
static void put(GStrv *env, const char *name, const char *value) {
    *env = value ? g_environ_setenv(*env, name, value, TRUE) : g_environ_unsetenv(*env, name);
}

/* NULL for an unknown operation. */
static char *extended(const char *value, const char *operation, const char *operand) {
    for (size_t i = 0; i < G_N_ELEMENTS(additions); i++) {
        if (!g_str_equal(operation, additions[i].name))
            continue;
        if (!value || !*value)
            return g_strdup(operand);
        return additions[i].appends ? g_strconcat(value, additions[i].separator, operand, NULL)
                                    : g_strconcat(operand, additions[i].separator, value, NULL);
    }
    return NULL;
}

/* Applies one item, such as "PATH=path_list_append:/opt/bin". False if it is malformed. */
static bool modify(GStrv *env, GStrv original, const char *item) {
    g_autofree char *copy = g_strdup(item);
    char *operand = copy;
    const char *name = strsep(&operand, "=");
    const char *operation = strsep(&operand, ":");
    if (!operand)
        return false;
    if (g_str_equal(operation, "set")) {
        put(env, name, operand);
    } else if (g_str_equal(operation, "unset")) {
        put(env, name, NULL);
    } else if (g_str_equal(operation, "reset")) {
        put(env, name, g_environ_getenv(original, name));
    } else {
        g_autofree char *longer = extended(g_environ_getenv(*env, name), operation, operand);
        if (!longer)
            return false;
        put(env, name, longer);
    }
    return true;
}

GStrv ctest_test_environment(const CtestTest *test, GStrv base, GError **error) {
    g_auto(GStrv) original = g_strdupv(base);
    const char *item;
    for (size_t i = 0; (item = ctest_item(test, "ENVIRONMENT", i)); i++) {
        g_auto(GStrv) parts = g_strsplit(item, "=", 2);
        if (parts[0])
            put(&original, parts[0], parts[1]);
    }
    g_auto(GStrv) env = g_strdupv(original);
    for (size_t i = 0; (item = ctest_item(test, "ENVIRONMENT_MODIFICATION", i)); i++) {
        if (!modify(&env, original, item)) {
            fail(error, ERROR_INVALID,
                 "ENVIRONMENT_MODIFICATION '%s' is not NAME=OPERATION:VALUE with a known operation",
                 item);
            return NULL;
        }
    }
    return g_steal_pointer(&env);
}
