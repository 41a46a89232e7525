"""Programs that confine themselves or make processes in unusual ways are counted or named."""
import pytest

from actor import assert_invisible, colours, kinds
from support import assert_same_profile, reference_run

CONFINER = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
__attribute__((noinline)) void red(void) { __asm__ volatile(""); }
__attribute__((noinline)) void green(void) { __asm__ volatile(""); }
__attribute__((noinline)) void blue(void) { __asm__ volatile(""); }
void (*volatile paint)(void);

#define RULE(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ALLOW(name) RULE(name, ALLOW)
#define FILTER(otherwise, ...) (struct sock_filter[]){BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), \
    __VA_ARGS__, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##otherwise)}
#define PROGRAM(...) &(struct sock_fprog){sizeof FILTER(__VA_ARGS__) / 8, FILTER(__VA_ARGS__)}
#define CHILDREN ALLOW(clone), ALLOW(set_robust_list), ALLOW(wait4), ALLOW(exit_group)
#define WRITER ALLOW(openat), ALLOW(close), ALLOW(read), ALLOW(write), ALLOW(fcntl), ALLOW(lseek), \
    ALLOW(fstat), ALLOW(newfstatat), ALLOW(mmap), ALLOW(munmap), ALLOW(ftruncate), ALLOW(prctl), \
    ALLOW(getpid), ALLOW(brk), ALLOW(getrandom), ALLOW(madvise), MAKE_FOLDER
#ifdef __x86_64__
#define MAKE_FOLDER ALLOW(mkdir)
static long fork_by_instruction(void) {
    long result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}
#else
#define MAKE_FOLDER ALLOW(mkdirat)
static long fork_by_instruction(void) {
    register long flags __asm__("x0") = SIGCHLD, stack __asm__("x1") = 0;
    register long number __asm__("x8") = SYS_clone;
    __asm__ volatile("svc 0" : "+r"(flags) : "r"(stack), "r"(number) : "memory");
    return flags;
}
#endif

static void must(long result) { if (result < 0) _exit(99); }
static char *spool(void) {
    char *path = strdup(getenv("LLVM_PROFILE_FILE"));
    return *strrchr(path, '/') = 0, path;
}
static int act(void *words);
static long copy(const char *how, char **rest) {
    static char stack[16384];
    if (!strcmp(how, "_Fork")) return _Fork();
    if (!strcmp(how, "clone")) return clone(act, stack + sizeof stack, SIGCHLD, rest);
    if (!strcmp(how, "SYS_clone")) return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!strcmp(how, "SYS_clone3"))
        return syscall(SYS_clone3, &(struct clone_args){.exit_signal = SIGCHLD}, 64);
    return !strcmp(how, "instruction") ? fork_by_instruction() : fork();
}

#define ON(word) else if (!strcmp(*at, word))
static int act(void *words) {
    for (char **at = words; *++at;) {
        if (!strcmp(*at, "red") || !strcmp(*at, "green") || !strcmp(*at, "blue"))
            paint = **at == 'r' ? red : **at == 'g' ? green : blue, paint();
        ON("[") { /* a child, made as the next word says, does the rest up to "]" */
            int status = 0;
            at++;
            if (copy(*at, at) == 0) continue;
            if (wait(&status) < 0 || status) _exit(98);
            while (strcmp(*at, "]")) at++;
        }
        ON("]") return 0;
        ON("exit") exit(0);
        ON("_exit") _exit(0);
        ON("exit_group") syscall(SYS_exit_group, 0);
        ON("SYS_exit") syscall(SYS_exit, 0);
        ON("crash") *(volatile int *)8 = 0;
        ON("write") __llvm_profile_write_file();
        ON("reset") __llvm_profile_reset_counters();
        ON("exec") execvp(at[1], at + 1);
        ON("SYS_execve") syscall(SYS_execve, at[1], at + 1, environ);
        ON("fexecve") fexecve(open(at[1], O_RDONLY), at + 1, environ);
        ON("system") { if (system(*++at)) _exit(97); }
        ON("strict") must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
        ON("allow-little")
            must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(KILL_PROCESS, CHILDREN)));
        ON("allow-writer") must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
                                        PROGRAM(KILL_PROCESS, CHILDREN, WRITER)));
        ON("forbid-ours") must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
            PROGRAM(ALLOW, RULE(statx, KILL_PROCESS), RULE(memfd_create, KILL_PROCESS))));
        ON("bad-filter") prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){0});
        ON("landlock") {
            struct landlock_ruleset_attr rules = {LANDLOCK_ACCESS_FS_WRITE_FILE
                                                  | LANDLOCK_ACCESS_FS_MAKE_REG};
            must(syscall(SYS_landlock_restrict_self,
                         syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0), 0));
        }
        ON("unshare") must(unshare(CLONE_NEWUSER | CLONE_NEWNS));
        ON("chroot") must(chroot("."));
        ON("drop-root") { if (getuid() == 0) must(unshare(CLONE_NEWUSER)); }
        ON("chmod") must(chmod(spool(), 0555));
        ON("no-descriptors") must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}));
        else return 96;
    }
    return 0;
}
int main(int argc, char **argv) {
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    return act(argv);
}
"""
ALL = ("--abrupt-exits", "all")


@pytest.fixture
def place(build, tmp_path):
    def place_confiner(*flags, name="p", **options):
        (tmp_path / name).symlink_to(build(CONFINER, "-w", "-Wl,-z,now", *flags, **options))
    return place_confiner


def message(job, kind):
    [problem] = job.problems(kind)
    return problem["message"]


SECCOMP = ["red allow-writer green blue", "red allow-little green blue _exit",
           "red strict green blue SYS_exit", "red [ fork allow-little green _exit ] blue",
           "red allow-little [ fork green _exit ] blue _exit",
           "red allow-writer [ fork green exit ] blue _exit",
           "red allow-writer green write reset blue _exit", "red bad-filter green blue _exit"]


@pytest.mark.parametrize("options", [("--audit",), ALL], ids=["audit", "all"])
def test_a_seccomp_allowlist_kills_nothing_and_loses_nothing(covfarm, place, options):
    place()
    job = assert_invisible(covfarm, [f"./p {words} || echo failed" for words in SECCOMP],
                           "--strict", *options)
    assert {file.read_text() for file in covfarm.folder.glob("with/*")} == {"0\n"}
    assert colours(job) == (len(SECCOMP),) * 3


def test_value_sites_under_seccomp_count_at_exit_and_are_named_otherwise(covfarm, place, tmp_path):
    place(instrument=("-fprofile-generate",))
    commands = ["./p red allow-writer green", "./p allow-little blue _exit"]
    job = covfarm.run(commands, expect=0)
    assert_same_profile(job.profile, reference_run(commands, tmp_path))
    assert "under seccomp, a program with value profiling" in message(job, "no-profile")


def test_the_thread_sanitizer_under_seccomp(covfarm, place):
    place("-fsanitize=thread")
    job = covfarm.run(["./p red forbid-ours green"], "--strict", expect=0)
    assert colours(job) == (1, 1, 0)


def test_a_crash_under_seccomp_keeps_its_signal_and_gets_no_false_advice(covfarm, place):
    place()
    job = assert_invisible(covfarm, ["./p red", "./p allow-little blue crash"], *ALL)
    said = message(job, "no-profile")
    assert "confined itself with seccomp" in said and "--abrupt-exits" not in said


def test_programs_started_under_seccomp_do_not_get_the_library(covfarm, place):
    place()
    job = covfarm.run(["./p red forbid-ours exec ./p green", "./p forbid-ours system './p blue'",
                       "./p forbid-ours [ fork exec ./p red ]",
                       "./p forbid-ours [ SYS_clone exec ./p blue ]"], "--strict", expect=0)
    assert colours(job) == (2, 1, 2)
    job = covfarm.run(["PATH=/none:$PWD ./p red forbid-ours exec p green _exit"], expect=0)
    assert "was started in a sandbox" in message(job, "no-profile")


@pytest.mark.parametrize("instrument", [None, ("-fprofile-generate",)], ids=["coverage", "ir"])
def test_a_process_that_is_cut_off_from_the_spool_counts(covfarm, place, instrument):
    place(instrument=instrument)
    commands = ["./p red landlock green blue", "./p red unshare chroot green blue",
                "./p red landlock [ fork green _exit ] blue _exit"]
    assert colours(covfarm.run(commands, "--strict", "--audit", expect=0)) == (3, 3, 3)


def test_a_program_started_in_a_sandbox_that_denies_the_spool_is_named(covfarm, place, tmp_path):
    place()
    (tmp_path / "spool").mkdir()
    commands = ["./p red", "./p landlock exec ./p green",
                f"bwrap --dev-bind / / --tmpfs {tmp_path}/spool ./p blue"]
    job = covfarm.run(commands, "--spool", "spool", expect=0)
    assert colours(job) == (1, 0, 0)
    assert {problem["test"]: "was started in a sandbox" in problem["message"]
            for problem in job.problems()} == {commands[1]: True, commands[2]: True}


@pytest.mark.parametrize("words, cause", [("drop-root chmod", "Permission denied"),
                                          ("no-descriptors", "Too many open files")])
def test_a_denied_write_is_named_with_its_cause(covfarm, place, words, cause):
    place()
    job = covfarm.run([f"./p red {words}"], expect=3)
    assert cause in message(job, "unwritten-profile")
    assert "killed or crashed" not in job.output


def test_a_child_counts_once_however_it_was_made(covfarm, place):
    place()
    commands = [f"./p red [ {how} green {child} ] blue {parent}"
                for how in ("_Fork", "clone", "SYS_clone", "SYS_clone3")
                for child, parent in [("_exit", "exit"), ("exit", "_exit"), ("exit_group", "")]]
    commands.append("./p red [ clone green ] blue")
    assert colours(covfarm.run(commands, "--strict", expect=0)) == (len(commands),) * 3


def test_a_child_forked_by_a_bare_instruction_is_counted_or_named(covfarm, place):
    place()
    job = covfarm.run(["./p red [ instruction green _exit ] blue"], expect=0)
    assert colours(job) == (1, 0, 1)
    assert "forked without the C library" in message(job, "no-profile")
    job = covfarm.run(["! ./p [ instruction green exit ] blue crash"], expect=0)
    assert colours(job) == (0, 1, 0)
    assert "killed or crashed" in message(job, "no-profile")


@pytest.mark.parametrize("call", ["SYS_execve", "fexecve"])
def test_every_exec_is_seen(covfarm, place, call):
    place()
    place("-static", name="static")
    job = covfarm.run([f"./p red {call} ./static green _exit"], expect=0)
    assert (colours(job), kinds(job)) == ((1, 0, 0), ["no-profile"])
