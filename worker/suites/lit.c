/* --lit: the user's own lit loads the suite once, and stays as the driver, from which runners are
 * forked. lit/covfarm_driver.py is the other side. */
#include "shared/job/problem.h"
#include "shared/llvm/lit_program.h"
#include "shared/os/process.h"
#include "worker/executor/channel.h"
#include "worker/suites/lit_inputs.h"
#include "worker/suites/suite.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    EXIT_PATIENCE_MS = 500, /* for the exit handlers of lit's configs */
    LOG_LIMIT = 8192,
};

/* The words that the driver sends for each test. */
enum {
    TEST_NAME,
    TEST_EXPECTED_MS,
    TEST_TIMEOUT_MS,
    TEST_GROUP,
    TEST_GROUP_SIZE,
    TEST_WORDS,
};

/* The words of a runner's answer, and then those for each program that lit started. */
enum {
    ANSWER_VERDICT,
    ANSWER_CODE,
    ANSWER_AGAIN,
    ANSWER_TMPDIR,
    ANSWER_OUTPUT_FOLDER,
    ANSWER_WORDS,
};
enum {
    STARTED_PID,
    STARTED_PROGRAM,
    STARTED_FOLDER,
    STARTED_PROFILE_FILE,
    STARTED_WORDS,
};

typedef struct {
    const SuiteSpec *spec;
    char *program;
    pid_t driver;
    int socket;
    int log; /* a file in memory, with all that lit prints */
    GStrv warnings;
    GStrv tests;         /* TEST_WORDS for each */
    GHashTable *by_name; /* to a test's first word */
    RunnerPool *runners;
    LitInputs *inputs;
} Lit;

extern const char lit_config[], lit_config_end[];
extern const char lit_driver[], lit_driver_end[];
extern const char lit_inputs[], lit_inputs_end[];
extern const char lit_processes[], lit_processes_end[];
extern const char lit_rerun[], lit_rerun_end[];
extern const char lit_runner[], lit_runner_end[];
extern const char lit_substitutions[], lit_substitutions_end[];
extern const char lit_tries[], lit_tries_end[];
extern const char lit_unit_tests[], lit_unit_tests_end[];
extern const char lit_versions[], lit_versions_end[];

/* The driver poses as a suite, so that any lit loads it, however that lit is started. */
static bool write_driver(const char *folder, GError **error) {
    const struct {
        const char *name, *begin, *end;
    } files[] = {
        {"lit.cfg", lit_config, lit_config_end},
        {"covfarm_driver.py", lit_driver, lit_driver_end},
        {"covfarm_inputs.py", lit_inputs, lit_inputs_end},
        {"covfarm_processes.py", lit_processes, lit_processes_end},
        {"covfarm_rerun.py", lit_rerun, lit_rerun_end},
        {"covfarm_runner.py", lit_runner, lit_runner_end},
        {"covfarm_substitutions.py", lit_substitutions, lit_substitutions_end},
        {"covfarm_tries.py", lit_tries, lit_tries_end},
        {"covfarm_unit_tests.py", lit_unit_tests, lit_unit_tests_end},
        {"covfarm_versions.py", lit_versions, lit_versions_end},
    };
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_errno(error, "cannot create %s", folder);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i].name, NULL);
        gssize size = (gssize)((uintptr_t)files[i].end - (uintptr_t)files[i].begin);
        if (!g_file_set_contents_full(path, files[i].begin, size, G_FILE_SET_CONTENTS_NONE, 0600,
                                      error))
            return false;
    }
    return true;
}

static GStrvBuilder *lit_command(const SuiteSpec *spec, const char *program, const char *option) {
    GStrvBuilder *words = g_strv_builder_new();
    if (access(program, X_OK) != 0)
        g_strv_builder_add_many(words, "/usr/bin/env", "python3", NULL);
    g_strv_builder_add_many(words, program, option, NULL);
    for (size_t i = 0; i < spec->n_params; i++)
        g_strv_builder_add_many(words, "--param", spec->params[i], NULL);
    return words;
}

static GStrv driver_arguments(const SuiteSpec *spec, const char *program, const char *folder) {
    /* The driver removes --show-suites. A lit that does not load it thus runs no test. */
    g_autoptr(GStrvBuilder) words = lit_command(spec, program, "--show-suites");
    g_strv_builder_add(words, folder);
    for (size_t i = 0; i < spec->n_paths; i++)
        g_strv_builder_add(words, spec->paths[i]);
    return g_strv_builder_end(words);
}

static bool start_driver(Lit *lit, const SuiteSpec *spec, const char *program, const char *folder,
                         GError **error) {
    int sockets[2];
    lit->log = memfd_create("lit-log", MFD_CLOEXEC);
    if (lit->log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        fail_errno(error, "cannot start %s", program);
        return false;
    }
    lit->socket = sockets[0];
    g_auto(GStrv) argv = driver_arguments(spec, program, folder);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LLVM_PROFILE_FILE", "/dev/null", TRUE);
    env = lit_inputs_environment(lit->inputs, env);
    lit->driver = process_start(&(Launch){.argv = (const char *const *)argv,
                                          .env = (const char *const *)env,
                                          .output = lit->log,
                                          .socket = sockets[1]});
    if (lit->driver < 0)
        fail_errno(error, "cannot start %s%s",
                   errno == ENOENT ? "the interpreter on the first line of " : "", program);
    close(sockets[1]);
    return lit->driver > 0;
}

static bool fail_with_log(const Lit *lit, const char *program, GError **error) {
    char text[LOG_LIMIT + 1] = {0};
    off_t size = lseek(lit->log, 0, SEEK_END);
    if (pread(lit->log, text, LOG_LIMIT, MAX(size - LOG_LIMIT, 0)) <= 0)
        return fail(error, ERROR_INVALID, "%s ended without loading the suite: is it lit?",
                    program);
    return fail(error, ERROR_INVALID, "%s cannot load the suite:\n%s", program, g_strstrip(text));
}

static bool receive_tests(Lit *lit, const char *program, int cancel, GError **error) {
    struct pollfd events[] = {{cancel, POLLIN, 0}, {lit->socket, POLLIN, 0}};
    while (poll(events, G_N_ELEMENTS(events), -1) <= 0)
        continue;
    if (!pause_unless_cancelled(cancel, 0, error))
        return false;
    lit->warnings = channel_receive_words(lit->socket);
    lit->tests = channel_receive_words(lit->socket);
    if (!lit->warnings || !lit->tests)
        return fail_with_log(lit, program, error);
    for (char **test = lit->tests; *test; test += TEST_WORDS)
        g_hash_table_insert(lit->by_name, test[TEST_NAME], (void *)test);
    return true;
}

/* One byte that carries the two descriptors asks the driver for a runner. */
static bool fork_runner(void *context, int socket, int output, GError **error) {
    const Lit *lit = context;
    const int descriptors[] = {socket, output};
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof descriptors)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof descriptors),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), descriptors, sizeof descriptors);
    struct msghdr message = {.msg_iov = &(struct iovec){"r", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(lit->socket, &message, MSG_NOSIGNAL) == 1 || fail_errno(error, "lit has died");
}

static void close_lit(void *suite) {
    Lit *lit = suite;
    runner_pool_free(lit->runners);
    close(lit->socket);
    if (lit->driver > 0)
        process_finish(lit->driver, lit->tests ? EXIT_PATIENCE_MS : 0);
    close(lit->log);
    lit_inputs_free(lit->inputs);
    g_hash_table_unref(lit->by_name);
    g_strfreev(lit->tests);
    g_strfreev(lit->warnings);
    g_free(lit->program);
    g_free(lit);
}

static void *open_lit(const JobSpec *job, Attempt *attempt, GError **error) {
    Lit *lit = g_new(Lit, 1);
    *lit = (Lit){.spec = job->suite,
                 .socket = -1,
                 .log = -1,
                 .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                 .inputs = lit_inputs_new(job),
                 .runners = runner_pool_new(fork_runner, lit)};
    const char *program = lit->program = lit_find_program(job->suite, error);
    if (program && write_driver(attempt->folder, error) &&
        start_driver(lit, job->suite, program, attempt->folder, error) &&
        receive_tests(lit, program, attempt->cancel, error))
        return lit;
    close_lit(lit);
    return NULL;
}

static uint32_t number(const char *word) {
    return (uint32_t)MIN(g_ascii_strtoull(word, NULL, 10), G_MAXUINT32);
}

static bool list_lit(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                     GError **error G_GNUC_UNUSED) {
    const Lit *lit = suite;
    for (char **test = lit->tests; *test; test += TEST_WORDS)
        listing_add(listing, test[TEST_NAME], NULL)->expected_ms = number(test[TEST_EXPECTED_MS]);
    for (char **warning = lit->warnings; *warning; warning++)
        MESSAGE_APPEND(listing, problems, problem_new(PROBLEM_LIT_WARNING, "lit: %s", *warning));
    return true;
}

static bool take_answer(Attempt *attempt, GStrv answer, GError **error) {
    if (g_str_equal(answer[0], "fault"))
        return fail(error, ERROR_FAILED, "%s", answer[1]);
    const ProtobufCEnumValue *verdict =
        protobuf_c_enum_descriptor_get_value_by_name(&verdict__descriptor, answer[ANSWER_VERDICT]);
    attempt_judge(attempt, (Verdict)verdict->value, answer[ANSWER_CODE]);
    attempt->again = g_str_equal(answer[ANSWER_AGAIN], "again");
    attempt->passed_late = g_str_equal(answer[ANSWER_CODE], "FLAKYPASS");
    attempt->scaffolding =
        g_strdupv((char *[]){answer[ANSWER_TMPDIR], answer[ANSWER_OUTPUT_FOLDER], NULL});
    for (char **started = &answer[ANSWER_WORDS]; *started; started += STARTED_WORDS)
        spool_note_launch(attempt->spool, number(started[STARTED_PID]), started[STARTED_PROGRAM],
                          started[STARTED_FOLDER], started[STARTED_PROFILE_FILE]);
    return true;
}

/* lit/covfarm_rerun.py describes the request and its answer. If the runner dies, the script says
 * that it has no command. */
static bool add_to_script(const Lit *lit, Attempt *attempt, const char *name, GError **error) {
    g_auto(Output) printed = output_new();
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "", name, attempt->folder, NULL);
    for (size_t i = 0; i < lit->spec->n_paths; i++)
        g_strv_builder_add(words, lit->spec->paths[i]);
    g_auto(GStrv) question = g_strv_builder_end(words);
    RunnerRequest request = {
        .words = (const char *const *)question, .cancel = attempt->cancel, .output = &printed};
    g_auto(RunnerReply) reply = {0};
    if (!runner_pool_run(lit->runners, &request, &reply, error))
        return false;
    if (!reply.answer)
        return true;
    g_autoptr(GStrvBuilder) command = g_str_equal(reply.answer[0], "lit")
                                          ? lit_command(lit->spec, lit->program, "-v")
                                          : g_strv_builder_new();
    char **word = &reply.answer[2];
    for (uint32_t left = number(reply.answer[1]); left > 0; left--)
        g_strv_builder_add(command, *word++);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    rerun_script_add(attempt->rerun, (RerunStep){.argv = (const char *const *)argv,
                                                 .env = (const char *const *)word});
    return true;
}

static bool run_lit(void *suite, Attempt *attempt, const char *name, GError **error) {
    const Lit *lit = suite;
    char **test = (char **)g_hash_table_lookup(lit->by_name, name);
    if (!test)
        return fail_suite_differs(name, error);
    Lock group = {.file = machine_lock_file(),
                  .name = test[TEST_GROUP],
                  .holders = number(test[TEST_GROUP_SIZE])};
    if (group.holders > 0 && !attempt_lock(attempt, &group, error))
        return false;

    g_autofree char *repeat = g_strdup_printf("%u", attempt->repeat);
    const char *preload = spool_preload(attempt->spool);
    const TraceFile *trace = spool_trace(attempt->spool);
    const char *words[] = {name,
                           attempt->folder,
                           repeat,
                           spool_profile_file(attempt->spool),
                           preload ? preload : "",
                           trace ? trace_file_path(trace) : "",
                           NULL};
    g_auto(GStrv) answer = NULL;
    RunnerRequest request = {.words = words, .timeout_ms = number(test[TEST_TIMEOUT_MS])};
    if (!attempt_request(attempt, lit->runners, request, &answer, error) ||
        (answer && !take_answer(attempt, answer, error)))
        return false;
    return !attempt->rerun || attempt->verdict != VERDICT__FAILED || attempt->again ||
           add_to_script(lit, attempt, name, error);
}

static void define_lit(void *suite, const char *name, Definition *definition) {
    const Lit *lit = suite;
    char **test = (char **)g_hash_table_lookup(lit->by_name, name);
    if (!test) {
        define_unknown(definition);
        return;
    }
    definition_add(definition, DEFINITION_TIMEOUT, test[TEST_TIMEOUT_MS]);
    lit_inputs_define(lit->inputs, lit->socket, name, definition);
}

const SuiteType lit_suite = {open_lit, close_lit, list_lit, run_lit, define_lit};
