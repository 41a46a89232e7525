/* One run of one test, as a suite sees it: the means to run processes, and a place for the verdict.
 * An error from here is the machine's fault, or means that the test was cancelled. */
#pragma once

#include "worker/executor/lock.h"
#include "worker/executor/rerun_script.h"
#include "worker/executor/runner.h"

typedef struct {
    /* Given to the suite. */
    const char *folder;  /* private to the test, kept between its attempts; may not exist yet */
    unsigned repeat;     /* how many attempts in a row have asked for this one with `again` */
    uint64_t timeout_ms; /* the job's; 0 means none */
    Spool *spool;        /* NULL while a suite is being listed */
    RunnerPool *commands;
    int cancel;
    RerunScript *rerun; /* NULL without --keep-failed; attempt_run adds each program to it */

    /* Filled in by the suite. */
    Verdict verdict;
    char code[32];
    bool again;       /* the suite's own rules call for another attempt */
    bool passed_late; /* the runner says that it passed only after a failure */
    Output output;
    GStrv scaffolding; /* folders in `folder` that the next test is likely to want; may be NULL */

    /* Kept by the functions below. */
    GPtrArray *problems;
    gint64 running_us;
    GArray *locks;      /* of descriptors */
    GPtrArray *keepers; /* runners whose children may still be running */
} Attempt;

/* Prepares the fields that are not given. */
void attempt_begin(Attempt *attempt);
void attempt_clear(Attempt *attempt); /* kills what still runs, and releases its locks */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

void attempt_judge(Attempt *attempt, Verdict verdict, const char *code);

/* How long its processes ran. */
uint32_t attempt_duration_ms(const Attempt *attempt);

/* Sends a request to a runner. Its `timeout_ms`, unless 0, may shorten the job's; its descriptor,
 * spool and output are the attempt's. If the time runs out or the runner dies, judges the attempt a
 * failure and leaves `answer` NULL. */
bool attempt_request(Attempt *attempt, RunnerPool *pool, RunnerRequest request, GStrv *answer,
                     GError **error);

typedef struct {
    const char *const *argv; /* a bare argv[0] is looked up on the job's PATH */
    const char *const *env;  /* the whole environment; NULL means the job's */
    const char *directory;   /* NULL means the job's */
    const char *stdout_file; /* takes its standard output; NULL leaves that in the attempt's */
    uint64_t timeout_ms;
    LaterLimit later;
    bool uncounted;      /* throw its profiles away */
    bool is_cleanup;     /* how it ends has no bearing on the verdict */
    bool keeps_children; /* what it leaves running may go on until attempt_settle */
} Program;

enum {
    NO_EXIT_CODE = -1 /* it timed out, died of a signal or could not be started */
};

/* Runs a program, and judges the attempt by whether it exits with 0. With --keep-failed, its TMPDIR
 * lies in the attempt's folder, unless the test has chosen one of its own. */
bool attempt_run(Attempt *attempt, const Program *program, int *exit_code, GError **error);

/* The parts of attempt_run, for a program that another process starts. `answer` is as from the
 * command runner, and `names` are those of the processes that outstayed the program. */
GStrv attempt_environment(const Attempt *attempt, const Program *program); /* without the spool */
GStrv program_environment(const Program *program, const Spool *spool);
bool attempt_judge_answer(Attempt *attempt, const Program *program, GStrv answer, int *exit_code,
                          GError **error);
void attempt_note_left_running(Attempt *attempt, const char *names);

/* After attempt_run: whether the program exited or died by itself, and was not timed out. */
bool attempt_ran_to_its_end(const Attempt *attempt);

/* Returns when every process of the attempt has ended. */
bool attempt_settle(Attempt *attempt, GError **error);

/* Runs a program that lists tests, uncounted, and returns what it printed. Fails with that text
 * unless it exits with 0. */
char *attempt_read(Attempt *attempt, Program program, GError **error);

/* Waits for the lock, which costs the test none of its time, and holds it to the attempt's end. */
bool attempt_lock(Attempt *attempt, const Lock *lock, GError **error);
