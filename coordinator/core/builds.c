#include "coordinator/core/builds.h"

#include "shared/profile/module_totals.h"

enum {
    MOST_NAMED = 100, /* programs that were built during the job; tests may build any number */
};

typedef struct {
    char *build;    /* empty while it is not known to be instrumented */
    bool submitted; /* the submitter has it */
    bool ran;       /* that build did */
    bool ran_uninstrumented;
    bool ran_newer; /* a test ran a file at this path that was made during the job */
} KnownBuild;

struct Builds {
    GHashTable *by_path;       /* to KnownBuild */
    bool tests_build_programs; /* as a compiler's lit tests do, which needs no warning */
};

static void known_free(void *known) {
    g_free(((KnownBuild *)known)->build);
    g_free(known);
}

static KnownBuild *add(Builds *builds, const ProgramBuild *program) {
    KnownBuild *known = g_hash_table_lookup(builds->by_path, program->path);
    if (!known) {
        known = g_new0(KnownBuild, 1);
        g_hash_table_insert(builds->by_path, g_strdup(program->path), known);
    }
    if (!known->build || (!*known->build && *program->build)) {
        g_free(known->build);
        known->build = g_strdup(program->build);
    }
    return known;
}

Builds *builds_new(const JobSpec *spec) {
    Builds *builds = g_new(Builds, 1);
    *builds = (Builds){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_free),
                       spec->suite->kind == SUITE_KIND__LIT};
    for (size_t i = 0; i < spec->n_programs; i++)
        add(builds, spec->programs[i])->submitted = true;
    return builds;
}

void builds_free(Builds *builds) {
    g_hash_table_unref(builds->by_path);
    g_free(builds);
}

static char *compare(const KnownBuild *known, const char *path, const char *build) {
    if (!known || !*known->build || g_str_equal(known->build, build))
        return NULL;
    const char *whose = known->submitted ? "the submitter's" : "the one that earlier tests ran";
    return *build ? g_strdup_printf("its %s is another build than %s (%.12s, not %.12s)", path,
                                    whose, build, known->build)
                  : g_strdup_printf("its %s is not instrumented, and %s is", path, whose);
}

char *builds_objection(const Builds *builds, const Results *results, const Counts *counts) {
    char *objection = NULL;
    for (size_t i = 0; i < results->n_programs && !objection; i++) {
        const ProgramBuild *program = results->programs[i];
        if (!program->made_during_job)
            objection = compare(g_hash_table_lookup(builds->by_path, program->path), program->path,
                                program->build);
    }
    /* A worker of the first release lists no programs, but its modules have their build ids. */
    for (size_t i = 0; i < counts->n_modules && !objection && results->n_programs == 0; i++) {
        const ModuleUse *use = counts->modules[i];
        if (use->id.len > 0 && *use->build_id && !use->made_during_job)
            objection =
                compare(g_hash_table_lookup(builds->by_path, use->path), use->path, use->build_id);
    }
    return objection;
}

void builds_learn(Builds *builds, const Results *results) {
    for (size_t i = 0; i < results->n_programs; i++) {
        const ProgramBuild *program = results->programs[i];
        KnownBuild *known = add(builds, program);
        known->ran |= *program->build != '\0';
        known->ran_uninstrumented |= *program->build == '\0' && !program->made_during_job;
        known->ran_newer |= program->made_during_job;
    }
}

/* A file that the submitter saw may be what an earlier run of a command left, and this run builds
 * again. Lit's tests build theirs in private folders. */
static bool must_not_change(const Builds *builds, const KnownBuild *known) {
    return known && (known->ran || (known->submitted && builds->tests_build_programs));
}

static bool was_replaced(const Builds *builds, const ModuleUse *use) {
    return use->made_during_job &&
           must_not_change(builds, g_hash_table_lookup(builds->by_path, use->path));
}

bool builds_warn_of(const Builds *builds, const ModuleUse *use) {
    return was_replaced(builds, use) ||
           (use->made_during_job && *use->left_out && !builds->tests_build_programs);
}

static void report_path(const Builds *builds, const char *path, bool has_newer_module,
                        GPtrArray *problems) {
    const KnownBuild *known = g_hash_table_lookup(builds->by_path, path);
    if (known->ran && known->ran_uninstrumented)
        g_ptr_array_add(problems,
                        problem_new(PROBLEM_MIXED_BUILDS,
                                    "%s is instrumented on some workers only, and tests had "
                                    "already run it on another; give all workers the same build",
                                    path));
    if ((has_newer_module || known->ran_newer) && must_not_change(builds, known))
        g_ptr_array_add(problems, problem_new(PROBLEM_PROGRAM_CHANGED,
                                              "%s was rebuilt or replaced while the job ran, "
                                              "so the profile is not that of one build; "
                                              "finish the build first, and run the job again",
                                              path));
}

void builds_report(const Builds *builds, const GPtrArray *modules, GPtrArray *problems) {
    g_autoptr(GHashTable) replaced = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned built = 0;
    for (guint i = 0; i < modules->len; i++) {
        const ModuleUse *use = ((const ModuleTotal *)modules->pdata[i])->use;
        if (was_replaced(builds, use))
            g_hash_table_add(replaced, use->path);
        else if (builds_warn_of(builds, use) && ++built <= MOST_NAMED)
            g_ptr_array_add(problems, problem_new(PROBLEM_BUILT_DURING_JOB,
                                                  "%s was made after the job began, so it is not "
                                                  "counted; build it first, or count it "
                                                  "with --module",
                                                  use->path));
    }
    if (built > MOST_NAMED)
        g_ptr_array_add(
            problems,
            problem_new(PROBLEM_BUILT_DURING_JOB,
                        "%u more programs were made after the job began, and are not counted",
                        built - MOST_NAMED));
    GHashTableIter each;
    g_hash_table_iter_init(&each, builds->by_path);
    for (char *path; g_hash_table_iter_next(&each, (void **)&path, NULL);)
        report_path(builds, path, g_hash_table_contains(replaced, path), problems);
}
