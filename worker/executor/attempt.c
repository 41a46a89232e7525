#include "worker/executor/attempt.h"

#include "shared/job/problem.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MESSAGE_LIMIT = 4096
};

void attempt_begin(Attempt *attempt) {
    attempt->output = output_new();
    attempt->problems = problem_array_new();
    attempt->locks = g_array_new(FALSE, FALSE, sizeof(int));
    attempt->keepers = g_ptr_array_new();
}

void attempt_clear(Attempt *attempt) {
    for (guint i = 0; i < attempt->keepers->len; i++)
        runner_destroy(attempt->keepers->pdata[i]);
    g_ptr_array_unref(attempt->keepers);
    for (guint i = 0; i < attempt->locks->len; i++)
        close(g_array_index(attempt->locks, int, i));
    g_array_unref(attempt->locks);
    g_ptr_array_unref(attempt->problems);
    g_strfreev(attempt->scaffolding);
    output_clear(&attempt->output);
}

void attempt_judge(Attempt *attempt, Verdict verdict, const char *code) {
    attempt->verdict = verdict;
    g_strlcpy(attempt->code, code, sizeof attempt->code);
}

uint32_t attempt_duration_ms(const Attempt *attempt) {
    return (uint32_t)MIN((attempt->running_us + 999) / 1000, G_MAXUINT32);
}

static RunnerRequest on_behalf_of(Attempt *attempt, RunnerRequest request) {
    if (request.timeout_ms == 0 ||
        (attempt->timeout_ms && attempt->timeout_ms < request.timeout_ms))
        request.timeout_ms = attempt->timeout_ms;
    if (attempt->timeout_ms)
        request.later.timeout_ms = MIN(request.later.timeout_ms, attempt->timeout_ms);
    request.cancel = attempt->cancel;
    request.spool = attempt->spool;
    request.output = &attempt->output;
    return request;
}

void attempt_note_left_running(Attempt *attempt, const char *names) {
    if (names && *names)
        g_ptr_array_add(attempt->problems,
                        problem_new(PROBLEM_LEFT_RUNNING,
                                    "the test left processes running, which were ended: %s",
                                    names));
}

bool attempt_settle(Attempt *attempt, GError **error) {
    RunnerRequest request = on_behalf_of(attempt, (RunnerRequest){0});
    while (attempt->keepers->len > 0) {
        Runner *keeper = g_ptr_array_steal_index(attempt->keepers, attempt->keepers->len - 1);
        g_auto(RunnerReply) reply = {0};
        if (!runner_pool_settle(attempt->commands, keeper, &request, &reply, error))
            return false;
        attempt_note_left_running(attempt, reply.left_running);
    }
    return true;
}

bool attempt_request(Attempt *attempt, RunnerPool *pool, RunnerRequest request, GStrv *answer,
                     GError **error) {
    request = on_behalf_of(attempt, request);
    g_auto(RunnerReply) reply = {0};
    gint64 began = g_get_monotonic_time();
    if (!runner_pool_run(pool, &request, &reply, error))
        return false;
    attempt->running_us += g_get_monotonic_time() - began;
    attempt_note_left_running(attempt, reply.left_running);
    if (reply.keeper)
        g_ptr_array_add(attempt->keepers, reply.keeper);
    if (reply.timed_out) {
        attempt_judge(attempt, VERDICT__FAILED, "TIMEOUT");
        uint64_t limit_ms = reply.later_limit_began ? request.later.timeout_ms : request.timeout_ms;
        output_remark(&attempt->output, "timed out after %g s", (double)limit_ms / 1000);
    } else if (!reply.answer) {
        attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
        output_remark(&attempt->output, "the process that ran this test was killed");
    } else {
        *answer = g_steal_pointer(&reply.answer);
    }
    return true;
}

GStrv attempt_environment(const Attempt *attempt, const Program *program) {
    GStrv env = program->env ? g_strdupv((GStrv)program->env) : g_get_environ();
    if (!attempt->rerun || g_strcmp0(g_environ_getenv(env, "TMPDIR"), g_getenv("TMPDIR")) != 0)
        return env;
    g_autofree char *folder = g_build_filename(attempt->folder, "tmp", NULL);
    return g_mkdir_with_parents(folder, 0700) == 0 ? g_environ_setenv(env, "TMPDIR", folder, TRUE)
                                                   : env;
}

GStrv program_environment(const Program *program, const Spool *spool) {
    GStrv env = program->env ? g_strdupv((GStrv)program->env) : g_get_environ();
    bool counted = spool && !program->uncounted;
    env = g_environ_setenv(env, "LLVM_PROFILE_FILE",
                           counted ? spool_profile_file(spool) : "/dev/null", TRUE);
    if (!spool)
        return env;
    const char *preload = counted ? spool_preload(spool) : spool_preload_uncounted(spool);
    if (!preload)
        return env;
    const char *own = g_environ_getenv(env, "LD_PRELOAD");
    g_autofree char *both = own && *own ? g_strconcat(own, ":", preload, NULL) : g_strdup(preload);
    return g_environ_setenv(env, "LD_PRELOAD", both, TRUE);
}

static GStrv program_request(const Program *program, const Spool *spool) {
    const char *name = program->argv[0];
    g_autofree char *found = strchr(name, '/') ? NULL : g_find_program_in_path(name);
    const char *redirect[] = {
        "/bin/sh", "-c", "exec >\"$1\"; shift; exec \"$@\"", "sh", program->stdout_file, NULL};
    guint redirect_size = program->stdout_file ? g_strv_length((GStrv)redirect) : 0;
    g_autofree char *count =
        g_strdup_printf("%u", redirect_size + g_strv_length((GStrv)program->argv));
    g_auto(GStrv) env = program_environment(program, spool);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program->directory ? program->directory : ".", count, NULL);
    if (program->stdout_file)
        g_strv_builder_addv(words, redirect);
    g_strv_builder_add(words, found ? found : name);
    g_strv_builder_addv(words, (const char **)&program->argv[1]);
    g_strv_builder_addv(words, (const char **)env);
    return g_strv_builder_end(words);
}

static bool judge_not_started(Attempt *attempt, const Program *program, int cause, GError **error) {
    errno = cause;
    if (cause == EAGAIN || cause == ENOMEM || cause == EMFILE || cause == ENFILE)
        return fail_errno(error, "cannot start %s", program->argv[0]);
    attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
    output_remark(&attempt->output, "cannot start %s%s%s: %s", program->argv[0],
                  program->directory ? " in " : "", program->directory ? program->directory : "",
                  g_strerror(cause));
    return true;
}

/* A bare name is looked up here, since the program's own PATH may not be the job's. */
static void add_to_script(RerunScript *script, const Program *program) {
    g_auto(GStrv) argv = g_strdupv((GStrv)program->argv);
    char *found = strchr(argv[0], '/') ? NULL : g_find_program_in_path(argv[0]);
    if (found) {
        g_free(argv[0]);
        argv[0] = found;
    }
    rerun_script_add(script, (RerunStep){(const char *const *)argv, program->env,
                                         program->directory, program->is_cleanup});
}

bool attempt_run(Attempt *attempt, const Program *program, int *exit_code, GError **error) {
    *exit_code = NO_EXIT_CODE;
    Program started = *program;
    g_auto(GStrv) env = attempt->rerun ? attempt_environment(attempt, program) : NULL;
    if (attempt->rerun) {
        started.env = (const char *const *)env;
        add_to_script(attempt->rerun, &started);
    }
    g_auto(GStrv) words = program_request(&started, attempt->spool);
    if (attempt->spool && spool_trace(attempt->spool))
        trace_file_note_launch(spool_trace(attempt->spool), words[2], words[0]);
    g_auto(GStrv) answer = NULL;
    RunnerRequest request = {.words = (const char *const *)words,
                             .timeout_ms = program->timeout_ms,
                             .later = program->later,
                             .keeps_children = program->keeps_children};
    if (!attempt_request(attempt, attempt->commands, request, &answer, error))
        return false;
    if (!answer)
        return true;
    return attempt_judge_answer(attempt, program, answer, exit_code, error);
}

bool attempt_judge_answer(Attempt *attempt, const Program *program, GStrv answer, int *exit_code,
                          GError **error) {
    int status = (int)g_ascii_strtoll(answer[1], NULL, 10);
    if (g_str_equal(answer[0], "errno"))
        return judge_not_started(attempt, program, status, error);
    if (status == 0 && attempt->rerun)
        rerun_script_note_success(attempt->rerun);
    if (WIFEXITED(status))
        *exit_code = WEXITSTATUS(status);
    else
        output_remark(&attempt->output, "ended by signal %d (%s)", WTERMSIG(status),
                      g_strsignal(WTERMSIG(status)));
    attempt_judge(attempt, status == 0 ? VERDICT__PASSED : VERDICT__FAILED,
                  status == 0 ? "PASS" : "FAIL");
    return true;
}

bool attempt_ran_to_its_end(const Attempt *attempt) {
    return g_str_equal(attempt->code, "PASS") || g_str_equal(attempt->code, "FAIL");
}

char *attempt_read(Attempt *attempt, Program program, GError **error) {
    /* A listing may be longer than the output that is kept, and must not be mixed with warnings. */
    g_autofree char *file = g_build_filename(attempt->folder, "listing", NULL);
    program.stdout_file = file;
    program.uncounted = true;
    g_mkdir_with_parents(attempt->folder, 0700);
    output_reset(&attempt->output);
    int exit_code;
    g_autofree char *text = NULL;
    if (!attempt_run(attempt, &program, &exit_code, error) ||
        !g_file_get_contents(file, &text, NULL, error))
        return NULL;
    if (exit_code == 0)
        return g_steal_pointer(&text);
    output_append(&attempt->output, text, strlen(text));
    g_autoptr(GString) said = output_excerpt(&attempt->output, MESSAGE_LIMIT);
    fail(error, ERROR_INVALID, "%s cannot list its tests:\n%s", program.argv[0],
         g_strchomp(said->str));
    return NULL;
}

bool attempt_lock(Attempt *attempt, const Lock *lock, GError **error) {
    int held = lock_take(lock, attempt->cancel, error);
    if (held >= 0)
        g_array_append_val(attempt->locks, held);
    return held >= 0;
}
