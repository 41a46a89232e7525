#include "worker/inputs/inputs.h"

#include "shared/os/paths.h"
#include "worker/inputs/completeness.h"
#include "worker/inputs/environment.h"
#include "worker/inputs/library_search.h"
#include "worker/inputs/settle.h"

struct InputChecker {
    const JobSpec *job;
    GPtrArray *own_places;
    FileStates *states;
};

static void add_own_place(InputChecker *checker, const char *folder) {
    g_ptr_array_add(checker->own_places, g_canonicalize_filename(folder, NULL));
    g_ptr_array_add(checker->own_places, path_resolve(folder));
}

InputChecker *input_checker_new(const OpenJob *job, const Collector *collector) {
    InputChecker *checker = g_new(InputChecker, 1);
    *checker = (InputChecker){.job = job->spec,
                              .own_places = g_ptr_array_new_with_free_func(g_free),
                              .states = file_states_new(collector_settings(collector))};
    add_own_place(checker, job->scratch);
    add_own_place(checker, collector_folder(collector));
    return checker;
}

void input_checker_free(InputChecker *checker) {
    if (!checker)
        return;
    g_ptr_array_unref(checker->own_places);
    file_states_free(checker->states);
    g_free(checker);
}

/* Takes the reason over. A path may be any bytes. */
static char *as_utf8(char *reason) {
    g_autofree char *taken = reason;
    return taken ? g_utf8_make_valid(taken, -1) : NULL;
}

/* ---- Recording ---- */

static char *gather_uses(InputChecker *checker, const GArray *events, Uses *uses) {
    char *unfit = trace_gap(events);
    for (guint i = 0; i < events->len && !unfit; i++)
        unfit = uses_add_event(uses, &g_array_index(events, TraceEvent, i));
    return unfit ? unfit : library_search_add(uses, events, checker->states);
}

static Unfitness record_paths(InputChecker *checker, const Uses *uses, const char *const *counted,
                              InputRecord *record) {
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
    for (; *counted; counted++)
        g_ptr_array_add(modules, path_resolve(*counted));
    g_autoptr(GPtrArray) sorted = uses_sorted(uses);
    Unfitness unfit = {0};
    for (guint i = 0; i < sorted->len && !unfit.reason; i++)
        unfit = settle_use(sorted->pdata[i], checker->states, modules, record);
    return unfit;
}

GBytes *inputs_of_attempt(InputChecker *checker, const Spool *spool, const Definition *definition,
                          const char *const *counted, Unfitness *unfit) {
    TraceFile *trace = spool_trace(spool);
    if (definition->obstacle || !trace) {
        *unfit = (Unfitness){
            .reason = g_strdup(definition->obstacle
                                   ? definition->obstacle
                                   : "the test's files were not traced, as with --raw-files")};
        return NULL;
    }
    g_autoptr(GArray) events = trace_file_read(trace);
    g_autoptr(Uses) uses = uses_new(checker->own_places, definition);
    g_autoptr(InputRecord) record = input_record_new();
    *unfit = (Unfitness){.reason = gather_uses(checker, events, uses)};
    if (!unfit->reason)
        *unfit = record_paths(checker, uses, counted, record);
    unfit->reason = as_utf8(unfit->reason);
    if (unfit->reason)
        return NULL;
    memcpy(record->parts, definition->parts, sizeof record->parts);
    environment_record(definition, checker->job, record);
    return input_record_encode(record);
}

/* ---- Checking ---- */

static char *definition_changed(const Definition *definition, const InputRecord *earlier) {
    static const char *const reasons[DEFINITION_PARTS] = {
        [DEFINITION_RUNNER] = "the suite's runner changed",
        [DEFINITION_CONFIGURATION] = "the suite's configuration changed",
        [DEFINITION_COMMAND] = "the command changed",
        [DEFINITION_FOLDER_OF_WORK] = "the working folder changed",
        [DEFINITION_TIMEOUT] = "the timeout changed",
        [DEFINITION_PROPERTIES] = "the test's properties changed",
    };
    for (size_t i = 0; i < DEFINITION_PARTS; i++)
        if (definition->parts[i] != earlier->parts[i])
            return g_strdup(reasons[i]);
    return NULL;
}

static char *path_changed(InputChecker *checker, const RecordedPath *input) {
    if (is_kernel_path(input->path))
        return g_strdup_printf("%s cannot be compared", input->path);
    FileState now = file_states_look(checker->states, input->path, input->aspects);
    if (now.is_missing == input->is_missing && now.digest == input->digest)
        return NULL;
    if (input->aspects == ASPECT_LIBRARY)
        return g_strdup_printf("the system's library %s changed", input->path);
    if (now.is_missing != input->is_missing)
        return g_strdup_printf("%s %s", input->path, now.is_missing ? "vanished" : "appeared");
    if (input->aspects & ASPECT_LISTING && S_ISDIR(now.target.status.stx_mode))
        return g_strdup_printf("the folder %s or its list of files changed", input->path);
    return g_strdup_printf("%s changed", input->path);
}

char *inputs_changed(InputChecker *checker, const Definition *definition, Bytes earlier) {
    if (definition->obstacle)
        return g_strdup(definition->obstacle);
    g_autoptr(InputRecord) record = input_record_decode(earlier);
    if (!record)
        return g_strdup("this covfarm cannot read the earlier job's record of inputs");
    char *reason = definition_changed(definition, record);
    if (!reason)
        reason = environment_changed(definition, checker->job, record);
    for (guint i = 0; i < record->paths->len && !reason; i++)
        reason = path_changed(checker, &g_array_index(record->paths, RecordedPath, i));
    return as_utf8(reason);
}

void inputs_read_ahead(InputChecker *checker, Bytes earlier) {
    g_autoptr(InputRecord) record = input_record_decode(earlier);
    for (guint i = 0; record && i < record->paths->len; i++)
        g_free(path_changed(checker, &g_array_index(record->paths, RecordedPath, i)));
}
