#include "worker/reuse/keeper.h"

#include "proto/wire.h"
#include "shared/base/writer.h"
#include "shared/job/problem.h"
#include "worker/capture/module_files.h"

struct Keeper {
    const OpenJob *job;
    PresentBuilds *builds;
    ContentHash options;
    GMutex lock;
    GHashTable *models; /* of TestModel, by the path of a test's module with the most counts */
    GHashTable *noted;  /* the PresentBuilds whose lack has been told of */
};

ContentHash keeper_options(const JobSpec *spec) {
    CaptureSpec counting = *spec->capture;
    counting.traces_inputs = false;
    counting.n_ignored_env = 0;
    g_autoptr(GBytes) packed = message_pack(&counting);
    return content_hash(bytes_of(packed));
}

Keeper *keeper_new(const OpenJob *job, PresentBuilds *builds) {
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){.job = job,
                       .builds = builds,
                       .options = keeper_options(job->spec),
                       .noted = g_hash_table_new(NULL, NULL),
                       .models = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                       (GDestroyNotify)test_model_unref)};
    g_mutex_init(&keeper->lock);
    return keeper;
}

void keeper_free(Keeper *keeper) {
    if (!keeper)
        return;
    g_hash_table_unref(keeper->models);
    g_hash_table_unref(keeper->noted);
    g_mutex_clear(&keeper->lock);
    g_free(keeper);
}

/* ---- Storing ---- */

static const char *main_module(const ReusableTest *test) {
    const ReusableModule *main = NULL;
    for (size_t i = 0; i < test->n_modules; i++)
        if (!main || test->modules[i]->counts.len > main->counts.len)
            main = test->modules[i];
    return main ? main->path : "";
}

/* The first test may have ended early, and have little in common with the rest. So a test that is
 * half as large again becomes the model in its place. */
static TestModel *choose_model(Keeper *keeper, const ReusableTest *test) {
    size_t size = reusable_test__get_packed_size(test);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
    TestModel *model = g_hash_table_lookup(keeper->models, main_module(test));
    return model && size * 2 <= test_model_size(model) * 3 ? test_model_ref(model) : NULL;
}

static void set_model(Keeper *keeper, const ReusableTest *test, const ContentHash *block) {
    TestModel *model = test_model_new(test, block);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
    g_hash_table_insert(keeper->models, g_strdup(main_module(test)), model);
}

void keeper_keep(Keeper *keeper, const ReusableTest *test, TestResult *result) {
    g_autoptr(TestModel) model = choose_model(keeper, test);
    g_autoptr(GBytes) block = test_block_pack(test, model);
    ContentHash hash = content_hash(bytes_of(block));
    if (g_bytes_get_size(block) > MAX_SOURCE_SIZE) {
        result->why_not_reusable = g_strdup("the counts were too large to keep");
        return;
    }
    if (!module_files_put(keeper->job->scratch, &hash, bytes_of(block), NULL)) {
        result->why_not_reusable = g_strdup("the worker could not store the counts");
        return;
    }
    g_autoptr(GString) hashes = g_string_new_len((const char *)hash.bytes, sizeof hash);
    if (model)
        write_bytes(hashes, (Bytes){test_model_block(model)->bytes, sizeof hash});
    else
        set_model(keeper, test, &hash);
    for (size_t i = 0; i < test->n_modules; i++)
        write_bytes(hashes, BYTES_OF_FIELD(test->modules[i]->layout));
    result->reuse_blocks = message_bytes(hashes->str, hashes->len);
}

/* ---- A test that has just run ---- */

const char *keeper_objection(const Finished *finished) {
    const TestResult *result = finished->result;
    if (result->verdict != VERDICT__PASSED)
        return result->verdict == VERDICT__SKIPPED ? "the test was skipped" : "the test failed";
    if (result->attempts > 1)
        return "the test needed more than one attempt";
    for (size_t i = 0; i < result->n_problems; i++)
        if (!g_str_equal(result->problems[i]->kind, problem_kind_name(PROBLEM_NO_LINES)))
            return problem_is_lost_process(result->problems[i])
                       ? "a process of the test left no counts"
                       : "the test had a warning or a note";
    for (size_t i = 0; i < finished->collected->n_modules; i++) {
        const ModuleUse *use = finished->collected->modules[i];
        if (use->id.len > 0 && use->made_during_job)
            return "a counted program was built during the job";
    }
    return finished->collected->lacks_late_counts
               ? "a process ended in a destructor, or unloaded a counted library"
               : NULL;
}

static ProtobufCBinaryData copy_of(ProtobufCBinaryData field) {
    return message_bytes(field.data, field.len);
}

static ReusableModule *describe_module(const PresentBuild *build, const ModuleUse *use,
                                       const Collected *collected) {
    ReusableModule *module = MESSAGE_NEW(reusable_module);
    module->path = g_strdup(use->path);
    module->raw_version = build->raw_version;
    module->layout = message_bytes(&build->layout_block, sizeof build->layout_block);
    module->processes = use->processes;
    module->counts = copy_of(use->counts);
    for (size_t i = 0; i < collected->n_late_counts; i++)
        if (g_str_equal(collected->late_counts[i]->path, use->path))
            MESSAGE_APPEND(module, late_counts, copy_of(collected->late_counts[i]->counts));
    return module;
}

void keeper_keep_run(Keeper *keeper, Finished *finished, Bytes inputs) {
    const Collected *collected = finished->collected;
    TestResult *result = finished->result;
    g_autoptr(ReusableTest) test = MESSAGE_NEW(reusable_test);
    test->code = g_strdup(result->code);
    test->duration_ms = result->duration_ms;
    test->options = message_bytes(&keeper->options, sizeof keeper->options);
    test->inputs = message_bytes(inputs.data, inputs.size);
    for (size_t i = 0; i < collected->n_modules; i++) {
        const ModuleUse *use = collected->modules[i];
        if (use->id.len == 0) {
            MESSAGE_APPEND(test, left_out, message_copy(use));
            continue;
        }
        const PresentBuild *build = present_build_of(keeper->builds, use);
        if (!build || build->obstacle) {
            result->why_not_reusable =
                build ? g_strdup(build->obstacle)
                      : g_strdup_printf("%s was not the program that ran", use->path);
            return;
        }
        MESSAGE_APPEND(test, modules, describe_module(build, use, collected));
    }
    keeper_keep(keeper, test, result);
}

void keeper_note_lacks(Keeper *keeper, Finished *finished) {
    for (size_t i = 0; i < finished->collected->n_modules; i++) {
        const PresentBuild *build =
            present_build_of(keeper->builds, finished->collected->modules[i]);
        g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&keeper->lock);
        if (build && build->lack && g_hash_table_add(keeper->noted, (void *)build))
            MESSAGE_APPEND(finished->result, problems,
                           problem_new(PROBLEM_NO_FINGERPRINTS,
                                       "the tests of %s are reused only while that file is "
                                       "unchanged, because %s",
                                       build->known->path, build->lack));
    }
}
