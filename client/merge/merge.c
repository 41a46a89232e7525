#include "client/merge/merge.h"

#include "client/merge/indexed_sums.h"
#include "client/merge/raw_sums.h"
#include "shared/job/problem.h"
#include "shared/os/files.h"

#include <stdatomic.h>

/* What became of one input. Only the thread that took the input writes it. */
typedef struct {
    bool counted;
    bool lacks_values;
    Module *unchecked;
    GError *error; /* NULL and not counted: it was optional, and is no profile */
} Outcome;

struct Merge {
    const GArray *inputs;
    Outcome *outcomes;
    atomic_uint next;
    RawSums *raw;
    IndexedSums *indexed;
};

static bool add_raw(Merge *merge, const MergeInput *input, Bytes file, Outcome *outcome) {
    g_autoptr(GArray) profiles = raw_file_read(file, &outcome->error);
    for (guint i = 0; profiles && i < profiles->len; i++)
        outcome->lacks_values |= g_array_index(profiles, RawProfile, i).lacks_values;
    return profiles && raw_sums_add(merge->raw, profiles, input->path, input->weight,
                                    &outcome->unchecked, &outcome->error);
}

static bool add_file(Merge *merge, const MergeInput *input, Outcome *outcome) {
    g_autoptr(GBytes) content = map_file(input->path, &outcome->error);
    if (!content)
        return false;
    Bytes file = bytes_of(content);
    IndexedProfile profile;
    if (indexed_has_magic(file))
        return indexed_read(file, &profile, &outcome->error) &&
               indexed_sums_add(merge->indexed, &profile, input->path, input->weight,
                                &outcome->error);
    return (!input->optional || raw_file_has_magic(file)) && add_raw(merge, input, file, outcome);
}

static gpointer add_files(gpointer data) {
    Merge *merge = data;
    for (guint i; (i = atomic_fetch_add(&merge->next, 1)) < merge->inputs->len;)
        merge->outcomes[i].counted =
            add_file(merge, &g_array_index(merge->inputs, MergeInput, i), &merge->outcomes[i]);
    return NULL;
}

static Problem *problem_of(const Outcome *outcome, const char *path) {
    const GError *error = outcome->error;
    if (!error)
        return problem_new(PROBLEM_MISSING_VALUES,
                           "%s has no value profile, as after continuous mode; its counters count",
                           path);
    /* Suites crash programs on purpose, and the runtime creates its file at the start. */
    bool empty = g_error_matches(error, PROFILE_ERROR, PROFILE_EMPTY);
    bool unresolved = g_error_matches(error, PROFILE_ERROR, PROFILE_UNRESOLVED);
    return problem_new(empty ? PROBLEM_EMPTY_INPUT : profile_error_kind(error),
                       "%s is left out: %s%s", path, error->message,
                       unresolved ? "; name the binary, or a folder that has it, with --search"
                                  : "");
}

Merge *merge_read(const GArray *inputs, const BinaryIndex *binaries, unsigned threads,
                  GPtrArray *problems) {
    Merge *merge = g_new0(Merge, 1);
    merge->inputs = inputs;
    merge->outcomes = g_new0(Outcome, inputs->len);
    merge->raw = raw_sums_new(binaries);
    merge->indexed = indexed_sums_new();

    /* This thread works too, so it does not matter how many of the others can be started. */
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (GThread *thread; others->len + 1 < MIN(threads, inputs->len) &&
                          (thread = g_thread_try_new("merge", add_files, merge, NULL));)
        g_ptr_array_add(others, thread);
    add_files(merge);
    for (guint i = 0; i < others->len; i++)
        g_thread_join(others->pdata[i]);

    for (guint i = 0; i < inputs->len; i++) {
        Outcome *outcome = &merge->outcomes[i];
        if (outcome->unchecked && !module_names(outcome->unchecked, &outcome->error))
            outcome->counted = false;
        if (outcome->error || outcome->lacks_values)
            g_ptr_array_add(problems,
                            problem_of(outcome, g_array_index(inputs, MergeInput, i).path));
        g_clear_error(&outcome->error);
    }
    return merge;
}

void merge_free(Merge *merge) {
    indexed_sums_free(merge->indexed);
    raw_sums_free(merge->raw);
    g_free(merge->outcomes);
    g_free(merge);
}

size_t merge_files_counted(const Merge *merge) {
    size_t count = 0;
    for (guint i = 0; i < merge->inputs->len; i++)
        count += merge->outcomes[i].counted;
    return count;
}

bool merge_write(Merge *merge, const ReduceOptions *options, FILE *out, GPtrArray *problems,
                 GError **error) {
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(ReduceInput));
    raw_sums_finish(merge->raw, sums);
    return indexed_sums_finish(merge->indexed, sums, error) &&
           reduce_write((const ReduceInput *)sums->data, sums->len, options, out, problems, error);
}
