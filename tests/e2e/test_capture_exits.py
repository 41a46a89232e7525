"""--abrupt-exits: what LLVM's runtime loses is saved, and nothing counts twice."""
import signal

import pytest

from actor import assert_invisible, colours, kinds, place_actor, place_plugin, plugged
from support import CLANGS, assert_same_profile, function_counts, profile_records, reference_run

TERM = int(signal.SIGTERM)
ALL = ("--abrupt-exits", "all")


@pytest.fixture
def actor(build, tmp_path):
    return place_actor(build, tmp_path)


@pytest.mark.parametrize("producer", CLANGS)
def test_every_way_out_counts_by_default(covfarm, build, tmp_path, producer):
    place_actor(build, tmp_path, producer=producer)
    ways = ["exit", "_exit", "_Exit", "quick_exit", "exec true", "exec-rest ./actor blue _exit",
            "thread-ends"]
    job = covfarm.run([f"./actor red {way}" for way in ways], "--strict", "--audit", expect=0)
    assert colours(job) == (len(ways), 1, 1)
    assert job.summary["modules"][0]["processes"] == len(ways) + 1


ONCE = {
    "written, then _exit": ("red write _exit", (1, 0, 0)),
    "dumped, then _exit": ("red dump _exit", (1, 0, 0)),
    "dumped, then exit": ("red dump green", (1, 0, 0)),
    "_exit from a destructor": ("red leave-late", (1, 0, 0)),
    "a failed exec, then exit": ("red exec no-such-program green", (1, 1, 0)),
    "two failed execs, then _exit": ("red exec ./none green exec ./none blue _exit", (1, 1, 1)),
    "only the child exits": ("red [ green exit ] blue _exit", (1, 1, 1)),
    "only the parent exits": ("red [ green _exit ] blue", (1, 1, 1)),
    "neither exits": ("red [ green _exit ] blue _exit", (1, 1, 1)),
    "the child execs": ("red [ green exec true ] blue", (1, 1, 1)),
    "only the grandchild exits": ("red [ green [ blue exit ] _exit ] _exit", (1, 1, 1)),
    "the second child exits": ("red [ green _exit ] red [ blue exit ] red _exit", (3, 1, 1)),
    "vfork": ("red vfork green", (1, 1, 0)),
    "daemon": ("red daemon green", (1, 1, 0)),
    "written, more work, _exit": ("red write red green _exit", (2, 1, 0)),
    "written, reset, more work, _exit": ("red write reset red green _exit", (2, 1, 0)),
    "dumped, reset, more work, exec": ("red dump reset red green exec true", (2, 1, 0)),
    "dumped, more work, _exit": ("red dump green _exit", (1, 0, 0)),
    "the child resets": ("red [ reset red green _exit ] blue", (2, 1, 1)),
    "the child resets and exits": ("red [ reset red green exit ] blue _exit", (2, 1, 1)),
    "the parent resets": ("red [ green exit ] reset red blue _exit", (2, 1, 1)),
    "the child of a parent that wrote": ("red write [ green _exit ] blue _exit", (1, 1, 1)),
    "the child of a parent that dumped": ("red dump [ reset green _exit ] _exit", (1, 1, 0)),
    "the child writes": ("red [ green write green _exit ] blue _exit", (1, 2, 1)),
}


@pytest.mark.parametrize("case", ONCE)
def test_nothing_counts_twice(covfarm, actor, case):
    words, expected = ONCE[case]
    job = covfarm.run([f"./actor {words} | cat"], "--strict", expect=0)
    assert colours(job) == expected


@pytest.mark.parametrize("flags", [(), ("-fsanitize=address",)], ids=["plain", "asan"])
def test_a_rescue_after_a_dump_prints_nothing(covfarm, build, tmp_path, flags):
    place_actor(build, tmp_path, *flags)
    commands = ["./actor red dump _exit", "./actor green dump [ _exit ] exec true",
                "./actor blue dump", "./actor rename %m.own dump _exit"]
    assert colours(assert_invisible(covfarm, commands, "--strict")) == (1, 1, 1)


def test_work_after_the_last_counts_is_named(covfarm, actor):
    commands = ["! ./actor red write reset blue crash", "! ./actor green exec none blue crash"]
    job = covfarm.run(commands, expect=0)
    assert (colours(job), kinds(job)) == ((1, 1, 0), ["no-profile"] * 2)
    assert all("whatever it ran since is missing" in each["message"] for each in job.problems())
    assert colours(covfarm.run(commands, *ALL, "--strict", expect=0)) == (1, 1, 2)


def test_a_reset_that_leaves_no_trace_is_a_warning(covfarm, build):
    program = build("""
        #include <unistd.h>
        int __llvm_profile_write_file(void);
        void __llvm_profile_reset_counters(void);
        int main(void) {
            for (int round = 0;; round++) {
                if (round == 3) _exit(0);
                __llvm_profile_write_file();
                __llvm_profile_reset_counters();
            }
        }""")
    assert kinds(covfarm.run([program], expect=0)) == ["uncertain-counts"]


def test_a_forked_childs_call_targets_count_once(covfarm, build, tmp_path):
    place_actor(build, tmp_path, instrument=("-fprofile-generate",))
    job = covfarm.run(["./actor red red [ green _exit ] blue _exit"], "--audit", expect=0)
    records = profile_records(job.profile)[1]
    sites = [values for (name, _), (_, rest) in records.items() if name == "main"
             for _, values in rest if "red:2" in values]
    assert sites == [["blue:1", "green:1", "red:2"]]


def test_drop_records_what_llvm_does(covfarm, actor, tmp_path):
    commands = ["./actor red", "./actor green _exit", "./actor green exec true",
                "./actor red [ blue exit ] blue", "./actor red write blue",
                "./actor red write reset blue", "./actor red [ green exec true ]"]
    job = covfarm.run(commands, "--abrupt-exits", "drop", expect=0)
    assert_same_profile(job.profile, reference_run(commands, tmp_path))
    said = {problem["test"]: problem["message"] for problem in job.problems("no-profile")}
    assert sorted(said) == sorted(commands[1:3])
    assert f"{actor} (process" in said[commands[1]]
    assert "called _exit" in said[commands[1]] and "called exec" in said[commands[2]]


FATAL = ["abort", "crash", "overflow", "thread free-twice", f"raise {TERM}",
         f"handle {TERM} unhandle {TERM} raise {TERM}"]


def test_a_crash_is_named_and_fails_only_a_strict_job(covfarm, actor):
    commands = ["./actor red", *(f"! ./actor blue {how}" for how in FATAL)]
    job = covfarm.run(commands, expect=0)
    assert colours(job) == (1, 0, 0)
    assert sorted(problem["test"] for problem in job.problems("no-profile")) == sorted(commands[1:])
    assert "--abrupt-exits all" in job.problems()[0]["message"]
    covfarm.run(commands[:2], "--strict", expect=3)


def test_all_counts_fatal_signals_and_changes_nothing(covfarm, actor):
    commands = [f"./actor red {how}" for how in [*FATAL, f"handle {TERM} raise {TERM}",
                                                 "show-signals"]]
    job = assert_invisible(covfarm, commands, *ALL, "--strict")
    assert colours(job) == (len(commands), 2, 0)


def test_all_counts_a_crash_whose_own_handler_returns(covfarm, build):
    """As in LLVM's tools, which print a stack trace and then let the signal take its course."""
    program = build(r"""
        #include <assert.h>
        #include <execinfo.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        void reached(void) {}
        void trace(int number) { dprintf(1, "%d frames\n", backtrace((void *[64]){0}, 64)); }
        int main(int argc, char **argv) {
            struct sigaction once = {.sa_handler = trace, .sa_flags = SA_RESETHAND}, seen;
            sigaction(SIGSEGV, &once, 0);
            sigaction(SIGSEGV, 0, &seen);
            signal(SIGABRT, trace);
            dprintf(1, "%d %d\n", seen.sa_handler == trace, signal(SIGABRT, trace) == trace);
            reached();
            if (*argv[1] == 'a') abort();
            if (*argv[1] == 's') *(volatile int *)0 = 0;
            if (*argv[1] == 'r') raise(SIGABRT);
            assert(*argv[1] != 'f');
            reached();
        }""")
    commands = [f"{program} {how}" for how in ("abort", "segv", "failed-assertion", "raise")]
    job = assert_invisible(covfarm, commands, *ALL, "--strict")
    assert function_counts(job.profile, "reached") == [1 + 1 + 1 + 2]


def test_exit_from_a_handler_with_little_stack_left(covfarm, build):
    program = build(r"""
        #include <signal.h>
        #include <sys/mman.h>
        #include <unistd.h>
        static char *bottom;
        void leave(int number) {
            char here;
            *(volatile char *)__builtin_alloca(&here - bottom - 1024) = 0;
            _exit(0);
        }
        int main(void) {
            bottom = (char *)mmap(0, 1 << 20, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 19);
            mprotect(bottom, 1 << 16, PROT_READ | PROT_WRITE);
            sigaltstack(&(stack_t){.ss_sp = bottom, .ss_size = 1 << 16}, 0);
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, 0);
            raise(SIGUSR1);
        }""", "-Wl,-z,now")
    assert function_counts(covfarm.run([program], expect=0).profile, "leave") == [1]


def test_threads_that_all_leave_at_once(covfarm, build):
    program = build(r"""
        #include <pthread.h>
        #include <stdlib.h>
        #include <unistd.h>
        static pthread_barrier_t start;
        void once(void) {}
        static void *leave(void *way) {
            pthread_barrier_wait(&start);
            if (way == (void *)0) exit(0);
            if (way == (void *)1) execl("/bin/true", "true", (char *)0);
            _exit(0);
        }
        int main(void) {
            once();
            pthread_barrier_init(&start, 0, 4);
            pthread_t thread;
            for (long way = 0; way < 4; way++) pthread_create(&thread, 0, leave, (void *)way);
            pause();
        }""", "-pthread")
    job = covfarm.run([f"for i in $(seq 100); do {program}; done"], "--strict", expect=0)
    assert function_counts(job.profile, "once") == [100]


def test_sigkill_is_named(covfarm, actor):
    job = covfarm.run(["./actor red", "! ./actor blue raise 9"], *ALL, expect=0)
    assert (colours(job), kinds(job)) == ((1, 0, 0), ["no-profile"])


def test_a_server_that_times_out_counts_with_all(covfarm, actor):
    job = covfarm.run(["./actor red pause"], *ALL, "--timeout", "1", expect=1)
    assert colours(job) == (1, 0, 0)


def test_plugins_loaded_or_unloaded(covfarm, build, actor, tmp_path):
    place_plugin(build, tmp_path)
    load = "load ./plugin.so"
    job = covfarm.run([f"./actor red {load} _exit", f"./actor red {load} unload _exit",
                       f"! ./actor red {load} unload {load} unload crash"], *ALL, "--strict",
                      expect=0)
    assert (colours(job), plugged(job)) == ((3, 0, 0), 4)


def test_a_rescue_writes_no_file_of_the_programs_own(covfarm, actor, tmp_path):
    job = covfarm.run(["./actor red", "./actor blue rename own.profraw _exit"], expect=0)
    assert colours(job) == (1, 0, 0)
    assert not (tmp_path / "own.profraw").exists()


def test_rust_keeps_its_stack_overflow_message(covfarm, build, tmp_path):
    program = build("""
        #[allow(unconditional_recursion)]
        #[no_mangle] fn descend(depth: u64) -> u64 { descend(depth + 1) + 1 }
        fn main() { descend(0); }""", producer="rustc")
    job = covfarm.run([f"! {program} 2> said"], *ALL, "--strict", expect=0)
    assert "has overflowed its stack" in (tmp_path / "said").read_text()
    assert function_counts(job.profile, "descend", "rustc")[0] > 1000


def test_asan_keeps_its_report(covfarm, build, tmp_path):
    place_actor(build, tmp_path, "-fsanitize=address")
    commands = ["! ./actor red crash 2> said", "./actor green _exit"]
    job = covfarm.run(commands, expect=0)
    assert colours(job) == (0, 1, 0)
    said = job.problems("no-profile")[0]["message"]
    assert "a sanitizer's report" in said and "--abrupt-exits all would count it" in said
    assert colours(covfarm.run(commands, *ALL, "--strict", expect=0)) == (1, 1, 0)
    assert "AddressSanitizer: SEGV" in (tmp_path / "said").read_text()


def test_no_option_is_advised_for_the_thread_sanitizer(covfarm, build, tmp_path):
    place_actor(build, tmp_path, "-fsanitize=thread")
    job = covfarm.run(["./actor red", "! ./actor green crash", "./actor blue _exit"], expect=0)
    crashed, left = sorted(job.problems("no-profile"), key=lambda problem: problem["test"])
    assert "a sanitizer's report" in crashed["message"] and "called _exit" in left["message"]
    assert "--abrupt-exits" not in crashed["message"] + left["message"]
