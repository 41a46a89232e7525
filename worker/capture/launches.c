#include "worker/capture/launches.h"

typedef struct {
    Launchable *program;
    uint32_t pid;
    LaunchKind kind;
    char *folder;
} Launch;

struct Launches {
    Programs *programs;
    const Settings *settings;
    GPtrArray *notable;      /* each Launch that may call for a word */
    GHashTable *noted;       /* their keys, to each Launch */
    GHashTable *entered;     /* the keys of those that the library has spoken from */
    GHashTable *restarting;  /* the keys of processes that have called exec on their own program */
    GHashTable *raw_writers; /* process ids */
    GHashTable *raw_modules; /* the paths of those that wrote a raw file under an unknown id */
    GHashTable *latest;      /* process id to Launchable */
    GHashTable *path_set;    /* owns what is in `paths` */
    GPtrArray *paths;
};

static void launch_free(void *data) {
    Launch *launch = data;
    launchable_unref(launch->program);
    g_free(launch->folder);
    g_free(launch);
}

static GHashTable *string_set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

Launches *launches_new(Programs *programs, const Settings *settings) {
    Launches *launches = g_new(Launches, 1);
    *launches = (Launches){
        .programs = programs,
        .settings = settings,
        .notable = g_ptr_array_new_with_free_func(launch_free),
        .noted = string_set_new(),
        .entered = string_set_new(),
        .restarting = string_set_new(),
        .raw_modules = string_set_new(),
        .raw_writers = g_hash_table_new(NULL, NULL),
        .latest = g_hash_table_new_full(NULL, NULL, NULL, launchable_unref),
        .path_set = string_set_new(),
        .paths = g_ptr_array_new(),
    };
    return launches;
}

void launches_free(Launches *launches) {
    g_ptr_array_unref(launches->notable);
    g_hash_table_unref(launches->noted);
    g_hash_table_unref(launches->entered);
    g_hash_table_unref(launches->restarting);
    g_hash_table_unref(launches->raw_modules);
    g_hash_table_unref(launches->raw_writers);
    g_hash_table_unref(launches->latest);
    g_hash_table_unref(launches->path_set);
    g_ptr_array_unref(launches->paths);
    g_free(launches);
}

static char *key_of(uint32_t pid, const char *path) {
    return g_strdup_printf("%u %s", pid, path);
}

void launches_add(Launches *launches, const LaunchReport *report) {
    const char *name = report->name;
    g_autofree char *path =
        *name == '/' ? g_strdup(name) : g_build_filename("/", report->folder, name, NULL);
    int64_t made_ns = report->made_ns ? report->made_ns : path_made_ns(launches->settings, path);
    if (!made_ns)
        return;
    Launchable *program = programs_look_up(launches->programs, path, made_ns);
    g_hash_table_insert(launches->latest, hash_key(report->pid), program);
    if (!g_hash_table_contains(launches->path_set, program->path)) {
        char *kept = g_strdup(program->path);
        g_hash_table_add(launches->path_set, kept);
        g_ptr_array_add(launches->paths, kept);
    }
    bool may_stray =
        report->kind == LAUNCH_WITHOUT_VARIABLE && program->eligibility != MODULE_BUILT_BY_TEST;
    if (!program->is_instrumented && !may_stray)
        return;
    g_autofree char *key = key_of(report->pid, program->path);
    if (report->by_exec && g_hash_table_remove(launches->entered, key))
        g_hash_table_add(launches->restarting, g_strdup(key));
    Launch *launch = g_hash_table_lookup(launches->noted, key);
    if (!launch) {
        launch = g_new0(Launch, 1);
        launch->program = launchable_ref(program);
        launch->pid = report->pid;
        g_ptr_array_add(launches->notable, launch);
        g_hash_table_insert(launches->noted, g_steal_pointer(&key), launch);
    }
    launch->kind = report->kind;
    g_free(launch->folder);
    launch->folder = g_strdup(report->folder);
}

/* The counts that are rescued at an exec are no sign of the program that follows. */
static void hear_from_inside(Launches *launches, const EntryHeader *header, const char *path) {
    g_autofree char *key = key_of(header->pid, path);
    if (header->kind == ENTRY_STARTED || header->kind == ENTRY_LEFT_OUT ||
        (header->kind == ENTRY_ENDED && header->detail == ENDING_UNKNOWN))
        g_hash_table_remove(launches->restarting, key);
    if (!g_hash_table_contains(launches->restarting, key))
        g_hash_table_add(launches->entered, g_steal_pointer(&key));
}

void launches_hear(Launches *launches, const Entry *entry) {
    const EntryHeader *header = &entry->header;
    g_autofree char *path = text_of_bytes(entry->path);
    if (header->kind != ENTRY_LAUNCHED) {
        hear_from_inside(launches, header, path);
        return;
    }
    g_autofree char *folder = text_of_bytes(entry->body);
    launches_add(launches, &(LaunchReport){header->pid, path, folder, header->detail,
                                           (int64_t)header->number, header->key != 0});
}

const Launchable *launches_hear_raw_file(Launches *launches, uint32_t pid) {
    g_hash_table_add(launches->raw_writers, hash_key(pid));
    return g_hash_table_lookup(launches->latest, hash_key(pid));
}

void launches_hear_raw_module(Launches *launches, const char *path) {
    g_hash_table_add(launches->raw_modules, g_strdup(path));
}

const GPtrArray *launches_paths(const Launches *launches) {
    return launches->paths;
}

/* An uninstrumented program may have instrumented libraries or children. */
static void look_for_strays(const Launch *launch, Strays *strays, int64_t since_ns, Tally *tally) {
    const Launchable *program = launch->program;
    const char *name = program->profile_name ? program->profile_name : DEFAULT_PROFILE_NAME;
    strays_report(strays, launch->folder, name, since_ns, tally);
    if (program->is_instrumented)
        tally_report(tally, problem_new(PROBLEM_LOST_ENVIRONMENT,
                                        "%s (process %u) ran without LLVM_PROFILE_FILE, so it is "
                                        "not counted; let the test pass that variable on",
                                        program->path, launch->pid));
}

/* A library that is sealed by seccomp may have noted the wrong process id. */
static bool was_heard_from(const Launches *launches, const Launch *launch) {
    const char *path = launch->program->path;
    g_autofree char *key = key_of(launch->pid, path);
    return g_hash_table_contains(launches->entered, key) ||
           g_hash_table_contains(launches->raw_writers, hash_key(launch->pid)) ||
           (launch->kind == LAUNCH_CONFINED && g_hash_table_contains(launches->raw_modules, path));
}

static void judge(const Launches *launches, const Launch *launch, Strays *strays, int64_t since_ns,
                  Tally *tally) {
    const Launchable *program = launch->program;
    if (was_heard_from(launches, launch))
        return;
    if (program->is_instrumented && program->eligibility != MODULE_COUNTS)
        tally_leave_out(tally, program->path, eligibility_text(program->eligibility));
    else if (launch->kind == LAUNCH_WITHOUT_VARIABLE)
        look_for_strays(launch, strays, since_ns, tally);
    else if (launch->kind == LAUNCH_WITH_OWN_FILE)
        tally_leave_out(tally, program->path, eligibility_text(MODULE_HAS_OWN_FILE));
    else if (launch->kind == LAUNCH_CONFINED)
        tally_report(tally, problem_new(PROBLEM_NO_PROFILE,
                                        "%s (process %u) was started in a sandbox, and wrote "
                                        "no profile; the sandbox must let it write into the "
                                        "spool, and it must call exit",
                                        program->path, launch->pid));
    else
        tally_report(tally, problem_new(PROBLEM_NO_PROFILE,
                                        "%s (process %u) ended without writing its profile, "
                                        "and the capture library could not enter it",
                                        program->path, launch->pid));
}

void launches_settle(Launches *launches, Strays *strays, int64_t since_ns, Tally *tally) {
    for (guint i = 0; i < launches->notable->len; i++)
        judge(launches, launches->notable->pdata[i], strays, since_ns, tally);
}

static gboolean has_ended_by_key(void *key, void *value G_GNUC_UNUSED, void *census) {
    return census_lacks(census, (uint32_t)g_ascii_strtoull(key, NULL, 10));
}

static gboolean has_ended_by_id(void *pid, void *value G_GNUC_UNUSED, void *census) {
    return census_lacks(census, GPOINTER_TO_UINT(pid));
}

void launches_retire(Launches *launches, Census *census, Strays *strays, int64_t since_ns,
                     Tally *tally) {
    gsize count;
    g_autofree Launch **all = (Launch **)g_ptr_array_steal(launches->notable, &count);
    for (gsize i = 0; i < count; i++) {
        if (all[i]->kind == LAUNCH_CONFINED || !census_lacks(census, all[i]->pid)) {
            census_add(census, all[i]->pid);
            g_ptr_array_add(launches->notable, all[i]);
            continue;
        }
        judge(launches, all[i], strays, since_ns, tally);
        g_autofree char *key = key_of(all[i]->pid, all[i]->program->path);
        g_hash_table_remove(launches->noted, key);
        launch_free(all[i]);
    }
    g_hash_table_foreach_remove(launches->entered, has_ended_by_key, census);
    g_hash_table_foreach_remove(launches->restarting, has_ended_by_key, census);
    g_hash_table_foreach_remove(launches->raw_writers, has_ended_by_id, census);
    g_hash_table_foreach_remove(launches->latest, has_ended_by_id, census);
}
