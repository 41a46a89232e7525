"""A program that does what its arguments say, so that its true counts are known."""
from support import CLANGS, function_counts, profile_records, reference_run

ACTOR = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
int __llvm_profile_write_file(void), __llvm_profile_dump(void);
void __llvm_profile_reset_counters(void), __llvm_profile_set_filename(const char *);

__attribute__((noinline)) void red(void) { __asm__ volatile(""); }
__attribute__((noinline)) void green(void) { __asm__ volatile(""); }
__attribute__((noinline)) void blue(void) { __asm__ volatile(""); }
void (*volatile paint)(void);

static int leave_late;
__attribute__((destructor)) static void destroy(void) { if (leave_late) _exit(0); }
static void on_signal(int number) { green(); _exit(number); }
static int descend(volatile int depth) { return descend(depth + 1) + depth; }
static void *in_thread(void *end) { green(); if (end) _exit(0); return end; }
static void limit(int resource, rlim_t soft, int hard_too) {
    struct rlimit now;
    getrlimit(resource, &now);
    setrlimit(resource, &(struct rlimit){soft, hard_too ? soft : now.rlim_max});
}
static void show_signals(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d", action.sa_handler == SIG_DFL);
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf(" %d, next descriptor %d\n", stack.ss_flags, dup(0));
}

#define ON(word) else if (!strcmp(*at, word))
int main(int argc, char **at) {
    void *plugin = NULL;
    pthread_t thread;
    while (*++at) {
        if (!strcmp(*at, "red") || !strcmp(*at, "green") || !strcmp(*at, "blue"))
            paint = **at == 'r' ? red : **at == 'g' ? green : blue, paint();
        ON("exit") exit(0);
        ON("_exit") _exit(0);
        ON("_Exit") _Exit(0);
        ON("quick_exit") quick_exit(0);
        ON("leave-late") leave_late = 1;
        ON("exec") execlp(at[1], at[1], (char *)NULL), at++;
        ON("exec-rest") execv(at[1], at + 1);
        ON("write") __llvm_profile_write_file();
        ON("dump") __llvm_profile_dump();
        ON("reset") __llvm_profile_reset_counters();
        ON("rename") __llvm_profile_set_filename(*++at);
        ON("[") { /* a child does what is in the brackets, and its parent waits */
            if (fork() == 0) continue;
            wait(NULL);
            for (int depth = 1; depth; depth += (**at == '[') - (**at == ']')) at++;
        }
        ON("vfork") { if (vfork() == 0) _exit(0); }
        ON("daemon") { if (daemon(1, 1)) abort(); }
        ON("thread") pthread_create(&thread, NULL, in_thread, NULL), pthread_join(thread, NULL);
        ON("thread-ends") pthread_create(&thread, NULL, in_thread, at), pthread_join(thread, NULL);
        ON("load") ((void (*)(void))dlsym(plugin = dlopen(*++at, RTLD_NOW), "plugged"))();
        ON("unload") dlclose(plugin);
        ON("abort") abort();
        ON("crash") *(volatile int *)8 = 0;
        ON("overflow") descend(0);
        ON("free-twice") { /* with threads, glibc aborts while it holds the heap's lock */
            void *volatile block = malloc(5000), *volatile guard = malloc(5000);
            free(block), free(block), free(guard);
        }
        ON("raise") raise(atoi(*++at));
        ON("handle") signal(atoi(*++at), on_signal);
        ON("unhandle") signal(atoi(*++at), SIG_DFL);
        ON("show-signals") show_signals();
        ON("pause") pause();
        ON("await") { for (at++; access(*at, F_OK);) usleep(5000); }
        ON("touch") close(creat(*++at, 0666));
        ON("chdir") { if (chdir("/")) abort(); }
        ON("clearenv") clearenv();
        ON("umask") umask(0777);
        ON("close-all") { for (int file = 0; file < 256; file++) close(file); }
        ON("no-descriptors") limit(RLIMIT_NOFILE, 0, 0);
        ON("small-files") limit(RLIMIT_FSIZE, 1, 0);
        ON("small-files-for-good") limit(RLIMIT_FSIZE, 1, 1);
        else return atoi(*at);
    }
    return 0;
}
"""

PLUGIN = "void plugged(void) {}"


def place_actor(build, folder, *flags, name="actor", **options):
    """Links the program into a folder, and returns its real path."""
    program = build(ACTOR, "-pthread", "-w", "-Wl,--build-id", *flags, name="actor", **options)
    (folder / name).symlink_to(program)
    return program


def place_plugin(build, folder, **options):
    plugin = build(PLUGIN, "-shared", "-fPIC", name="plugin.so", **options)
    (folder / "plugin.so").symlink_to(plugin)
    return plugin


def colours(job):
    """How often red, green and blue were counted."""
    counts = {name: counters[0] for (name, _), (counters, _) in
              profile_records(job.profile, CLANGS[-1])[1].items()}
    return counts["red"], counts["green"], counts["blue"]


def plugged(job):
    return function_counts(job.profile, "plugged")[0]


def kinds(job):
    return sorted(problem["kind"] for problem in job.problems())


def assert_invisible(covfarm, commands, *options):
    """Each command has the output and status that it has without covfarm. Returns the job."""
    def recorded(folder):
        (covfarm.folder / folder).mkdir()
        return [f"{{ {command}; echo $?; }} > {folder}/{number} 2>&1"
                for number, command in enumerate(commands)]

    reference_run(recorded("without"), covfarm.folder)
    job = covfarm.run(recorded("with"), *options, expect=0)
    for number, command in enumerate(commands):
        seen, usual = (covfarm.folder / f"{side}/{number}" for side in ("with", "without"))
        assert seen.read_text() == usual.read_text(), command
    return job
