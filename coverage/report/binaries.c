#include "coverage/report/binaries.h"

#include "shared/base/json.h"
#include "shared/binary/function_set.h"
#include "shared/binary/search.h"
#include "shared/job/summary_keys.h"

typedef struct {
    const Subject *subject;
    const char *const *folders;
    GPtrArray *found;
    json_t *absent;  /* the paths of the programs that are gone */
    GError *absence; /* says so of the first */

    /* Each is made when it is first needed, since that reads a whole tree or profile. */
    BinaryIndex *index;
    GStrv owners; /* those of the index that the profile may be of */
    FunctionSet *functions;
} BinaryFinder;

static void search_clear(BinaryFinder *search) {
    json_decref(search->absent);
    g_clear_error(&search->absence);
    binary_index_free(search->index);
    g_strfreev(search->owners);
    function_set_free(search->functions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BinaryFinder, search_clear)

static GPtrArray *binary_array_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
}

static Binary *open_absolute(const char *path, GError **error) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return binary_open(absolute, error);
}

/* A profile may lack functions, being sparse or limited to some sources. */
static bool functions_fit(BinaryFinder *search, Binary *binary) {
    if (!search->functions)
        search->functions = function_set_of(&search->subject->profile);
    return binary_facts(binary)->is_instrumented &&
           !function_set_clashes_with(search->functions, binary);
}

/* Keeps in `best` the first file of the module's build that has a mapping, or else any of it. */
static void consider(BinaryFinder *search, const json_t *module, const char *path, Binary **best) {
    if (*best && binary_facts(*best)->has_coverage_mapping)
        return;
    g_autoptr(Binary) binary = open_absolute(path, NULL);
    const char *build_id = json_text_at(module, SUMMARY_MODULE_BUILD_ID);
    if (!binary || !(*build_id ? g_str_equal(binary_facts(binary)->build_id, build_id)
                               : functions_fit(search, binary)))
        return;
    binary_free(*best);
    *best = g_steal_pointer(&binary);
}

static bool make_index(BinaryFinder *search, GError **error) {
    if (!search->index)
        search->index =
            binary_index_of(search->folders ? search->folders : (const char *[]){".", NULL}, error);
    return search->index != NULL;
}

static GStrv owners_in_index(BinaryFinder *search) {
    if (!search->owners)
        search->owners = binary_index_indexed_owners(search->index, &search->subject->profile);
    return search->owners;
}

/* Without a build id, only its name tells one of the job's programs from another. */
static void consider_index(BinaryFinder *search, const json_t *module, Binary **best) {
    const char *build_id = json_text_at(module, SUMMARY_MODULE_BUILD_ID);
    g_autofree char *wanted = g_path_get_basename(json_text_at(module, SUMMARY_MODULE_PATH));
    g_auto(GStrv) paths = *build_id ? binary_index_with_build_id(search->index, build_id)
                                    : g_strdupv(owners_in_index(search));
    for (char **path = paths; *path; path++) {
        g_autofree char *name = g_path_get_basename(*path);
        if (*build_id || g_str_equal(name, wanted))
            consider(search, module, *path, best);
    }
}

static void keep(BinaryFinder *search, Binary *binary) {
    if (binary_facts(binary)->has_coverage_mapping) {
        g_ptr_array_add(search->found, binary);
        return;
    }
    g_printerr("covfarm: warning: %s is left out, since it has no coverage mapping\n",
               binary_facts(binary)->path);
    binary_free(binary);
}

static bool find_module(BinaryFinder *search, const Scope *scope, const json_t *module,
                        GError **error) {
    const char *recorded = json_text_at(module, SUMMARY_MODULE_PATH);
    g_autofree char *local = scope_local_path(scope, recorded);
    g_autoptr(Binary) best = NULL;
    consider(search, module, recorded, &best);
    consider(search, module, local, &best);
    if (!best || (search->folders && !binary_facts(best)->has_coverage_mapping)) {
        if (!make_index(search, error))
            return false;
        consider_index(search, module, &best);
    }
    if (best) {
        keep(search, g_steal_pointer(&best));
        return true;
    }
    bool rebuilt =
        g_file_test(recorded, G_FILE_TEST_IS_REGULAR) || g_file_test(local, G_FILE_TEST_IS_REGULAR);
    const char *build_id = json_text_at(module, SUMMARY_MODULE_BUILD_ID);
    const char *name = *recorded ? recorded : "a program without a name";
    if (rebuilt || !search->absence)
        fail(rebuilt ? error : &search->absence, ERROR_INVALID,
             "%s ran %s (build id: %s), which %s. Name a folder that holds that build with "
             "--search. A bundle needs no binary",
             search->subject->name, name, *build_id ? build_id : "none",
             rebuilt ? "has been rebuilt since" : "is not there");
    json_array_append_new(search->absent, json_text(name));
    return !rebuilt;
}

/* A test may build a program, run it and remove it. That must not cost the whole report. */
static bool pass_over_absent(BinaryFinder *search, GError **error) {
    if (search->found->len == 0) {
        g_propagate_error(error, g_steal_pointer(&search->absence));
        return false;
    }
    g_printerr("covfarm: warning: %s\n  The report goes on without %zu of the job's programs\n",
               search->absence->message, json_array_size(search->absent));
    json_object_set(search->subject->summary, SUMMARY_ABSENT_MODULES, search->absent);
    return true;
}

/* A stripped copy may lie beside the whole one, so neither is worth a warning. */
static bool find_owners(BinaryFinder *search, GError **error) {
    if (!make_index(search, error))
        return false;
    GStrv paths = owners_in_index(search);
    for (char **path = paths; *path; path++) {
        g_autoptr(Binary) binary = binary_open(*path, NULL);
        if (binary && binary_facts(binary)->has_coverage_mapping)
            g_ptr_array_add(search->found, g_steal_pointer(&binary));
    }
    return *paths || fail(error, ERROR_INVALID,
                          "no binary of %s is under %s. Name a folder with --search, the programs "
                          "with --binary, or the job's summary in place of its profile",
                          search->subject->name,
                          search->folders ? "the folders of --search" : "the current folder");
}

GPtrArray *binaries_find(const Subject *subject, const Scope *scope, const char *const *folders,
                         GError **error) {
    g_autoptr(GPtrArray) found = binary_array_new();
    g_auto(BinaryFinder)
        search = {.subject = subject, .folders = folders, .found = found, .absent = json_array()};
    const json_t *modules = json_object_get(subject->summary, SUMMARY_MODULES);
    bool good = modules || find_owners(&search, error);
    for (size_t i = 0; good && i < json_array_size(modules); i++)
        good = find_module(&search, scope, json_array_get(modules, i), error);
    if (good && search.absence)
        good = pass_over_absent(&search, error);
    if (good && found->len == 0)
        good = fail(error, ERROR_INVALID,
                    "no binary of %s has a coverage mapping: build with -fprofile-instr-generate "
                    "-fcoverage-mapping",
                    subject->name);
    return good ? g_steal_pointer(&found) : NULL;
}

GPtrArray *binaries_open(const char *const *paths, GError **error) {
    g_autoptr(GPtrArray) binaries = binary_array_new();
    for (; *paths; paths++) {
        Binary *binary = open_absolute(*paths, error);
        if (!binary)
            return NULL;
        g_ptr_array_add(binaries, binary);
        if (!binary_facts(binary)->has_coverage_mapping) {
            fail(error, ERROR_INVALID, "--binary: %s has no coverage mapping", *paths);
            return NULL;
        }
    }
    return g_steal_pointer(&binaries);
}
