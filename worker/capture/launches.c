#include "worker/capture/launches.h"

typedef struct {
    Launchable *program;
    uint32_t pid;
    LaunchKind kind;
    char *folder;
} Launch;

struct Launches {
    Programs *programs;
    GPtrArray *notable;      /* each Launch that may call for a word */
    GHashTable *noted;       /* their keys */
    GHashTable *entered;     /* the keys of those that the library has spoken from */
    GHashTable *raw_writers; /* process ids */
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

Launches *launches_new(Programs *programs) {
    Launches *launches = g_new(Launches, 1);
    *launches = (Launches){
        .programs = programs,
        .notable = g_ptr_array_new_with_free_func(launch_free),
        .noted = string_set_new(),
        .entered = string_set_new(),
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
    Launchable *program = programs_look_up(launches->programs, path, report->made_ns);
    g_hash_table_insert(launches->latest, hash_key(report->pid), program);
    if (!g_hash_table_contains(launches->path_set, program->path)) {
        char *kept = g_strdup(program->path);
        g_hash_table_add(launches->path_set, kept);
        g_ptr_array_add(launches->paths, kept);
    }
    bool may_stray =
        report->kind == LAUNCH_WITHOUT_VARIABLE && program->eligibility != MODULE_BUILT_BY_TEST;
    if ((program->is_instrumented || may_stray) &&
        g_hash_table_add(launches->noted, key_of(report->pid, program->path))) {
        Launch *launch = g_new(Launch, 1);
        *launch =
            (Launch){launchable_ref(program), report->pid, report->kind, g_strdup(report->folder)};
        g_ptr_array_add(launches->notable, launch);
    }
}

void launches_hear(Launches *launches, const Entry *entry) {
    const EntryHeader *header = &entry->header;
    g_autofree char *path = text_of_bytes(entry->path);
    if (header->kind != ENTRY_LAUNCHED) {
        g_hash_table_add(launches->entered, key_of(header->pid, path));
        return;
    }
    g_autofree char *folder = text_of_bytes(entry->body);
    launches_add(launches, &(LaunchReport){header->pid, path, folder, header->detail,
                                           (int64_t)header->number});
}

const Launchable *launches_hear_raw_file(Launches *launches, uint32_t pid) {
    g_hash_table_add(launches->raw_writers, hash_key(pid));
    return g_hash_table_lookup(launches->latest, hash_key(pid));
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

void launches_settle(Launches *launches, Strays *strays, int64_t since_ns, Tally *tally) {
    for (guint i = 0; i < launches->notable->len; i++) {
        const Launch *launch = launches->notable->pdata[i];
        const Launchable *program = launch->program;
        g_autofree char *key = key_of(launch->pid, program->path);
        if (g_hash_table_contains(launches->entered, key) ||
            g_hash_table_contains(launches->raw_writers, hash_key(launch->pid)))
            continue;
        if (program->is_instrumented && program->eligibility != MODULE_COUNTS)
            tally_leave_out(tally, program->path, eligibility_text(program->eligibility));
        else if (launch->kind == LAUNCH_WITHOUT_VARIABLE)
            look_for_strays(launch, strays, since_ns, tally);
        else if (launch->kind == LAUNCH_WITH_OWN_FILE)
            tally_leave_out(tally, program->path, eligibility_text(MODULE_HAS_OWN_FILE));
        else
            tally_report(tally, problem_new(PROBLEM_NO_PROFILE,
                                            "%s (process %u) ended without writing its profile, "
                                            "and the capture library could not enter it",
                                            program->path, launch->pid));
    }
}
