/* Runs real processes as the tests of a real suite, changes something, and asks what changed. This
 * program stands in for covfarm's command runner. */
#include "shared/os/files.h"
#include "shared/os/paths.h"
#include "worker/executor/command_runner.h"
#include "worker/inputs/inputs.h"
#include "worker/suites/suite.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a reason, @ stands for the job's folder. */
typedef struct {
    const char *name;
    const char *before;   /* a shell command that prepares the folder */
    const char *test;     /* a command; for other suites, the recipe */
    const char *harmless; /* a change after which the test is still reused, or NULL */
    const char *change;   /* NULL if the test is unfit */
    const char *reason;
    const char *counted; /* a file in the folder, or NULL */
    SuiteKind kind;
} Case;

/* Calls one function of libc with a path. */
static const char call_source[] =
    "#define _GNU_SOURCE\n"
    "#include <dirent.h>\n#include <dlfcn.h>\n#include <errno.h>\n#include <fcntl.h>\n"
    "#include <ftw.h>\n#include <glob.h>\n#include <signal.h>\n#include <spawn.h>\n"
    "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/prctl.h>\n"
    "#include <sys/stat.h>\n#include <sys/syscall.h>\n#include <sys/wait.h>\n#include <time.h>\n"
    "#include <unistd.h>\n"
    "#define IS(name) if (strcmp(v[0], name) == 0)\n"
    "static int visit(const char *p, const struct stat *s, int t, struct FTW *f) { return 0; }\n"
    "int main(int n, char **v) {\n"
    "  char *p, *w[] = {\"x\", 0}, t[99]; struct stat s; struct dirent **d; glob_t g; pid_t c;\n"
    "  posix_spawn_file_actions_t a; posix_spawn_file_actions_init(&a);\n"
    "  for (v++; *v; v += 2) { p = v[1];\n"
    "    IS(\"fopen\") fopen(p, \"r\");\n"
    "    IS(\"openat\") openat(open(\"d\", O_PATH), p, O_RDONLY);\n"
    "    IS(\"syscall\") syscall(SYS_openat, AT_FDCWD, p, O_RDONLY);\n"
    "    IS(\"stat\") stat(p, &s);\n"
    "    IS(\"access\") access(p, F_OK);\n"
    "    IS(\"readlink\") readlink(p, t, sizeof t);\n"
    "    IS(\"realpath\") realpath(p, 0);\n"
    "    IS(\"scandir\") scandir(p, &d, 0, 0);\n"
    "    IS(\"glob\") if (glob(p, 0, 0, &g) || g.gl_pathc != 1) return 1;\n"
    "    IS(\"nftw\") nftw(p, visit, 4, 0);\n"
    "    IS(\"dlopen\") dlopen(p, RTLD_NOW);\n"
    "    IS(\"unload\") dlclose(dlopen(p, RTLD_NOW));\n"
    "    IS(\"system\") system(p);\n"
    "    IS(\"execlp\") execlp(p, p, NULL);\n"
    "    IS(\"stdin\") posix_spawn_file_actions_addopen(&a, 0, p, O_RDONLY, 0);\n"
    "    IS(\"spawn\") posix_spawnp(&c, p, &a, 0, w, environ), wait(0);\n"
    "    IS(\"tzset\") tzset();\n"
    "    IS(\"_exit\") _exit(0);\n"
    "    IS(\"kill\") raise(SIGKILL);\n"
    "    IS(\"seccomp\") prctl(PR_SET_SECCOMP, 1), syscall(SYS_exit, 0);\n"
    "    IS(\"often\") for (int i = 0; i < 400000; i++) access(p, F_OK);\n"
    "    IS(\"many\") for (int i = 0; i < 400000; i++) sprintf(t, \"%d\", i), access(t, F_OK);\n"
    "    IS(\"unseen\") {\n"
    "      if (dlerror() || dlopen(\"./none\", RTLD_NOW) || (tzset(), !dlerror())) return 1;\n"
    "      errno = EDOM;\n"
    "      if (access(p, F_OK) || stat(p, &s) || errno != EDOM || open(p, O_RDONLY) != 3 ||\n"
    "          open((char *)1, O_RDONLY) != -1 || errno != EFAULT ||\n"
    "          mkdir(p, 0) != -1 || errno != EEXIST || dup(0) != 4) return 1;\n"
    "    }\n"
    "  }\n"
    "}\n";

/* The loader finds libone.so beside a program, or else through LD_LIBRARY_PATH. */
static const char make_tools[] =
    "cc -w call.c -o call -ldl && echo 'int main() {}' >empty.c && cc empty.c -o empty && "
    "cc -static empty.c -o static && cc -shared empty.c -o libone.so && "
    "cc empty.c -o linked -Wl,--no-as-needed,-rpath,'$ORIGIN/near:$ORIGIN/far' -L. -lone && "
    "cc -shared empty.c -o libtwo.so -Wl,--no-as-needed -L. -lone && "
    "cc -w call.c -o call-near -ldl -Wl,-rpath,'$ORIGIN/near' && "
    "printf '.section .note.go.buildid,\"a\",%%note\\n.balign 4\\n.long 4,4,4\\n"
    ".ascii \"Go\\\\0\\\\0abcd\"\\n' >go.s && cc empty.c go.s -Wl,-z,noexecstack -o go";

#define FILE_A "echo 1 >a"
#define EDIT_A "echo 2 >a"
#define FOLDER_D "mkdir d; echo 1 >d/a"
#define FAR_LIBRARY "mkdir near far; cp $TOOLS/linked .; cp $TOOLS/libone.so far"
#define UNTRACED(name) "the test ran " name ", which is static or lacked covfarm's LD_PRELOAD"

#define LIT_SUITE                                                                                  \
    "mkdir sub; echo 1 >a; echo 'import lit.formats, os; config.name = \"s\"; "                    \
    "config.suffixes = [\".t\"]; config.test_format = lit.formats.ShTest(); "                      \
    "here = os.path.dirname(__file__); config.test_exec_root = here + \"/out\"; "                  \
    "config.environment[\"PYTHONDONTWRITEBYTECODE\"] = \"1\"; "                                    \
    "config.substitutions.append((\"%v\", open(here + \"/a\").read().strip()))' >lit.cfg; "        \
    "echo 'RUN: true' >sub/other.t; echo 1 >in; "
#define LIT_TEST(line) LIT_SUITE "echo 'RUN: " line "' >x.t", "s :: x.t"
#define CTEST_SUITE(more) "echo 'add_test(t ./empty)\n" more "' >CTestTestfile.cmake; "

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
// clang-format off
static const Case cases[] = {
    {"read", FILE_A, "cat a", "touch a; cp a b; mv b a; echo >other", EDIT_A, "@/a changed"},
    {"read/same-time", FILE_A "; touch -d 2001-01-01 a", "cat a", NULL,
     EDIT_A "; touch -d 2001-01-01 a", "@/a changed"},
    {"read/vanished", FILE_A, "cat a", NULL, "rm a", "@/a vanished"},
    {"read/in-vain", "", "cat a || true", "echo >b", FILE_A, "@/a appeared"},
    {"read/odd-name", "echo 1 >'é a'", "cat é*a", NULL, "echo 2 >'é a'", "@/é a changed"},
    {"read/from-elsewhere", FILE_A "; mkdir d", "cd d; cat ../a", NULL, EDIT_A, "@/a changed"},
    {"read/fopen", FILE_A, "call fopen a", NULL, EDIT_A, "@/a changed"},
    {"read/openat", FOLDER_D, "call openat a", "echo >d/b", "echo 2 >d/a", "@/d/a changed"},
    {"read/syscall", FILE_A, "call syscall a", NULL, EDIT_A, "@/a changed"},
    {"read/before-kill", FILE_A, "call fopen a kill - || true", NULL, EDIT_A, "@/a changed"},
    {"read/through-proc", FILE_A, "cat /proc/self/cwd/a", NULL, EDIT_A, "@/a changed"},
    {"read/through-link", FILE_A "; echo 2 >b; ln -s a l", "cat l", NULL, "ln -sf b l",
     "@/l changed"},
    {"read/through-own-link", FOLDER_D, "t=$(mktemp -d); ln -s $PWD/d $t/l; cat $t/l/a; rm -r $t",
     "echo >d/b", "echo 2 >d/a", "@/d/a changed"},
    {"read/time-zone", "", "TZ=:$PWD/zone call tzset -", NULL, "echo >zone", "@/zone appeared"},
    {"read/often", FILE_A, "call often b fopen a", NULL, EDIT_A, "@/a changed"},
    {"read/unseen", FILE_A, "call unseen a", NULL, EDIT_A, "@/a changed"},

    {"access", FILE_A, "call access a", "echo longer >a", "chmod +x a", "@/a changed"},
    {"stat/small", FILE_A, "call stat a", "touch a", EDIT_A, "@/a changed"},
    {"stat/large", "truncate -s 2M a", "call stat a", "echo 1<>a", "echo >>a", "@/a changed"},
    {"readlink", "ln -s a l", "call readlink l", FILE_A, "ln -sf b l", "@/l changed"},
    {"realpath", "mkdir d e; ln -s d l", "call realpath l", NULL, "ln -sfn e l", "@/l changed"},
    {"list", FOLDER_D, "ls d", "echo 2 >d/a", "echo >d/b", "the folder @/d or its list of files changed"},
    {"list/scandir", FOLDER_D, "call scandir d", NULL, "mv d/a d/b", "the folder @/d or its list of files changed"},
    {"list/glob", FOLDER_D, "call glob 'd/*'", "echo >b", "echo >d/b", "the folder @/d or its list of files changed"},
    {"list/find", FOLDER_D "; mkdir d/e", "find d", NULL, "echo >d/e/b", "the folder @/d/e or its list of files changed"},

    {"run", "cp $TOOLS/empty p", "./p", "touch p", "echo >>p", "@/p changed"},
    {"run/system", FILE_A, "call system 'cat a'", NULL, EDIT_A, "@/a changed"},
    {"run/search", "mkdir d", "PATH=d:$PATH call execlp true", "echo >d/b",
     "cp $TOOLS/empty d/true", "@/d/true appeared"},
    {"run/spawn", FILE_A, "call stdin a spawn cat", NULL, EDIT_A, "@/a changed"},
    {"run/interpreter", "ln -s /bin/sh i; echo \"#!$PWD/i\" >s; chmod +x s", "./s", NULL,
     "ln -sf /bin/bash i", "@/i changed"},
    {"library", FAR_LIBRARY, "./linked", "echo >near/b", "echo >>far/libone.so",
     "@/far/libone.so changed"},
    {"library/nearer", FAR_LIBRARY, "./linked", NULL, "cp far/libone.so near",
     "@/near/libone.so appeared"},
    {"library/variant", FAR_LIBRARY, "./linked", NULL, "mkdir far/glibc-hwcaps",
     "@/far/glibc-hwcaps appeared"},
    {"library/variable", "mkdir d", "LD_LIBRARY_PATH=d empty", NULL, "echo >d/libc.so.6",
     "@/d/libc.so.6 appeared"},
    {"library/dlopen", "mkdir near; cp $TOOLS/call-near .; cp $TOOLS/libone.so near",
     "./call-near unload libone.so", NULL, "echo >>near/libone.so", "@/near/libone.so changed"},
    {"library/dlopen-needs", "mkdir d; cp $TOOLS/lib*.so d",
     "LD_LIBRARY_PATH=d call dlopen d/libtwo.so _exit -", NULL, "echo >>d/libone.so",
     "@/d/libone.so changed"},
    {"library/dlopen-in-vain", "", "call dlopen ./l.so", NULL, "echo >l.so", "@/l.so appeared"},

    {"counted", "cp $TOOLS/empty p", "call stat p; ./p", "echo >>p", "rm p", "@/p vanished", "p"},
    {"counted/library", FAR_LIBRARY, "./linked", "echo >>far/libone.so", "echo >>linked",
     "@/linked changed", "far/libone.so"},
    {"counted/link", "cp $TOOLS/empty p; cp p q; ln -s p l", "./l", "echo >>p", "ln -sf q l",
     "@/l changed", "p"},
    {"counted/read", "cp $TOOLS/empty p", "./p; cat p", NULL, "echo >>p", "@/p changed", "p"},
    {"counted/elsewhere", "cp $TOOLS/empty p", "./p; LLVM_PROFILE_FILE=/dev/null ./p", NULL,
     "echo >>p", "@/p changed", "p"},

    {"write/temporary", FILE_A, "t=$(mktemp); cp a $t; cat $t; rm $t", NULL, EDIT_A, "@/a changed"},
    {"write/removed", "", "mkdir d; echo >d/a; cat d/a; rm -r d", NULL, "mkdir d", "@/d appeared"},
    {"write/left", "", "echo 1 >a; cat a", "touch a", "rm a", "@/a vanished"},
    {"write/left-again", FILE_A, "rm -f a; echo 1 >a", NULL, EDIT_A, "@/a changed"},
    {"write/folder-gone", "mkdir d", "echo >d/a; rm d/a", NULL, "rmdir d", "@/d vanished"},
    {"write/append", FILE_A, "echo >>a", .reason = "the test used @/a, which was written during the job"},
    {"write/counter", FILE_A, "read n <a; echo $((n + 1)) >a",
     .reason = "the test read and changed @/a"},
    {"write/once", "", "test -e a || echo >a", .reason = "the test did not leave @/a as it was"},
    {"write/remove", FILE_A, "rm a", .reason = "the test did not leave @/a as it was"},
    {"write/folder", "", "mkdir d", .reason = "the test left the folder @/d behind"},
    {"write/litter", "", "mktemp -p .", .reason = "the test did not leave @/tmp.* as it was"},

    {"unfit/static", "", "static", .reason = UNTRACED("static")},
    {"unfit/static-gone", "", "cp $TOOLS/static p; ./p; rm p", .reason = UNTRACED("p")},
    {"unfit/no-preload", "", "env -u LD_PRELOAD empty", .reason = UNTRACED("empty")},
    {"unfit/go", "", "go", .reason = "a process ran code written in Go, which cannot be traced"},
    {"unfit/seccomp", "", "call seccomp -",
     .reason = "a process confined itself, which ended the tracing"},
    {"unfit/nftw", FOLDER_D, "call nftw d", .reason = "the test walked through @/d with nftw*"},
    {"unfit/dlopen", "cp $TOOLS/libtwo.so .", "call dlopen ./libtwo.so",
     .reason = "the test failed to load @/libtwo.so"},
    {"unfit/dlopen-killed", "", "call dlopen $TOOLS/libone.so kill - || true",
     .reason = "a process was killed after it had called dlopen"},
    {"unfit/long", "", "call many -", .reason = "the test used more files than a trace can hold"},

    {"lit/test", LIT_TEST("echo %v >%t; cat %t"), "rm -r out; echo >sub/other.t; "
     "echo 'config.unsupported = True' >sub/lit.local.cfg", "echo >>x.t", "@/x.t changed",
     .kind = SUITE_KIND__LIT},
    {"lit/redirection", LIT_TEST("wc <%S/in"), NULL, "echo 2 >in", "@/in changed",
     .kind = SUITE_KIND__LIT},
    {"lit/builtin", LIT_TEST("diff %S/in %S/a"), NULL, "echo 2 >in", "@/in changed",
     .kind = SUITE_KIND__LIT},
    {"lit/substitution", LIT_TEST("true"), NULL, EDIT_A, "the suite's configuration changed",
     .kind = SUITE_KIND__LIT},
    {"lit/static", LIT_TEST("static"), .reason = UNTRACED("static"), .kind = SUITE_KIND__LIT},
    {"ctest/property", "cp $TOOLS/empty .; " CTEST_SUITE(""), "0 t", "echo >>empty",
     CTEST_SUITE("set_tests_properties(t PROPERTIES WILL_FAIL 1)"), "the test's properties changed",
     "empty", SUITE_KIND__CTEST},
    {"ctest/required", "cp $TOOLS/empty .; " FILE_A "; "
     CTEST_SUITE("set_tests_properties(t PROPERTIES REQUIRED_FILES a)"), "0 t", EDIT_A, "rm a",
     "the test's properties changed", .kind = SUITE_KIND__CTEST},
    {"ctest/setup", "cp $TOOLS/empty .; " CTEST_SUITE("add_test(s ./empty)\n"
     "set_tests_properties(t PROPERTIES DEPENDS s)"), "0 t", NULL, "echo >>empty",
     "@/empty changed", "empty", SUITE_KIND__CTEST},
};
// clang-format on

static char *top;

static void shell(const char *folder, const char *command) {
    int status;
    g_assert_true(g_spawn_sync(folder, (char *[]){"/bin/sh", "-ec", (char *)command, NULL}, NULL,
                               G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

/* A job on one worker. Each has a scratch folder and spools of its own. */
typedef struct {
    JobSpec *spec;
    OpenJob open;
    Collector *collector;
    InputChecker *checker;
    GStrv env;
    RunnerPool *commands;
    void *suite;
    int cancel;
} Job;

static void job_begin(Job *job, const char *folder, SuiteKind kind) {
    g_assert_no_errno(chdir(folder));
    *job = (Job){
        .spec = MESSAGE_NEW(job_spec), .open = OPEN_JOB__INIT, .cancel = eventfd(0, EFD_CLOEXEC)};
    job->spec->directory = g_strdup(folder);
    job->spec->capture = MESSAGE_NEW(capture_spec);
    job->spec->capture->traces_inputs = true;
    job->spec->suite = MESSAGE_NEW(suite_spec);
    job->spec->suite->kind = kind;
    MESSAGE_APPEND(job->spec->suite, paths, g_strdup(folder));
    if (kind == SUITE_KIND__LIT)
        job->spec->suite->program = g_strdup("/usr/lib/llvm-19/build/utils/lit/lit.py");
    job->open.spec = job->spec;
    job->open.scratch = g_dir_make_tmp(NULL, NULL);
    job->collector = collector_new(&job->open, NULL);
    job->checker = input_checker_new(&job->open, job->collector);
    job->env = g_get_environ();
    job->commands = runner_pool_new(command_runner_start, (void *)job->env);
    g_autofree char *private = g_build_filename(job->open.scratch, "suite", NULL);
    g_auto(Attempt) attempt = {.folder = private, .commands = job->commands, .cancel = job->cancel};
    attempt_begin(&attempt);
    g_autoptr(GError) error = NULL;
    job->suite = suite_type(kind)->open(job->spec, &attempt, &error);
    g_assert_no_error(error);
}

static void job_end(Job *job) {
    runner_pool_free(job->commands);
    g_strfreev(job->env);
    suite_type(job->spec->suite->kind)->close(job->suite);
    input_checker_free(job->checker);
    collector_free(job->collector);
    remove_tree(job->open.scratch);
    g_free(job->open.scratch);
    message_free(job->spec);
    close(job->cancel);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_end)

/* `meanwhile` is a shell command to run after the test and before its files are hashed. */
static GBytes *job_run(Job *job, const char *recipe, const char *counted, const char *meanwhile,
                       char **unfit) {
    g_autoptr(Spool) spool = spool_new(job->collector, NULL);
    g_autofree char *private = g_build_filename(job->open.scratch, "test", NULL);
    g_auto(Attempt) attempt = {
        .folder = private, .spool = spool, .commands = job->commands, .cancel = job->cancel};
    attempt_begin(&attempt);
    g_assert_true(suite_type(job->spec->suite->kind)->run(job->suite, &attempt, recipe, NULL));
    g_assert_true(attempt_settle(&attempt, NULL));
    g_assert_cmpstr(attempt.code, ==, "PASS");
    g_assert_null(strstr(attempt.output.kept->str, "ld.so"));
    if (meanwhile)
        shell(".", meanwhile);
    g_autoptr(Definition) definition = suite_define(job->spec, job->suite, recipe);
    Unfitness found;
    GBytes *inputs =
        inputs_of_attempt(job->checker, spool, definition, (const char *[]){counted, NULL}, &found);
    g_assert_cmpint(found.lasts, ==, found.reason && strstr(found.reason, "during the job"));
    *unfit = found.reason;
    return inputs;
}

static void assert_reason(const char *reason, const char *expected, const char *folder) {
    g_autoptr(GString) pattern = g_string_new(expected);
    g_string_replace(pattern, "@", folder, 0);
    if (!reason || !g_pattern_match_simple(pattern->str, reason))
        g_assert_cmpstr(reason, ==, expected ? pattern->str : NULL);
}

static void assert_change(const Job *job, const char *recipe, GBytes *inputs,
                          const char *expected) {
    g_autoptr(Definition) definition = suite_define(job->spec, job->suite, recipe);
    g_autofree char *reason = inputs_changed(job->checker, definition, bytes_of(inputs));
    assert_reason(reason, expected, job->spec->directory);
}

static char *new_folder(const char *preparation) {
    char *folder = g_mkdtemp(g_build_filename(top, "job-XXXXXX", NULL));
    shell(folder, preparation);
    return folder;
}

static void test_case(const void *data) {
    const Case *test = data;
    g_autofree char *folder = new_folder(test->before);
    g_autofree char *unfit = NULL;
    g_autoptr(GBytes) inputs = NULL;
    {
        g_auto(Job) job;
        job_begin(&job, folder, test->kind);
        inputs = job_run(&job, test->test, test->counted, NULL, &unfit);
    }
    assert_reason(unfit, test->change ? NULL : test->reason, folder);
    g_assert_true(!inputs == !test->change);
    const char *changes[] = {test->harmless ? test->harmless : "", test->change};
    for (size_t i = 0; inputs && i < G_N_ELEMENTS(changes); i++) {
        shell(folder, changes[i]);
        g_auto(Job) job;
        job_begin(&job, folder, test->kind);
        assert_change(&job, test->test, inputs, i == 0 ? NULL : test->reason);
    }
}

static void test_definition(void) {
    g_autofree char *folder = new_folder("");
    g_auto(Job) job;
    job_begin(&job, folder, SUITE_KIND__COMMANDS);
    g_setenv("KEPT", "1", TRUE);
    g_autofree char *unfit = NULL;
    g_autoptr(GBytes) inputs = job_run(&job, "true", NULL, NULL, &unfit);
    assert_change(&job, "true ", inputs, "the command changed");
    g_setenv("GITHUB_RUN_ID", "7", TRUE);
    assert_change(&job, "true", inputs, NULL);
    g_setenv("KEPT", "", TRUE);
    assert_change(&job, "true", inputs, "the environment variable KEPT changed");
    g_unsetenv("KEPT");
    assert_change(&job, "true", inputs, "the environment variable KEPT changed");
    MESSAGE_APPEND(job.spec->capture, ignored_env, g_strdup("K?P*"));
    assert_change(&job, "true", inputs, NULL);
    g_setenv("zzz", "1", TRUE);
    assert_change(&job, "true", inputs, "the environment variable zzz changed");
    g_unsetenv("zzz");
    job.spec->timeout_ms = 5000;
    assert_change(&job, "true", inputs, "the timeout changed");
}

/* Each of these happens after the test has read d/a. The loop outlasts a coarse clock's tick. */
static void test_change_before_hashing(void) {
    static const char *const changes[] = {
        "touch now; until [ d/a -nt now ]; do echo 2 >d/a; done",
        "mv d old; mv e d",
        "rm d/a",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autofree char *folder = new_folder(FOLDER_D "; mkdir e; echo 2 >e/a");
        g_auto(Job) job;
        job_begin(&job, folder, SUITE_KIND__COMMANDS);
        g_autofree char *unfit = NULL;
        g_assert_null(job_run(&job, "cat d/a", NULL, changes[i], &unfit));
        assert_reason(unfit, "the test used @/d/a, which was written during the job", folder);
    }
}

/* One checker must not answer from its memory for a file that changes under it. */
static void test_memory(void) {
    g_autofree char *folder = new_folder(FILE_A);
    g_auto(Job) job;
    job_begin(&job, folder, SUITE_KIND__COMMANDS);
    g_autofree char *unfit = NULL;
    g_autoptr(GBytes) inputs = job_run(&job, "cat a", NULL, NULL, &unfit);
    int file = open("a", O_WRONLY | O_CLOEXEC);
    for (int i = 0; i < 100; i++) {
        g_assert_cmpint(pwrite(file, i % 2 ? "1" : "2", 1, 0), ==, 1);
        assert_change(&job, "cat a", inputs, i % 2 ? NULL : "@/a changed");
    }
    close(file);
}

static void test_damage(void) {
    g_autofree char *folder = new_folder(FILE_A);
    g_auto(Job) job;
    job_begin(&job, folder, SUITE_KIND__COMMANDS);
    g_autofree char *unfit = NULL;
    g_autoptr(GBytes) inputs = job_run(&job, "cat a", NULL, NULL, &unfit);
    for (size_t size = 0; size < g_bytes_get_size(inputs); size += 7) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(inputs, 0, size);
        assert_change(&job, "cat a", cut,
                      "this covfarm cannot read the earlier job's record of inputs");
    }
}

static void make_tools_folder(void) {
    g_autofree char *tools = new_folder("");
    g_autofree char *source = g_build_filename(tools, "call.c", NULL);
    g_assert_true(g_file_set_contents(source, call_source, -1, NULL));
    shell(tools, make_tools);
    g_autofree char *path = g_strconcat(tools, ":/usr/bin:/bin", NULL);
    g_setenv("TOOLS", tools, TRUE);
    g_setenv("PATH", path, TRUE);
}

int main(int argc, char **argv) {
    if (argc == 3 && g_str_equal(argv[2], COMMAND_RUNNER_ARGUMENT)) {
        command_runner_main();
        return 0;
    }
    g_test_init(&argc, &argv, NULL);
    g_autofree char *made = g_dir_make_tmp(NULL, NULL);
    top = path_resolve(made);
    g_unsetenv("PWD");
    make_tools_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/inputs/", cases[i].name, "/case", NULL);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/inputs/definition", test_definition);
    g_test_add_func("/inputs/change-before-hashing", test_change_before_hashing);
    g_test_add_func("/inputs/memory", test_memory);
    g_test_add_func("/inputs/damage", test_damage);
    int status = g_test_run();
    remove_tree(top);
    g_free(top);
    return status;
}
