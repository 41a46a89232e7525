#include "worker/capture/programs.h"

#include "shared/binary/binary.h"

#include <stdlib.h>

struct Programs {
    const Settings *settings;
    GMutex lock;
    GHashTable *by_path; /* only those from before the job: tests may build any number */
};

Launchable *launchable_ref(Launchable *program) {
    return g_atomic_rc_box_acquire(program);
}

static void launchable_clear(void *data) {
    Launchable *program = data;
    g_free(program->path);
    g_free(program->build);
    g_free(program->profile_name);
}

void launchable_unref(void *program) {
    g_atomic_rc_box_release_full(program, launchable_clear);
}

bool launchable_is_gone(const Launchable *program, const Settings *settings) {
    return path_made_ns(settings, program->path) != program->made_ns;
}

Programs *programs_new(const Settings *settings) {
    Programs *programs = g_new0(Programs, 1);
    programs->settings = settings;
    g_mutex_init(&programs->lock);
    programs->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, launchable_unref);
    return programs;
}

void programs_free(Programs *programs) {
    if (!programs)
        return;
    g_hash_table_unref(programs->by_path);
    g_mutex_clear(&programs->lock);
    g_free(programs);
}

static Launchable *examine(const Settings *settings, const char *path, int64_t made_ns) {
    Launchable *program = g_atomic_rc_box_new0(Launchable);
    char *real = realpath(path, NULL);
    program->path = real ? real : g_canonicalize_filename(path, "/");
    program->made_ns = made_ns;
    program->eligibility = module_eligibility(settings, program->path, made_ns);
    g_autoptr(Binary) binary =
        program->eligibility == MODULE_BUILT_BY_TEST ? NULL : binary_open(program->path, NULL);
    program->is_instrumented = binary && binary_facts(binary)->is_instrumented;
    if (program->is_instrumented)
        program->profile_name = binary_profile_name(binary);
    if (program->is_instrumented && program->eligibility == MODULE_COUNTS &&
        made_ns <= settings->began_ns)
        program->build = binary_build(binary);
    return program;
}

Launchable *programs_look_up(Programs *programs, const char *path, int64_t made_ns) {
    if (made_ns > programs->settings->began_ns)
        return examine(programs->settings, path, made_ns);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&programs->lock);
    Launchable *program = g_hash_table_lookup(programs->by_path, path);
    if (!program || program->made_ns != made_ns) {
        program = examine(programs->settings, path, made_ns);
        g_hash_table_insert(programs->by_path, g_strdup(path), program);
    }
    return launchable_ref(program);
}
