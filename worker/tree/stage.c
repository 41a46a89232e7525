#include "worker/tree/stage.h"

#include "shared/base/log.h"
#include "worker/tree/checkout.h"
#include "worker/tree/view.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TREE_FOLDER "tree"

struct Stage {
    TreeCopy *copy;
    GStrv command;
    Wrapper wrapper;
};

static ContentHash key_of(const Shipment *shipment) {
    g_autoptr(GString) roots = g_string_new(NULL);
    for (size_t i = 0; i < shipment->n_roots; i++)
        g_string_append_printf(roots, "%s\n", shipment->roots[i]);
    return content_hash(bytes_of_text(roots->str));
}

static GStrv neighbouring_trees(const TreeCopy *copy) {
    GStrv trees = tree_copy_neighbours(copy);
    for (char **tree = trees; *tree; tree++) {
        g_autofree char *folder = *tree;
        *tree = g_build_filename(folder, TREE_FOLDER, NULL);
    }
    return trees;
}

/* Nothing here is synced to disk, so after a reboot every file is read again. */
static Stamps *load_stamps(const TreeCopy *copy) {
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    g_autofree char *path = g_build_filename(copy->folder, "stamps", NULL);
    return stamps_load(path, boot ? boot : "");
}

static bool fill_tree_copy(const TreeCopy *copy, const char *top, const StageRequest *request,
                           GError **error) {
    ContentHash id;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(request->spec->shipment->tree), &id))
        return fail_malformed_tree(error);
    gint64 start = g_get_monotonic_time();
    Supply supply = {.link = request->link, .cancelled = request->cancelled};
    g_autofree char *saved = g_build_filename(copy->folder, "outline", NULL);
    g_autoptr(Outline) outline = outline_load(&id, saved, &supply, error);
    if (!outline || !tree_copy_make_room(copy, outline_size(outline), error))
        return false;
    g_autoptr(Stamps) stamps = load_stamps(copy);
    g_auto(GStrv) neighbours = neighbouring_trees(copy);
    Refill refill = {top, (const char *const *)neighbours, &supply, stamps};
    bool filled = checkout(outline, &id, &refill, error);
    stamps_save(stamps);
    if (filled)
        log_info("tree-ready", "job", LOG_NUMBER(request->job), "fetched_bytes",
                 LOG_NUMBER(supply.fetched), "ms",
                 LOG_NUMBER((g_get_monotonic_time() - start) / 1000), "folder", top);
    return filled;
}

/* As in a CI container. bubblewrap makes a user namespace by itself only for other users. */
static bool is_root_without_mounting(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];
    return getuid() == 0 && syscall(SYS_capget, &header, held) == 0 &&
           !(held[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

static GStrv command_for(const char *bwrap, GStrv options, const char *program) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, bwrap);
    if (is_root_without_mounting())
        g_strv_builder_add(words, "--unshare-user");
    g_strv_builder_addv(words, (const char **)options);
    g_strv_builder_add_many(words, "--chdir", "/", "--", program, NULL);
    return g_strv_builder_end(words);
}

/* Only bubblewrap's own words tell why a machine forbids it. */
static bool try_view(const char *bwrap, GStrv options, GError **error) {
    g_auto(GStrv) argv = command_for(bwrap, options, "true");
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, NULL, &complaint, &status, error))
        return false;
    return status == 0 ||
           fail(error, ERROR_INVALID,
                "bubblewrap cannot show the shipped tree here (%s): let this worker make user "
                "namespaces, or submit with --shared-fs. Ubuntu's AppArmor forbids them unless "
                "bwrap has a profile or kernel.apparmor_restrict_unprivileged_userns is 0",
                g_strstrip(complaint));
}

static bool plan_command(Stage *stage, const char *bwrap, const char *top,
                         const StageRequest *request, GError **error) {
    const char *needed[] = {request->scratch, request->spool_parent, NULL};
    g_auto(GStrv) options = view_options(request->spec, top, needed, error);
    if (!options || !try_view(bwrap, options, error))
        return false;
    g_autofree char *program = g_build_filename(request->scratch, "covfarm", NULL);
    stage->command = command_for(bwrap, options, program);
    stage->wrapper = (Wrapper){(const char *const *)stage->command, stage->copy->lock};
    return symlink(WRAPPED_PROGRAM, program) == 0 || fail_errno(error, "cannot make %s", program);
}

Stage *stage_new(const StageRequest *request, GError **error) {
    const Shipment *shipment = request->spec->shipment;
    if (shipment->format != TREE_FORMAT) {
        fail(error, ERROR_INVALID,
             "the tree was shipped in format %u, and covfarm " COVFARM_VERSION " reads format %d",
             shipment->format, TREE_FORMAT);
        return NULL;
    }
    g_autofree char *bwrap = g_find_program_in_path("bwrap");
    if (!bwrap) {
        fail(error, ERROR_INVALID,
             "a shipped tree needs bubblewrap, and there is no bwrap on this worker's PATH: "
             "install it, or submit with --shared-fs");
        return NULL;
    }
    g_autoptr(Stage) stage = g_new0(Stage, 1);
    ContentHash key = key_of(shipment);
    stage->copy = tree_copy_take(request->cache, &key, error);
    if (!stage->copy)
        return NULL;
    g_autofree char *top = g_build_filename(stage->copy->folder, TREE_FOLDER, NULL);
    bool ready = fill_tree_copy(stage->copy, top, request, error) &&
                 plan_command(stage, bwrap, top, request, error);
    return ready ? g_steal_pointer(&stage) : NULL;
}

void stage_free(Stage *stage) {
    if (!stage)
        return;
    tree_copy_leave(stage->copy);
    g_strfreev(stage->command);
    g_free(stage);
}

const Wrapper *stage_wrapper(const Stage *stage) {
    return &stage->wrapper;
}
