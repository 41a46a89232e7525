/* The executor's side of the conversation with a worker. This program stands in for covfarm. */
#include "shared/os/files.h"
#include "shared/os/process.h"
#include "shared/os/process_tree.h"
#include "worker/executor/channel.h"
#include "worker/executor/command_runner.h"
#include "worker/executor/executor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000
};

typedef struct {
    char *folder;
    char *scratch;
    pid_t executor;
    int socket;
    int witness; /* a named pipe that every process of the stubborn test holds open */
} Fixture;

/* It has a child in a session of its own and an orphan, and all ignore SIGTERM. */
static const char stubborn[] = "exec 5>witness; trap '' TERM; (setsid sleep 600 &); "
                               "setsid sleep 600 & echo $PPID >&5; sleep 600";

static void send_order(const Fixture *fixture, uint64_t ticket, Order order) {
    order.base.descriptor = &order__descriptor;
    order.ticket = ticket;
    g_assert_true(channel_send(fixture->socket, &order));
}

static void send_run(const Fixture *fixture, uint64_t ticket, const char *command) {
    TestCase test = TEST_CASE__INIT;
    test.name = (char *)command;
    send_order(fixture, ticket, (Order){.what_case = ORDER__WHAT_RUN, .run = &test});
}

static Report *expect(const Fixture *fixture, uint64_t ticket, Report__WhatCase what) {
    Report *report = channel_receive(fixture->socket, &report__descriptor);
    g_assert_nonnull(report);
    g_assert_cmpuint(report->ticket, ==, ticket);
    g_assert_cmpint(report->what_case, ==, what);
    return report;
}

static void set_up(Fixture *fixture, const void *directory) {
    fixture->folder = g_dir_make_tmp(NULL, NULL);
    fixture->scratch = g_build_filename(fixture->folder, "scratch", NULL);
    g_autofree char *witness = g_build_filename(fixture->folder, "witness", NULL);
    g_assert_no_errno(mkdir(fixture->scratch, 0700));
    g_assert_no_errno(mkfifo(witness, 0600));
    fixture->witness = open(witness, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int sockets[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets));
    fixture->socket = sockets[0];
    fixture->executor =
        process_start(&(Launch){.argv = (const char *[]){"/proc/self/exe", "executor", NULL},
                                .env = (const char *const *)environ,
                                .output = STDERR_FILENO,
                                .socket = sockets[1]});
    g_assert_cmpint(fixture->executor, >, 1);
    close(sockets[1]);

    g_autoptr(JobSpec) spec = MESSAGE_NEW(job_spec);
    spec->suite = MESSAGE_NEW(suite_spec);
    spec->capture = MESSAGE_NEW(capture_spec);
    spec->directory = g_strdup(directory ? directory : fixture->folder);
    OpenJob job = OPEN_JOB__INIT;
    job.spec = spec;
    job.scratch = fixture->scratch;
    job.spool_parent = fixture->folder;
    send_order(fixture, 1, (Order){.what_case = ORDER__WHAT_OPEN, .open = &job});
}

static void tear_down(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    close(fixture->socket);
    close(fixture->witness);
    waitpid(fixture->executor, NULL, 0);
    remove_tree(fixture->folder);
    g_free(fixture->scratch);
    g_free(fixture->folder);
}

static gssize read_witness(const Fixture *fixture, char *text, size_t capacity) {
    g_assert_cmpint(poll(&(struct pollfd){fixture->witness, POLLIN, 0}, 1, PATIENCE_MS), ==, 1);
    return read(fixture->witness, text, capacity);
}

/* Returns the process id of the test's runner. */
static pid_t start_stubborn_test(const Fixture *fixture) {
    send_run(fixture, 2, stubborn);
    message_free(expect(fixture, 1, REPORT__WHAT_OPENED));
    char text[32] = {0};
    g_assert_cmpint(read_witness(fixture, text, sizeof text - 1), >, 0);
    gint64 runner;
    g_assert_true(g_ascii_string_to_signed(g_strchomp(text), 10, 2, G_MAXINT32, &runner, NULL));
    return (pid_t)runner;
}

static void assert_test_is_gone(const Fixture *fixture) {
    char byte;
    g_assert_cmpint(read_witness(fixture, &byte, 1), ==, 0);
}

static void assert_all_is_gone(const Fixture *fixture) {
    g_assert_null(channel_receive(fixture->socket, &report__descriptor));
    assert_test_is_gone(fixture);
    g_assert_false(g_file_test(fixture->scratch, G_FILE_TEST_EXISTS));
}

static pid_t parent_of(pid_t process) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process);
    g_autofree char *status = NULL;
    g_assert_true(g_file_get_contents(path, &status, NULL, NULL));
    return (pid_t)g_ascii_strtoll(strstr(status, "PPid:") + strlen("PPid:"), NULL, 10);
}

/* Every signal goes through here. The walk up to this program does not rely on the product's. */
static pid_t started_here(pid_t process) {
    for (pid_t ancestor = process; ancestor != getpid(); ancestor = parent_of(ancestor))
        g_assert_cmpint(ancestor, >, 1);
    g_assert_cmpint(process, !=, getpid());
    return process;
}

static void test_only_descendants_are_ours(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    g_assert_true(process_is_ours(start_stubborn_test(fixture)));
    const pid_t others[] = {-fixture->executor, -1, 0, 1, getpid(), getppid(), G_MAXINT32};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(process_is_ours(others[i]));
}

static void test_kill_order(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    start_stubborn_test(fixture);
    send_run(fixture, 3, "until test -e go; do sleep 0.01; done");
    send_order(fixture, 2, (Order){.what_case = ORDER__WHAT_KILL, .kill = true});
    message_free(expect(fixture, 2, REPORT__WHAT_KILLED));
    assert_test_is_gone(fixture);

    g_autofree char *go = g_build_filename(fixture->folder, "go", NULL);
    g_assert_true(g_file_set_contents(go, "", 0, NULL));
    g_autoptr(Report) bystander = expect(fixture, 3, REPORT__WHAT_FINISHED);
    g_assert_cmpint(bystander->finished->result->verdict, ==, VERDICT__PASSED);
}

static void test_worker_gone(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    start_stubborn_test(fixture);
    shutdown(fixture->socket, SHUT_WR);
    assert_all_is_gone(fixture);
}

static void test_guardian_killed(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    start_stubborn_test(fixture);
    g_assert_cmpint(getpgid(fixture->executor), ==, fixture->executor);
    killpg(started_here(fixture->executor), SIGKILL);
    assert_all_is_gone(fixture);
}

static void test_executor_killed(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    kill(started_here(parent_of(start_stubborn_test(fixture))), SIGKILL);
    assert_all_is_gone(fixture);
}

static void test_terminated(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    start_stubborn_test(fixture);
    kill(started_here(fixture->executor), SIGTERM);
    assert_all_is_gone(fixture);
}

static void test_runner_killed(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    kill(started_here(start_stubborn_test(fixture)), SIGKILL);
    g_autoptr(Report) report = expect(fixture, 2, REPORT__WHAT_FINISHED);
    g_assert_cmpstr(report->finished->result->code, ==, "UNRESOLVED");
    assert_test_is_gone(fixture);
    send_run(fixture, 3, "true");
    g_autoptr(Report) next = expect(fixture, 3, REPORT__WHAT_FINISHED);
    g_assert_cmpstr(next->finished->result->code, ==, "PASS");
}

static void test_missing_folder(Fixture *fixture, const void *data G_GNUC_UNUSED) {
    g_autoptr(Report) opened = expect(fixture, 1, REPORT__WHAT_FAULT);
    g_assert_nonnull(strstr(opened->fault, "/no/such/folder"));
    g_assert_nonnull(strstr(opened->fault, "No such file"));
    send_run(fixture, 2, "true");
    g_autoptr(Report) ran = expect(fixture, 2, REPORT__WHAT_FAULT);
    g_assert_cmpstr(ran->fault, ==, opened->fault);
}

int main(int argc, char **argv) {
    if (argc == 2 && g_str_equal(argv[1], "executor"))
        return executor_main(NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (argc > 2 && g_str_equal(argv[1], "executor")) {
        command_runner_main();
        return EXIT_SUCCESS;
    }
    g_test_init(&argc, &argv, NULL);
    g_test_add("/executor/ours", Fixture, NULL, set_up, test_only_descendants_are_ours, tear_down);
    g_test_add("/executor/kill-order", Fixture, NULL, set_up, test_kill_order, tear_down);
    g_test_add("/executor/worker-gone", Fixture, NULL, set_up, test_worker_gone, tear_down);
    g_test_add("/executor/guardian-killed", Fixture, NULL, set_up, test_guardian_killed, tear_down);
    g_test_add("/executor/executor-killed", Fixture, NULL, set_up, test_executor_killed, tear_down);
    g_test_add("/executor/terminated", Fixture, NULL, set_up, test_terminated, tear_down);
    g_test_add("/executor/runner-killed", Fixture, NULL, set_up, test_runner_killed, tear_down);
    g_test_add("/executor/missing-folder", Fixture, "/no/such/folder", set_up, test_missing_folder,
               tear_down);
    return g_test_run();
}
