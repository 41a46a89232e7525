"""`covfarm affected`: from a change to the tests that it can reach."""
import shutil
import subprocess

import pytest

from support import COVERAGE, DEFAULT_PRODUCER, ROOT, tool

CALC = """#include <stdlib.h>
#define LIMIT 100
static const int primes[] = {2, 3, 5};

static int halve(int n)
{
    if (n % 2)
        n -= 1;
    /* now it is even */
    return n / 2;
}

static int sign(int n) {
    switch (n) {
    case 0:
        return 0;
    case 77:
        return LIMIT;
    default:
        return primes[0] - 1;
    }
}

int calculate(char operation, int n) {
    if (operation == 'h')
        return halve(n);
    return sign(n);
}
"""
MAIN = """#include <stdlib.h>
int calculate(char operation, int n);
int main(int argc, char **argv) {
    return argc > 2 && calculate(*argv[1], atoi(argv[2])) < 0;
}
"""
EVEN, ODD, ZERO, FIVE, IDLE = TESTS = ["./calc h 4", "./calc h 7", "./calc s 0", "./calc s 5",
                                       "./calc < data/input.txt"]
SOURCE = "src é/calc.c"


def git(folder, *words):
    return tool("git", "-c", "user.name=covfarm", "-c", "user.email=covfarm@example.invalid",
                *words, cwd=folder)


class Checkout:
    """A repository with an index. It is not where the program was built."""

    def __init__(self, covfarm, program):
        self.covfarm = covfarm
        self.built_in = program.parent
        self.top = covfarm.folder / "checkout"
        shutil.copytree(self.built_in, self.top)
        (self.top / "data").mkdir()
        for name in ("data/input.txt", "Ops.td", "README.md", "calc.c"):
            (self.top / name).write_text("one\n")
        git(self.top, "init", "-q")
        git(self.top, "add", ".")
        git(self.top, "commit", "-qm", "Start")
        self.index = covfarm.folder / "tests.index"
        covfarm.run(TESTS, "--per-test", self.index, cwd=self.top, expect=0)

    def change(self, old, new, path=SOURCE):
        text = (self.top / path).read_text()
        assert text.count(old) == 1
        (self.top / path).write_text(text.replace(old, new))

    def affected(self, *options, diff="HEAD", expect=0, cwd=None, **more):
        answer = self.covfarm("affected", "--per-test", self.index, "--diff", diff, *options,
                              cwd=cwd or self.top, expect=expect, **more)
        return answer.stdout.splitlines(), answer.stderr

    def affected_by(self, old, new, path=SOURCE, expect=0):
        git(self.top, "checkout", "-q", ".")
        self.change(old, new, path)
        return self.affected(expect=expect)


@pytest.fixture
def checkout(covfarm, build):
    return Checkout(covfarm, build({"main.c": MAIN, SOURCE: CALC}, name="calc"))


def test_a_change_gets_the_tests_that_can_feel_it(checkout):
    assert checkout.affected()[0] == []
    assert checkout.affected_by("n -= 1", "n += 1")[0] == [ODD]
    assert checkout.affected_by("now it is even", "case { ;")[0] == []
    # Without its body, the `if` takes the next statement.
    assert checkout.affected_by("        n -= 1;\n", "")[0] == [ODD, EVEN]
    assert set(checkout.affected_by("    /* now", "    n++;\n    /* now")[0]) == {EVEN, ODD}
    # No test ran these lines, but one now will.
    assert set(checkout.affected_by("case 77", "case 5")[0]) == {ZERO, FIVE}
    assert checkout.affected_by("    case 0:", "    case 5:\n    case 0:")[0][-1] == FIVE


def test_the_most_specific_tests_come_first(checkout):
    checkout.change("operation == 'h'", "operation != 's'")
    checkout.change("primes[0] - 1", "1")
    tests, notes = checkout.affected()
    assert tests[0] == FIVE and set(tests) == {EVEN, ODD, ZERO, FIVE}
    assert tests.index(EVEN) < tests.index(ODD)
    assert "4 of 5 tests (80.0%)" in notes


def test_lines_that_no_test_reaches_are_named(checkout):
    tests, notes = checkout.affected_by("return LIMIT", "return 1")
    assert tests == [] and f"as numbered before the change:\n  {SOURCE}:18\n" in notes


def test_what_cannot_be_judged_is_named_and_exits_3(checkout):
    for old, new, line in (("{2, 3, 5}", "{0}", 3), ("LIMIT 100", "LIMIT 1", 2),
                           ("int halve(int n)", "int halve(char n)", 5),
                           ("    /* now", "#undef LIMIT\n    /* now", 9)):
        tests, notes = checkout.affected_by(old, new, expect=3)
        assert set(tests) == {EVEN, ODD, ZERO, FIVE} and f"  {SOURCE}:{line}: it " in notes
    tests, notes = checkout.affected_by("one", "two", "data/input.txt", expect=3)
    assert tests == [IDLE] and "others may read it" in notes
    for path in ("calc.c", "Ops.td"):  # the first shares only its name with a source
        tests, notes = checkout.affected_by("one", "two", path, expect=3)
        assert tests == [] and f"cannot judge these changes:\n  {path}: no program" in notes
    checkout.change("n -= 1", "n += 1")
    tests, _ = checkout.affected("--or-all")
    assert tests[0] == ODD and set(tests) == set(TESTS)
    assert checkout.affected("--or-all", "--ignore", "*.td")[0] == [ODD]
    for folder in ("src é", "src é/", "./src é/"):
        assert checkout.affected("--ignore", "*.td", "--ignore", folder)[0] == []


def test_every_form_of_a_diff_gives_the_same(checkout, tmp_path):
    top = checkout.top
    shutil.copytree(top / "src é", tmp_path / "old/src é")
    checkout.change("n -= 1", "n += 1")
    shutil.copytree(top / "src é", tmp_path / "new/src é")
    git(top, "commit", "-qam", "Round up\n\n--- not a diff")
    plain = git(top, "diff", "HEAD~")
    for patch in (plain,
                  git(top, "format-patch", "-1", "-U9", "--stdout").replace("\n \n", "\n\n"),
                  git(top, "-c", "core.quotePath=false", "diff", "-U0", "--no-prefix", "HEAD~"),
                  subprocess.run(["diff", "-ru", "old", "new"], cwd=tmp_path, text=True,
                                 stdout=subprocess.PIPE).stdout):
        (tmp_path / "change.patch").write_bytes(patch.encode())
        assert checkout.affected(diff="change.patch", cwd=tmp_path)[0] == [ODD], patch
    (tmp_path / "shortcut").symlink_to(checkout.built_in)
    for root in (checkout.built_in, tmp_path / "shortcut"):
        assert checkout.affected("--source-root", root, diff="-", input=plain)[0] == [ODD]
    for key, value in (("color.ui", "always"), ("diff.relative", "true"), ("diff.external", "cat")):
        git(top, "config", key, value)
    assert checkout.affected(diff="HEAD~..HEAD", cwd=top / "data")[0] == [ODD]


def test_changes_without_usable_lines_are_not_passed_over(checkout):
    top = checkout.top
    checkout.change("n -= 1", "n += 1")
    git(top, "commit", "-qam", "Round up")
    checkout.change("n += 1", "n += 3")
    git(top, "mv", "main.c", "start.c")
    (top / "Ops.td").write_bytes(b"\0")
    (top / "new.c").write_text("int x;\n")
    git(top, "add", ".")
    git(top, "commit", "-qm", "More")
    tests, notes = checkout.affected(diff="-", expect=3,
                                     input=git(top, "format-patch", "-2", "--stdout"))
    assert tests[0] == ODD and set(tests) == set(TESTS)
    for note in ("main.c: it is renamed", "Ops.td: the diff does not show", "new.c: it is new",
                 "calc.c: a later patch"):
        assert note in notes


def test_a_bad_diff_is_refused(checkout):
    header = "--- a/x\n+++ b/x\n"
    for patch, message in (("just words\n", "no unified diff"), ("diff --cc x\n", "combined"),
                           (header + "@@ -1,2 +1,2 @@\n-a\n", "line 3 is cut short"),
                           (header + "@@ -99999999999 +1 @@\n", "line 3 is not"),
                           ("@@ -1 +1 @@\n-a\n+b\n", "no file")):
        assert message in checkout.affected(diff="-", input=patch, expect=2)[1]
    assert "neither a file nor a revision" in checkout.affected(diff="missing", expect=2)[1]


def test_a_test_that_lost_its_counts_is_always_chosen(covfarm, build):
    program = build("#include <stdlib.h>\nint main(int n, char **v) {\n    if (n > 1)\n"
                    "        abort();\n    return 0;\n}\n")
    tests = [f"{program}", f"! {program} crash"]
    covfarm.run(tests, "--per-test", "tests.index", expect=0)
    answer = covfarm("affected", "--per-test", "tests.index", "--diff", "-", expect=0,
                     input="--- program.c\n+++ program.c\n@@ -4 +4 @@\n-abort();\n+exit(0);\n")
    assert answer.stdout.splitlines() == tests[1:]


def test_a_broken_compiler_fails_only_chosen_tests(covfarm, tmp_path):
    top = tmp_path / "my pebble"
    shutil.copytree(ROOT / "tests/example", top)
    git(top, "init", "-q")
    git(top, "add", ".")
    git(top, "commit", "-qm", "Start")

    def build_and_run(*options, expect):
        tool(DEFAULT_PRODUCER, *COVERAGE, *sorted(top.glob("*.c")), "-o", tmp_path / "bin/pebble")
        return run(*options, expect=expect)

    def run(*options, expect):
        return covfarm.job("run", "--lit", top / "suite", "--param", f"build={tmp_path}/bin",
                           "--lit-program", "/usr/lib/llvm-19/build/utils/lit/lit.py", *options,
                           expect=expect).summary

    (tmp_path / "bin").mkdir()
    total = build_and_run("--per-test", "tests.index", expect=0)["tests"]["total"]
    for path, old, new in (("machine.c", "left % right", "right % left"),
                           ("suite/unknown-name.pb", "\n", "\n\n")):
        text = (top / path).read_text()
        assert old in text
        (top / path).write_text(text.replace(old, new))
    chosen = covfarm("affected", "--per-test", tmp_path / "tests.index", "--diff", "HEAD", cwd=top,
                     expect=0).stdout
    assert chosen.splitlines()[0].endswith("unknown-name.pb")
    failed = build_and_run(expect=1)["failed_tests"]
    (tmp_path / "chosen.txt").write_text(chosen)
    again = run("--tests-from", "chosen.txt", expect=1)
    assert sorted(again["failed_tests"]) == sorted(failed)
    assert again["tests"]["total"] == len(chosen.splitlines()) < total / 2
    (top / "tables").mkdir()
    shutil.copy(top / "suite/primes.pb", top / "tables")
    for path, code in {"suite/primes.pb": 0, "suite/Inputs/primes.pb": 3,
                       "tables/primes.pb": 3}.items():
        answer = covfarm("affected", "--per-test", tmp_path / "tests.index", "--diff", "-", cwd=top,
                         input=f"--- {path}\n+++ {path}\n@@ -1 +1 @@\n-one\n+two\n", expect=code)
        assert answer.stdout.splitlines()[0].endswith(":: primes.pb")
    run("--filter", "primes", "--per-test", "one.index", expect=1)
    covfarm("affected", "--per-test", tmp_path / "one.index", "--diff", "-", cwd=top, expect=0,
            input="--- suite/primes.pb\n+++ suite/primes.pb\n@@ -1 +1 @@\n-one\n+two\n")


def test_an_empty_choice_can_be_a_success(covfarm, tmp_path):
    (tmp_path / "tests.txt").write_text("touch ran\n")
    job = ("--commands", "tests.txt", "--tests-from", "-")
    assert "no test matched" in covfarm("run", *job, input="", expect=2).stderr
    for command in ("run", "submit"):
        assert "nothing is run" in covfarm(command, *job, "--allow-empty", input="\n",
                                           expect=0).stderr
    covfarm("run", *job, "--allow-empty", input="touch misspelled\n", expect=2)
    assert not (tmp_path / "ran").exists()


FALSE_ZEROS = """#include <assert.h>
#include <stdlib.h>
int quiet, out;
#define LOG(x) do { if (quiet) break; out = x; } while (0)
#define NEED(c) ((c) ? (void)0 : abort())
#define TRY(c) if (c) return -1
int a(int x) {
    assert(x > 0);
    int after_assert = 1;
    return after_assert - 1;
}
int b(int x) {
    LOG(x);

    int after_break = 1;
    return after_break - 1;
}
int c(int x) {
    NEED(x > 0);
    int after_abort = 1;
    return after_abort - 1;
}
int d(int x) {
    TRY(x < 0);
    int after_return = 1;
    return after_return - 1;
}
int e(int x) {
    if (x < 0) {
        x = 7;
    } int after_block = 1;
    return after_block - 1;
}
int main(int n, char **v) {
    int (*all[])(int) = {a, b, c, d, e};
    return all[*v[1] - 'a'](n);
}
"""


def commit(folder):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def ask(covfarm, top, *options, index="tests.index", diff="HEAD", expect=0, **more):
    return covfarm("affected", "--per-test", covfarm.folder / index, "--diff", diff, *options,
                   cwd=top, expect=expect, **more).stdout.splitlines()


def project(covfarm, sources, tests, *builds, compiler=DEFAULT_PRODUCER):
    """A repository whose program ./p is built in place. A build is a folder and arguments."""
    top = covfarm.folder / "top"
    for name, text in sources.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    for folder, *arguments in builds:
        tool(compiler, *COVERAGE, *arguments, cwd=top / folder)
    covfarm.run(tests, "--per-test", covfarm.folder / "tests.index", cwd=top, expect=0)
    return top


@pytest.mark.parametrize("compiler", ["clang++-14", "clang++-22"])
def test_a_line_with_a_false_zero_has_its_tests(covfarm, compiler):
    tests = [f"./p {letter}" for letter in "abcde"]
    top = project(covfarm, {"p.cc": FALSE_ZEROS}, tests, (".", "p.cc", "-o", "p"),
                  compiler=compiler)
    commit(top)
    for test, name in zip(tests, ("assert", "break", "abort", "return", "block")):
        (top / "p.cc").write_text(FALSE_ZEROS.replace(f"{name} = 1", f"{name} = 2"))
        assert ask(covfarm, top) == [test]
    (top / "p.cc").write_text(FALSE_ZEROS.replace("x = 7", "x = 8"))
    assert ask(covfarm, top) == []


def test_what_only_looks_harmless(covfarm):
    source = ('#include <stdio.h>\nconstexpr int\nsize() {\n    return 3;\n}\nchar room[size()];\n'
              'int main(int n, char **v) {\n    // note\n    if (n == 2)\n        puts(R"(\n'
              '// first\n)");\n    if (n == 3)\n        printf("%d", __LINE__);\n}\n')
    top = project(covfarm, {"p.cc": source}, ["./p", "./p string", "./p line number"],
                  (".", "-xc++", "p.cc", "-o", "p"))
    commit(top)
    for old, new, tests in (("note", "remark", []), ("// first", "// second", ["./p string"]),
                            ("note", "long\n// note", ["./p line number"])):
        (top / "p.cc").write_text(source.replace(old, new))
        assert ask(covfarm, top) == tests
    (top / "p.cc").write_text(source.replace("return 3", "return 4"))
    ask(covfarm, top, expect=3)
    # Without the file, a diff's own lines cannot show that they are a comment.
    diff = "--- p.cc\n+++ p.cc\n@@ -11 +11 @@\n-// first\n+// second\n"
    assert "./p string" in ask(covfarm, covfarm.folder, diff="-", input=diff)


ASKERS = {
    "include/where.h": "#define WHERE \\\n    __LINE__\n"
                       "#define MAX(a, b) ((a) > (b) ? (a) : (b))\n",
    "include/log.h": '#include <stdio.h>\n#include "where.h"\n#define say() printf("%d", WHERE)\n'
                     "inline int caller(int pad, int line = __builtin_LINE()) { return line; }\n",
    "p.cc": "#include <assert.h>\n#include <log.h>\nint main(int n, char **v) {\n    // note\n"
            "    assert(MAX(n, 1) > 0); // not WHERE\n    if (n == 2)\n        say();\n"
            "    if (n == 3)\n        caller(0);\n    if (n == 4)\n        n = FROM_FLAG(n) + 1;\n"
            "    if (n == 5)\n        n = WHERE;\n}\n",
    "data.cc": '#include "include/where.h"\n// note\nint place = WHERE;\nint f() { return 0; }\n',
}


def test_lines_that_ask_for_their_number_through_another_file(covfarm):
    tests = ["./p", "./p macro", "./p default argument", "./p macro not known", "./p 2 3 4 5"]
    top = project(covfarm, ASKERS, tests, (".", "-Iinclude", "-DFROM_FLAG(x)=x", "p.cc", "data.cc",
                                           "-o", "p"))
    commit(top)
    replace(top / "p.cc", "note", "long\n// note")
    assert sorted(ask(covfarm, top)) == sorted(tests[1:])
    git(top, "checkout", "-q", ".")
    replace(top / "p.cc", "WHERE;\n", "WHERE;\n// below them all\n")
    assert ask(covfarm, top) == []
    replace(top / "data.cc", "note", "long\n// note")
    ask(covfarm, top, expect=3)


def test_rust_that_asks_for_its_line(covfarm):
    sources = {"m.rs": "macro_rules! here { () => { line!() } }\n#[track_caller]\n"
                       "pub fn caller() -> u32 { std::panic::Location::caller().line() }\n",
               "p.rs": "#[macro_use]\nmod m;\nfn main() {\n    // note\n"
                       '    let n = std::env::args().count();\n    println!("{n}");\n'
                       "    if n == 2 {\n        here!();\n    }\n"
                       "    if n == 3 {\n        m::caller();\n    }\n}\n"}
    top = covfarm.folder / "top"
    top.mkdir()
    for name, text in sources.items():
        (top / name).write_text(text)
    tool("rustc", "-Cinstrument-coverage", "p.rs", cwd=top)
    tests = ["./p", "./p macro", "./p tracked call"]
    covfarm.run(tests, "--per-test", covfarm.folder / "tests.index", cwd=top, expect=0)
    commit(top)
    replace(top / "p.rs", "note", "long\n// note")
    assert sorted(ask(covfarm, top)) == tests[1:]


PARTS = {"lib/f.h": "static inline int twice(int x) {\n    return 2 * x;\n}\n",
         "lib/f.c": '#include "f.h"\nint f(int x) {\n    if (x)\n        return twice(1);\n'
                    "    return 0;\n}\n",
         "app/m.c": '#include "../lib/f.h"\nint f(int);\nint main(int n, char **v) {\n'
                    "    n > 2 ? twice(n) : f(n - 1);\n}\n"}
PART_TESTS = ["./p", "./p f", "./p no f"]


def test_a_change_in_a_submodule(covfarm):
    top = project(covfarm, PARTS, PART_TESTS, (".", "-w", "lib/f.c", "app/m.c", "-o", "p"))
    (top / ".gitmodules").write_text('[submodule "lib"]\npath=lib\nurl=./lib\nignore=all\n')
    commit(top / "lib")
    commit(top)
    git(top / "lib", "config", "diff.external", "true")
    replace(top / "lib/f.c", "twice(1)", "twice(2)")
    assert ask(covfarm, top) == ["./p f"]
    git(top / "lib", "commit", "-qam", "More")
    git(top / "lib", "config", "--unset", "diff.external")
    assert ask(covfarm, top) == ["./p f"]
    for form, code in (("short", 3), ("log", 3), ("diff", 0)):
        diff = git(top, "diff", "--ignore-submodules=none", f"--submodule={form}", "HEAD")
        assert ask(covfarm, top, diff="-", input=diff, expect=code) == ["./p f"] * (code == 0)
    git(top, "add", "-f", "lib")
    git(top, "-c", "submodule.lib.ignore=none", "commit", "-qm", "Update")
    replace(top / "lib/f.c", "return 0", "return 3")
    assert ask(covfarm, top, diff="HEAD~..HEAD") == ["./p f"]
    shutil.rmtree(top / "lib/.git")
    ask(covfarm, top, diff="HEAD~..HEAD", expect=3)


@pytest.mark.parametrize("prefix", [".", "", "/elsewhere"])
def test_paths_that_the_compiler_rewrote(covfarm, prefix):
    top = covfarm.folder / "top"
    flags = ("-w", f"-ffile-prefix-map={top}{'' if prefix else '/'}={prefix}", "-c")
    project(covfarm, {**PARTS, "f.c": "one\n"}, PART_TESTS, ("lib", *flags, top / "lib/f.c"),
            ("app", *flags, top / "app/m.c"), (".", "lib/f.o", "app/m.o", "-o", "p"))
    commit(top)
    for path, old, new, tests, code in (("lib/f.c", "twice(1)", "twice(2)", ["./p f"], 0),
                                        ("lib/f.h", "2 * x", "3 * x", PART_TESTS[1:], 0),
                                        ("f.c", "one", "two", [], 3)):
        git(top, "checkout", "-q", ".")
        replace(top / path, old, new)
        assert sorted(ask(covfarm, top, expect=code)) == tests


def test_a_bundle_follows_lines_that_have_moved(covfarm):
    top = project(covfarm, {"main.c": MAIN, "calc.c": CALC}, TESTS[:4],
                  (".", "main.c", "calc.c", "-o", "calc"))
    commit(top)
    covfarm("report", "job1.profdata", "--per-test", "tests.index", "--bundle", "night.bundle",
            expect=0)
    later = CALC.replace("static int halve", "int fresh(int n)\n{\n    return n + 9;\n}\n\n"
                         "static int halve")
    later = later.replace("    if (n % 2)", "    // odd?\n    if (n % 2)")
    later = later.replace("    switch (n)", "    n %= 100;\n    switch (n)")
    (top / "calc.c").write_text(later)
    git(top, "commit", "-qam", "Move on")

    def chosen(old, new, **more):
        (top / "calc.c").write_text(later.replace(old, new))
        return sorted(ask(covfarm, top, index="night.bundle", **more))

    assert chosen("// odd?", "// even?") == []
    assert chosen("return 0", "return 4") == [ZERO, FIVE]  # its function is not as it was
    assert chosen("n + 9", "n + 8", expect=3) == sorted(TESTS[:4])
    assert chosen("n -= 1", "n += 1") == [ODD]
    # Without git's names for the texts, the checkout serves; without that, the hunk's context.
    diff = "--- calc.c" + git(top, "diff", "-U1").partition("--- a/calc.c")[2].replace("b/", "")
    for folder in (top, covfarm.folder):
        assert ask(covfarm, folder, index="night.bundle", diff="-", input=diff) == [ODD]
    ask(covfarm, covfarm.folder, index="night.bundle", diff="-", expect=3,
        input=diff.replace("n % 2", "n % 3"))


def test_new_lit_tests_are_chosen_and_deleted_ones_are_not(covfarm, build, tmp_path):
    top = tmp_path / "top"
    (top / "test/a/Inputs").mkdir(parents=True)
    (top / "test/b").mkdir()
    (top / "test/lit.cfg").write_text("import lit.formats\nconfig.name = 'S'\n"
                                      "config.suffixes = ['.t']\n"
                                      "config.test_format = lit.formats.ShTest()\n")
    program = build("int main(void) {}\n")
    for number in range(6):
        (top / f"test/a/{number}.t").write_text(f"RUN: {program} {number}\n")
    commit(top)
    covfarm.job("run", "--lit", top / "test/a", "--per-test", "tests.index", "--lit-program",
                "/usr/lib/llvm-19/build/utils/lit/lit.py", expect=0)
    git(top, "rm", "-q", "test/a/0.t")
    git(top, "mv", "test/a/1.t", "test/a/one.t")
    (top / "test/a/new.t").write_text("RUN: true\n")
    git(top, "add", "test/a/new.t")
    new = ["S :: a/new.t", "S :: a/one.t"]
    assert ask(covfarm, top) == ask(covfarm, top, diff="-", input=git(top, "diff", "HEAD")) == new
    for other in ("test/a/Inputs/data.t", "test/a/helper.py", "test/b/other.t"):
        diff = f"--- /dev/null\n+++ b/{other}\n@@ -0,0 +1 @@\n+text\n"
        assert ask(covfarm, top, diff="-", input=diff, expect=3) == []


def test_new_commands_and_googletests_are_chosen(covfarm, build):
    program = build("int main(void) {}\n", name="Sum.Small")
    tests = ["Sum.Small", "Sum.Small 1", "Sum.Small 2"]
    (covfarm.folder / "list.txt").write_text("\n".join(tests) + "\n")
    covfarm.job("run", "--commands", "list.txt", "--per-test", "tests.index", "--env",
                f"PATH={program.parent}", expect=0)

    def chosen(diff, *options, **more):
        return ask(covfarm, covfarm.folder, *options, diff="-", input=diff, **more)

    assert chosen("--- list.txt\n+++ list.txt\n@@ -3 +3,3 @@\n-Sum.Small 2\n+Sum.Small 3\n"
                  "+# remark\n+Sum.Small\n") == ["Sum.Small #2", "Sum.Small 3"]
    source = "--- /dev/null\n+++ b/t.cc\n@@ -0,0 +1 @@\n+%s(Sum, Large) {}\n"
    assert sorted(chosen(source % "TEST_F", "--or-all")) == ["Sum.Large", *tests]
    chosen(source % "TEST_P", "--or-all", expect=3)
    chosen((source % "add_test").replace("t.cc", "CMakeLists.txt"), "--or-all", expect=3)


def test_tests_that_a_project_adds_in_its_own_way_are_noticed(covfarm):
    source = ("#include <string.h>\n#define CASE(name) static int name(void)\n"
              "#define run(name) if (!strcmp(v[0], #name)) return name()\n"
              "CASE(adds) {\n    return 0;\n}\nCASE(halves) {\n    return 0;\n}\n"
              "int main(int n, char **v) {\n    run(adds);\n    run(halves);\n    return 1;\n}\n")
    top = project(covfarm, {"p.c": source}, ["./p || true"], (".", "p.c", "-o", "p"))
    for name in ("adds", "halves"):
        (top / name).symlink_to("p")
    covfarm.run(["adds", "halves"], "--per-test", covfarm.folder / "named.index", "--env",
                f"PATH={top}", cwd=top, expect=0)
    commit(top)
    for old, new, code in (("CASE(halves)", "CASE(more) {\n    return 0;\n}\nCASE(halves)", 3),
                           ("    return 1;", "    run(more);\n    return 1;", 3),
                           ("CASE(adds) {", "int helper(void) { return 1; }\nCASE(adds) {", 0),
                           ("    return 1;", "    strlen(*v);\n    return 1;", 0)):
        (top / "p.c").write_text(source.replace(old, new))
        ask(covfarm, top, "--or-all", index="named.index", expect=code)
        ask(covfarm, top, "--or-all")  # no source can add a shell command
    for path, line, code in (("CMakeLists.txt", "our_case(more)", 3), ("CMakeLists.txt", "# so", 0),
                             ("tests/more.py", "def check(): pass", 3), ("NEWS", "More", 0),
                             ("t.rs", "cases! { a, b }", 3), ("t.rs", "#[rstest]", 3),
                             ("t.cc", "TEST(Sum, Large) {}", 3)):
        ask(covfarm, top, "--or-all", index="named.index", diff="-", expect=code,
            input=f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n")
