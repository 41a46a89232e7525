#include "client/ship/ship.h"

#include "client/claims.h"
#include "client/local_builds.h"
#include "client/ship/programs.h"
#include "client/ship/roots.h"
#include "client/ship/upload.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

void ship_options_clear(ShipOptions *options) {
    g_strfreev(options->roots);
    g_strfreev(options->excluded);
}

static void add_real_path(GPtrArray *paths, const char *path) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_ptr_array_add(paths, path_resolve(absolute));
}

/* The bundle that a job reuses must go, even if the new one is to replace it. */
static bool is_reused(const JobSpec *spec, const char *path) {
    for (size_t i = 0; spec->reuse && i < spec->reuse->n_bundles; i++)
        if (is_same_file(path, spec->reuse->bundles[i]))
            return true;
    return false;
}

static bool names_build_tool(char *const *commands, size_t count) {
    g_autoptr(GRegex) tool = g_regex_new(
        "(^|[\\s;&|(/'\"])(g?make|ninja|samu|meson|cargo|bazel|cmake\\s+--build)($|[\\s;&|)'\"])",
        G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < count; i++)
        if (g_regex_match(tool, commands[i], 0, NULL))
            return true;
    return false;
}

/* Without the object files, such a tool would build the programs again, and they would not count.
 */
static bool runs_build_tool(const SuiteSpec *suite) {
    bool runs = names_build_tool(suite->commands, suite->n_commands);
    for (size_t i = 0; !runs && suite->kind == SUITE_KIND__COMMANDS && i < suite->n_paths; i++) {
        g_auto(GStrv) commands = read_list_file(suite->paths[i], NULL);
        runs = commands && names_build_tool(commands, g_strv_length(commands));
    }
    return runs;
}

static void announce(const Shipment *shipment, const Filter *filter) {
    g_autoptr(GString) roots = g_string_new(NULL);
    for (size_t i = 0; i < shipment->n_roots; i++)
        g_string_append_printf(roots, "%s%s", i ? ", " : "", shipment->roots[i]);
    const char *left_out = filter->omits_git ? ", less .git" : "";
    if (filter->omits_objects)
        left_out = ", less object files and .git";
    g_printerr("covfarm: shipping %s%s\n", roots->str, left_out);
}

static void conclude(const Inventory *inventory, uint64_t sent) {
    g_autofree char *size = g_format_size(inventory->size);
    g_autofree char *sent_size = g_format_size(sent);
    g_printerr("covfarm: %" G_GUINT64_FORMAT " file%s, %s; %s%s\n", inventory->files,
               inventory->files == 1 ? "" : "s", size, sent ? "sent " : "the farm has it all",
               sent ? sent_size : "");
}

bool ship(const ShipOptions *options, const Outputs *outputs, Client *client, JobSpec *spec,
          GError **error) {
    if (options->shared_fs) {
        local_builds_add(spec);
        local_builds_suggest(spec);
        return true;
    }
    Shipment *shipment = spec->shipment = MESSAGE_NEW(shipment);
    if (!roots_choose(spec, (const char *const *)options->roots, shipment, error))
        return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (outputs->paths[kind] && !is_reused(spec, outputs->paths[kind]))
            add_real_path(paths, outputs->paths[kind]);
    add_real_path(paths, client->access_path);
    g_autofree char *own_cache = g_build_filename(g_get_user_cache_dir(), "covfarm", NULL);
    add_real_path(paths, own_cache);
    g_auto(GStrv) globs = filter_globs((const char *const *)options->excluded);
    Filter filter = {(const char *const *)globs, paths, .omits_git = !options->roots,
                     .omits_objects = !options->roots && !runs_build_tool(spec->suite)};
    announce(shipment, &filter);

    g_autoptr(Snapshot) snapshot = snapshot_take(shipment, &filter, error);
    uint64_t sent;
    if (!snapshot || !upload_snapshot(client, snapshot, &sent, error))
        return false;
    const Inventory *inventory = snapshot_inventory(snapshot);
    conclude(inventory, sent);
    shipment->format = TREE_FORMAT;
    shipment->tree = message_bytes(&inventory->top, sizeof inventory->top);
    if (!options->no_preflight)
        programs_choose(spec, inventory);
    return true;
}
