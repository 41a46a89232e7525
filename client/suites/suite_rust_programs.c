/* --rust-test: gives programs that are already built the variables that `cargo test` would. They
 * come from the package's manifest, since nothing may be built here. */
#include "client/suites/rust.h"
#include "shared/base/json.h"
#include "shared/llvm/rust_package.h"
#include "shared/os/paths.h"

#include <string.h>

static void set(DescribedTest *test, const char *prefix, const char *name, const char *value) {
    MESSAGE_APPEND(test, env, g_strconcat(prefix, name, "=", value, NULL));
}

/* "1.2.3-beta.1+build" */
static void set_version_parts(DescribedTest *test, const char *version) {
    g_autofree char *core = g_strndup(version, strcspn(version, "+"));
    char *rest = core;
    for (const char *const *name = WORDS_OF("MAJOR", "MINOR", "PATCH"); *name; name++) {
        const char *part = strsep(&rest, ".-");
        set(test, "CARGO_PKG_VERSION_", *name, part ? part : "");
    }
    set(test, "CARGO_PKG_VERSION_", "PRE", rest ? rest : "");
}

static void set_package_variables(DescribedTest *test, const json_t *package) {
    for (const char *const *key = WORDS_OF("name", "version", "description", "homepage", "license",
                                           "license_file", "readme", "repository", "rust_version");
         *key; key++) {
        g_autofree char *name = g_ascii_strup(*key, -1);
        set(test, "CARGO_PKG_", name, json_text_at(package, *key));
    }
    set_version_parts(test, json_text_at(package, "version"));
    const json_t *authors = json_object_get(package, "authors");
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; json_is_string(json_array_get(authors, i)); i++)
        g_string_append_printf(joined, "%s%s", i ? ":" : "",
                               json_string_value(json_array_get(authors, i)));
    set(test, "CARGO_PKG_", "AUTHORS", joined->str);
}

static void set_program_paths(DescribedTest *test, const json_t *package, const char *outputs) {
    const json_t *targets = json_object_get(package, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const char *kind = json_string_value(json_array_get(json_object_get(target, "kind"), 0));
        g_autofree char *path = g_build_filename(outputs, json_text_at(target, "name"), NULL);
        if (g_strcmp0(kind, "bin") == 0)
            set(test, "CARGO_BIN_EXE_", json_text_at(target, "name"), path);
    }
}

static void set_library_path(DescribedTest *test, const char *outputs, const char *standard) {
    const char *own = g_getenv("LD_LIBRARY_PATH");
    g_autofree char *path = g_strconcat(outputs, ":", outputs, "/deps:", standard,
                                        own && *own ? ":" : "", own ? own : "", NULL);
    set(test, "", "LD_LIBRARY_PATH", path);
}

static const json_t *find_package(const json_t *metadata, const char *folder) {
    g_autofree char *real = path_resolve(folder);
    g_autofree char *manifest = g_build_filename(real, "Cargo.toml", NULL);
    const json_t *packages = json_object_get(metadata, "packages");
    for (size_t i = 0; i < json_array_size(packages); i++)
        if (g_str_equal(json_text_at(json_array_get(packages, i), "manifest_path"), manifest))
            return json_array_get(packages, i);
    return NULL;
}

/* What cargo and rustc say of one workspace. Most jobs have just one. */
typedef struct {
    json_t *metadata;
    char *standard_libraries;
} Workspace;

static void workspace_clear(Workspace *workspace) {
    json_decref(workspace->metadata);
    g_free(workspace->standard_libraries);
    *workspace = (Workspace){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Workspace, workspace_clear)

static bool workspace_read(Workspace *workspace, const SuiteSpec *spec, const char *folder) {
    workspace_clear(workspace);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "rustc", "--print=target-libdir", NULL);
    ToolRun run = {.directory = folder, .printed = &workspace->standard_libraries};
    if (tool_run(command, run, NULL))
        workspace->metadata = cargo_metadata(spec, folder, NULL);
    if (workspace->metadata)
        g_strchomp(workspace->standard_libraries);
    return workspace->metadata != NULL;
}

/* Leaves the test without a command if it cannot tell, and the worker then does what it can. */
static void describe_program(SuiteSpec *spec, DescribedTest *test, const char *path,
                             Workspace *workspace) {
    g_autofree char *folder = rust_package_of(path);
    if (!folder)
        return;
    const json_t *package = find_package(workspace->metadata, folder);
    if (!package && workspace_read(workspace, spec, folder))
        package = find_package(workspace->metadata, folder);
    if (!package) {
        g_printerr("covfarm: warning: cargo does not describe the package in %s, so %s gets only "
                   "CARGO_MANIFEST_DIR of cargo's variables\n",
                   folder, test->name);
        return;
    }
    g_autofree char *outputs = g_canonicalize_filename("../..", path);
    g_autofree char *cargo = g_find_program_in_path("cargo");
    command_add(test, WORDS_OF(path));
    test->protocol = PROTOCOL__RUST_CASES;
    set(test, "", "CARGO", cargo ? cargo : "cargo");
    set(test, "CARGO_MANIFEST_", "DIR", folder);
    set(test, "CARGO_MANIFEST_", "PATH", json_text_at(package, "manifest_path"));
    set_package_variables(test, package);
    set_program_paths(test, package, outputs);
    set_library_path(test, outputs, workspace->standard_libraries);
    rust_add_standard_library(spec, test);
    MESSAGE_APPEND(spec, roots, g_strdup(folder));
    test->directory = g_steal_pointer(&folder);
}

bool describe_rust_programs(SuiteSpec *spec, GError **error G_GNUC_UNUSED) {
    g_auto(Workspace) workspace = {0};
    for (size_t i = 0; i < spec->n_paths; i++) {
        g_autofree char *name = g_path_get_basename(spec->paths[i]);
        describe_program(spec, suite_add_test(spec, name), spec->paths[i], &workspace);
    }
    return true;
}
