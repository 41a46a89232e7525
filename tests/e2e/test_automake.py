"""--automake, judged by `make check`."""
import os
import re
import shutil

import pytest

from suite_support import calls, run_suite, submit_apart, write_files
from support import COVERAGE, assert_same_profile, reference_run, tool

FILES = {
    "configure.ac": """
AC_INIT([sample], [1])
AC_CONFIG_AUX_DIR([aux])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign no-dependencies])
LT_INIT([disable-static])
AC_PROG_AWK
AC_CONFIG_FILES([Makefile tests/Makefile old/Makefile plain/Makefile po/Makefile])
AC_OUTPUT
""",
    "Makefile.am": """
SUBDIRS = . tests old plain po
export EXPORTED = from above
lib_LTLIBRARIES = libcolours.la
libcolours_la_SOURCES = colours.c
bin_PROGRAMS = probe
probe_LDADD = libcolours.la
check-local: ; ./probe blue
BUILT_SOURCES = $(top_builddir)/version
$(top_builddir)/version: ; echo 1 > $@
check: further
further: ; test -f version
""",
    "colours.c": "void red(void) {}\nvoid green(void) {}\nvoid blue(void) {}\n",
    "probe.c": """
void red(void), green(void), blue(void);
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        (*argv[i] == 'r' ? red : *argv[i] == 'g' ? green : blue)();
}
""",
    "tests/Makefile.am": """
TEST_EXTENSIONS = .sh .tap
SH_LOG_COMPILER = $(SHELL)
TAP_LOG_COMPILER = cat
TAP_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = PROBE=../probe; export PROBE;
check_PROGRAMS = unit
unit_LDADD = ../libcolours.la
TESTS = unit surroundings.sh fails.sh skips.sh xfail.sh xpass.sh hard.sh deep/er.sh \\
    create.sh use.sh remove.sh good.tap bad.tap short.tap none.tap
XFAIL_TESTS = xfail.sh xpass.sh hard.sh
use.log: create.log
remove.log: use.log
surroundings.log: generated
generated: ; ../probe && echo data > $@
""",
    "tests/unit.c": "void green(void);\nint main(void) { green(); }\n",
    "tests/surroundings.sh": 'test "$EXPORTED" = "from above" && test -f "$srcdir/unit.c" && '
                             "test -f generated && $PROBE red",
    "tests/fails.sh": "echo two is not three; exit 1",
    "tests/skips.sh": "exit 77",
    "tests/xfail.sh": "exit 1",
    "tests/xpass.sh": "true",
    "tests/hard.sh": "exit 99",
    "tests/deep/er.sh": "true",
    "tests/create.sh": "$PROBE red && touch state",
    "tests/use.sh": "$PROBE red && test -f state",
    "tests/remove.sh": "$PROBE red && rm state",
    "tests/good.tap": "1..3\nok\nnot ok # TODO\nok # SKIP\n",
    "tests/bad.tap": "1..2\nnot ok\nok\n",
    "tests/short.tap": "1..2\nok\n",
    "tests/none.tap": "1..0 # SKIP\n",
    "old/Makefile.am": """
AUTOMAKE_OPTIONS = serial-tests
TESTS_ENVIRONMENT = $(SHELL)
TESTS = pass fail skip xfail xpass
XFAIL_TESTS = xfail xpass
""",
    "old/pass": "../probe blue; printf 'no newline '",
    "old/fail": "exit 1",
    "old/skip": "exit 77",
    "old/xfail": "exit 1",
    "old/xpass": "true",
    "plain/Makefile.in": "all:\ncheck: all\n\t../probe green\n",
    "po/Makefile.in": "all:\ncheck: all\n",
}


@pytest.fixture
def built(build, tmp_path):
    """A build folder in which nothing is built yet. Its libtool wrappers link when first run."""
    def configure(folder):
        tool("autoreconf", "--install", cwd=write_files(folder / "source", FILES))
        (folder / "out").mkdir()
        tool("../source/configure", "CC=clang-19", f"CFLAGS={' '.join(COVERAGE)}",
             f"LDFLAGS=-Wc,{COVERAGE[0]}", "lt_cv_shlibpath_overrides_runpath=no",
             cwd=folder / "out", env={**os.environ, "LLVM_PROFILE_FILE": "/dev/null"})

    shutil.copytree(build.once(repr(FILES), configure), tmp_path / "laptop", symlinks=True)
    return tmp_path / "laptop/out"


def verdict_of_words(words):
    if {"FAIL", "XPASS", "ERROR"} & set(words):
        return "failed"
    return "skipped" if set(words) == {"SKIP"} else "passed"


def test_verdicts_and_profile_equal_those_of_make_check(covfarm, built):
    job = run_suite(covfarm, "--automake", built, "--workers", 2, "-j", 2, "--strict", expect=1)
    assert "two is not three" in job.output and not list(built.rglob("*.profraw"))

    raw = reference_run(["make -k check > said"], built)
    results = {"check-local": ["PASS"], "further": ["PASS"], "plain/check": ["PASS"]}
    for word, name in re.findall(r"(X?PASS|X?FAIL|SKIP|ERROR): ([\w./]+)\b(?<!\s\d)",
                                 re.sub(r"^#.*", "", (built / "said").read_text(), flags=re.M)):
        folder = "old" if f"old/{name}" in FILES else "tests"
        results.setdefault(f"{folder}/{name}", []).append(word)
    assert job.verdicts == {name: verdict_of_words(words) for name, words in results.items()}
    assert len(results) == 23 and job.summary["tests"]["passed"] == 13
    assert_same_profile(job.profile, raw)
    assert calls(job) == (4, 2, 2)


def test_submit_ships_a_tree_that_needs_no_compiler(farm, built):
    job = submit_apart(farm, built.parent, "--automake", built, "--filter", "unit|remove|old/pass",
                       expect=0)
    assert "less object files" in job.stderr
    assert job.summary["tests"]["passed"] == 3 and calls(job) == (1, 1, 1)


def test_a_project_that_cannot_be_built_runs_no_test(covfarm, built):
    source = built.parent / "source"
    assert "no Makefile from Automake" in covfarm("run", "--automake", source, expect=2).stderr
    failed = covfarm("run", "--automake", built, "--make-arg", "CPPFLAGS=-Dred=", expect=2)
    assert "colours.c:1" in failed.stderr and "no test was run" in failed.stderr
