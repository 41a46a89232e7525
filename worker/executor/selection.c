#include "worker/executor/selection.h"

#include "shared/base/hash.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/job/problem.h"

enum {
    UNKNOWN_NAMES_SHOWN = 20
};

/* Takes the name over. */
static void rename_test(TestCase *test, char *name) {
    if (*test->recipe)
        g_free(test->name);
    else
        test->recipe = test->name;
    test->name = name;
}

/* A name must survive as a line of a --tests-from file. */
static void make_printable(TestCase *test) {
    char *name = g_strstrip(g_strdelimit(g_utf8_make_valid(test->name, -1), "\r\n", ' '));
    if (g_str_equal(name, test->name))
        g_free(name);
    else
        rename_test(test, name);
}

/* The second "x" becomes "x #2", unless the suite has a test of that name. */
static void make_unique(Listing *listing) {
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < listing->n_tests; i++) {
        make_printable(listing->tests[i]);
        g_hash_table_insert(uses, g_strdup(listing->tests[i]->name), g_new0(unsigned, 1));
    }
    for (size_t i = 0; i < listing->n_tests; i++) {
        TestCase *test = listing->tests[i];
        unsigned *count = g_hash_table_lookup(uses, test->name);
        char *name = NULL;
        while (++*count > 1) {
            name = g_strdup_printf("%s #%u", test->name, *count);
            if (!g_hash_table_contains(uses, name))
                break;
            g_clear_pointer(&name, g_free);
        }
        if (name)
            rename_test(test, name);
    }
}

static bool compile(const char *pattern, GRegex **regex, GError **error) {
    if (*pattern)
        *regex = g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, error);
    return !*pattern || *regex;
}

static void report_unknown(const Selection *selection, GHashTable *unknown, Listing *listing) {
    unsigned shown = 0;
    for (size_t i = 0; i < selection->n_names && shown < UNKNOWN_NAMES_SHOWN; i++) {
        if (!g_hash_table_remove(unknown, selection->names[i]))
            continue;
        shown++;
        MESSAGE_APPEND(listing, problems,
                       problem_new(PROBLEM_UNKNOWN_TEST,
                                   "--tests-from names '%s', which is not in the suite",
                                   selection->names[i]));
    }
    if (g_hash_table_size(unknown) > 0)
        MESSAGE_APPEND(listing, problems,
                       problem_new(PROBLEM_UNKNOWN_TEST,
                                   "--tests-from names %u more tests that are not in the suite",
                                   g_hash_table_size(unknown)));
}

/* Frees the tests whose names are not these very strings, and numbers the others. */
static void keep_only(Listing *listing, GHashTable *names) {
    uint32_t kept = 0;
    for (size_t i = 0; i < listing->n_tests; i++) {
        TestCase *test = listing->tests[i];
        if (g_hash_table_contains(names, test->name)) {
            test->index = kept;
            listing->tests[kept++] = test;
        } else {
            message_free(test);
        }
    }
    listing->n_tests = kept;
}

/* By name, since the order of a listing may follow its machine's file system or timings. */
static void keep_shard(const Selection *selection, Listing *listing) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < listing->n_tests; i++)
        g_ptr_array_add(names, listing->tests[i]->name);
    g_ptr_array_sort(names, compare_string_pointers);
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < names->len; i++) {
        g_string_append_printf(all, "%s\n", (char *)names->pdata[i]);
        if (i % selection->shards == selection->shard - 1)
            g_hash_table_add(ours, names->pdata[i]);
    }
    ContentHash hash = content_hash(bytes_written(all));
    listing->all_shards = g_strdup(content_hash_text(&hash).text);
    keep_only(listing, ours);
}

bool selection_apply(const Selection *selection, Listing *listing, GError **error) {
    static const Selection everything = SELECTION__INIT;
    if (!selection)
        selection = &everything;
    g_autoptr(GRegex) filter = NULL;
    g_autoptr(GRegex) filter_out = NULL;
    if (!compile(selection->filter, &filter, error) ||
        !compile(selection->filter_out, &filter_out, error))
        return false;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < selection->n_names; i++)
        g_hash_table_add(wanted, selection->names[i]);

    for (size_t i = 0; i < selection->n_possible_names; i++)
        g_hash_table_add(wanted, selection->possible_names[i]);
    make_unique(listing);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < listing->n_tests; i++) {
        char *name = listing->tests[i]->name;
        if ((g_hash_table_remove(wanted, name) || !selection->by_name) &&
            (!filter || g_regex_match(filter, name, 0, NULL)) &&
            (!filter_out || !g_regex_match(filter_out, name, 0, NULL)))
            g_hash_table_add(chosen, name);
    }
    keep_only(listing, chosen);
    if (selection->shards > 0 && listing->n_tests > 0)
        keep_shard(selection, listing);
    for (size_t i = 0; i < selection->n_possible_names; i++)
        g_hash_table_remove(wanted, selection->possible_names[i]);
    report_unknown(selection, wanted, listing);
    return true;
}
