"""--lit, judged by each lit's own report."""
import json
import re
import subprocess

import pytest

from suite_support import build_gtest, build_probe, calls, living, run_suite, write_files
from support import TIMEOUT, function_counts

LITS = {14: "/usr/lib/llvm-14/build/utils/lit/lit.py",
        19: "/usr/lib/llvm-19/build/utils/lit/lit.py",
        22: "/usr/lib/llvm-22/bin/lit"}
every_lit = pytest.mark.parametrize("lit", LITS.values(), ids=map(str, LITS))

CONFIG = """import os, subprocess, lit.formats
config.name = "demo"
config.suffixes = [".t"]
config.test_format = lit.formats.ShTest(execute_external=False)
config.test_exec_root = os.path.join(os.path.dirname(os.path.dirname(__file__)), "build")
config.environment["PATH"] = {programs!r} + ":/usr/lib/llvm-19/bin:/usr/bin:/bin"
config.substitutions.append(("%colour", lit_config.params.get("colour", "unset")))
config.available_features.add("here")
subprocess.check_call(["probe", "blue"], env=config.environment)  # belongs to no test
"""
EXTERNAL = "import lit.formats\nconfig.test_format = lit.formats.ShTest(execute_external=True)\n"

SECOND_TRY = ("# RUN: echo >> {0}\n"
              "# RUN: sh -c 'test $(wc -l < {0}) = 2 && probe green || probe red 1'\n")
VERDICTS = {
    "pass.t": "# RUN: probe green | cat > %t\n# RUN: test -e %t\n",
    "fail.t": "# RUN: echo it went wrong\n# RUN: probe green 3\n",
    "xfail.t": "# XFAIL: *\n# RUN: probe green 1\n",
    "xpass.t": "# XFAIL: here\n# RUN: probe green\n",
    "requires.t": "# REQUIRES: elsewhere\n# RUN: probe red\n",
    "unresolved.t": "no command\n",
    "bad-expression.t": "# REQUIRES: here &&\n# RUN: probe red\n",
    "not-found.t": "# RUN: no-such-program\n",
    "crash.t": "# RUN: not --crash sh -c 'kill -SEGV $$'\n",
    "param.t": "# RUN: test %colour = pink\n",
    "flaky.t": "# ALLOW_RETRIES: 3\n" + SECOND_TRY.format("flaky-tries"),
    "never.t": "# ALLOW_RETRIES: 2\n# RUN: echo >> never-tries\n# RUN: probe green 1\n",
    "temporary.t": "# RUN: echo %t | grep '/build/Output/temporary.t.tmp$'\n",
    "with space/é.t": "# RUN: probe green\n",
    "off/lit.local.cfg": "config.unsupported = True\n",
    "off/any.t": "# RUN: probe red\n",
    "shell/lit.local.cfg": EXTERNAL,
    "shell/pass.t": "# RUN: for i in 1 2; do probe green; done\n",
    "shell/pipefail.t": "# RUN: false | true\n",
}


@pytest.fixture
def make_suite(build, tmp_path):
    def make(files, more_config=""):
        config = CONFIG.format(programs=str(build_probe(build).parent)) + more_config
        return write_files(tmp_path / "suite", {"lit.cfg": config, **files})
    return make


def lit_codes(lit, folder, *arguments):
    report = folder / "lit.json"
    shown = subprocess.run([lit, "-j1", "-o", report, "--show-skipped", *arguments], cwd=folder,
                           capture_output=True, text=True, timeout=TIMEOUT).stdout
    codes = {test["name"]: test["code"] for test in json.loads(report.read_text())["tests"]}
    skipped = re.search(r"^Skipped Tests \(\d+\):\n((?:  .*\n)*)", shown, re.MULTILINE)
    for line in skipped[1].splitlines() if skipped else []:  # the report leaves these out
        codes[line.strip()] = "SKIPPED"
    return codes


def as_verdicts(codes):
    verdicts = {"PASS": "passed", "FLAKYPASS": "passed", "XFAIL": "passed",
                "UNSUPPORTED": "skipped", "SKIPPED": "skipped"}
    return {name: verdicts.get(code, "failed") for name, code in codes.items()}


@every_lit
def test_verdicts_equal_lits_own(covfarm, make_suite, tmp_path, lit):
    suite = make_suite(VERDICTS)
    job = run_suite(covfarm, "--lit", suite, "--lit-program", lit, "--param", "colour=pink",
                    expect=1)
    for name, tries in (("flaky-tries", 2), ("never-tries", 3)):
        assert len((tmp_path / "build" / name).read_text()) == tries
        (tmp_path / "build" / name).unlink()
    codes = lit_codes(lit, tmp_path, suite, "--param", "colour=pink")
    assert set(codes.values()) == {"PASS", "FAIL", "XFAIL", "XPASS", "FLAKYPASS", "UNSUPPORTED",
                                   "UNRESOLVED"}
    assert job.verdicts == as_verdicts(codes)
    assert calls(job) == (0, 9, 0)
    for name, code in codes.items():
        if job.verdicts[name] == "failed":
            assert any(name in line and code in line for line in job.output.splitlines())
    assert "it went wrong" in job.output


@every_lit
def test_substitutions_equal_lits_own(covfarm, make_suite, tmp_path, lit):
    patterns = [r"(?<!-)\bcc\b(?!\.)", "left|right", "(?i)shout", "gre?y", r"%wrap\((\w+)\)",
                "(?x) spa ced", r"a\.b", "(?i:in)side", "x{2}y", "<0>", "%never"]
    words = "cc -cc cc.1 right SHOUT gry %wrap(w) spaced a.b INside xxy 100%%"
    suite = make_suite({"one.t": f"# RUN: probe red\n# RUN: echo '{words}' >> lines\n"},
                       f"config.substitutions += {[(p, f'<{n}>') for n, p in enumerate(patterns)]}")
    covfarm.job("run", "--lit", suite, "--lit-program", lit, expect=0)
    lit_codes(lit, tmp_path, suite)
    ours, lits = (tmp_path / "build/lines").read_text().splitlines()
    assert ours == lits == "<9> -cc cc.1 <1> <2> <3> <4> <5> <6> <7> <8> 100%"


@every_lit
def test_unit_tests_are_cases_under_lits_names(covfarm, build, tmp_path, lit):
    suite = write_files(tmp_path / "suite", {"lit.cfg": (
        "import lit.formats\nconfig.name = 'unit'\n"
        "config.test_format = lit.formats.GoogleTest('bin', 'Tests')\n")})
    (suite / "bin").mkdir()
    (suite / "bin/UnitTests").symlink_to(build_gtest(build))
    job = run_suite(covfarm, "--lit", suite, "--lit-program", lit, expect=1)
    assert job.verdicts == as_verdicts(lit_codes(lit, tmp_path, suite))
    assert set(job.verdicts.values()) == {"passed", "failed", "skipped"}
    assert function_counts(job.profile, "reached") == [3]
    assert "two is not three" in job.output


@every_lit
def test_what_lits_own_shell_starts_is_counted_or_named(covfarm, build, make_suite, tmp_path, lit):
    static = build("int main(void) { __builtin_trap(); }", "-static")
    suite = make_suite({"fine.t": "# RUN: probe green\n",
                        "unset.t": "# RUN: env -u LLVM_PROFILE_FILE -u LD_PRELOAD probe red\n",
                        "static.t": f"# RUN: {static} || true\n"})
    job = covfarm.job("run", "--lit", suite, "--lit-program", lit, expect=0)
    assert calls(job) == (0, 1, 0)
    assert {(each["test"], each["kind"]) for each in job.problems()} == {
        ("demo :: unset.t", "lost-environment"), ("demo :: unset.t", "stray-profile"),
        ("demo :: static.t", "no-profile")}
    assert function_counts(tmp_path / "build/default.profraw", "red") == [1]


def test_lits_own_sharding_is_pointed_out(covfarm, make_suite):
    suite = make_suite({f"{number}.t": "# RUN: probe green\n" for number in range(4)})
    job = covfarm.job("run", "--lit", suite, env={"LIT_NUM_SHARDS": 2, "LIT_RUN_SHARD": 1},
                      expect=0)
    assert "leaves 2 of 4 tests" in job.problems("lit-warning")[0]["message"]


def test_a_parallelism_group_holds_across_workers(covfarm, make_suite):
    alone = "# RUN: mkdir held\n# RUN: probe green\n# RUN: sleep 0.1\n# RUN: rmdir held\n"
    suite = make_suite({"lit.local.cfg": "config.parallelism_group = lambda test: 'one'\n",
                        **{f"{number}.t": alone for number in range(6)}},
                       "lit_config.parallelism_groups['one'] = 1\n")
    job = covfarm.job("run", "--lit", suite, "--workers", "2", "-j", "2", expect=0)
    assert calls(job) == (0, 6, 0)


@pytest.mark.parametrize("limit", ["covfarm's", "the config's"])
def test_a_timeout_ends_the_tree_in_either_shell(covfarm, make_suite, tmp_path, limit):
    hang = ("# RUN: probe green\n# RUN: echo before the wait\n"
            f"# RUN: sh {tmp_path}/suite/hang || probe red\n")
    suite = make_suite({"internal.t": hang, "shell/external.t": hang,
                        "shell/lit.local.cfg": EXTERNAL, "z.t": "# RUN: probe blue\n",
                        "hang": f"trap '' TERM; setsid sleep 600 & echo $! $$ >> {tmp_path}/pids\n"
                                "sleep 600\n"},
                       "lit_config.maxIndividualTestTime = 2\n" * (limit != "covfarm's"))
    job = run_suite(covfarm, "--lit", suite, "-j", "2", "--timeout",
                    2 if limit == "covfarm's" else 100, expect=1)
    assert sorted(job.verdicts.values()) == ["failed", "failed", "passed"]
    assert job.output.count("timed out after 2 s") == 2 and "before the wait" in job.output
    assert living(tmp_path / "pids") == []
    assert calls(job) == (0, 2, 1)


def test_two_jobs_in_one_test_share_no_file_of_lits(covfarm, make_suite, tmp_path):
    meet = ("echo $1 > $2; touch $1.here\n"
            "until test -e a.here -a -e b.here; do sleep 0.01; done; grep -x $1 $2\n")
    suite = make_suite({"meet": meet, "one.t": "# RUN: sh %S/meet %colour %t\n# RUN: probe red\n"})
    torn = "0.25 one.t\n1.5e\nnan other.t\n\0\0"
    write_files(tmp_path / "build", {".lit_test_times.txt": torn})
    jobs = [covfarm.start("run", "--lit", suite, "--param", f"colour={name}", "-o", name)
            for name in "ab"]
    for job in jobs:
        covfarm.finish(job, expect=0)
    assert {path.name for path in (tmp_path / "build").iterdir()} == {
        ".lit_test_times.txt", "a.here", "b.here"}
    assert (tmp_path / "build/.lit_test_times.txt").read_text() == torn


def test_a_test_finds_nothing_that_an_earlier_one_left(covfarm, make_suite, tmp_path):
    kept = write_files(tmp_path / "kept", {"file": ""})
    look = 'test -z "$(ls -A $1 $TMPDIR | grep -v -e : -e script)" && test -w $1 -a ! -L $1 && '
    messes = ["touch $1/a $TMPDIR/b; mkdir -p $1/c/d", "chmod 0 $1 $TMPDIR",
              f"rm -r $1; ln -s {kept} $1", "true"]
    suite = make_suite({"lit.local.cfg": EXTERNAL,
                        **{f"{n}.sh": f"{look} {{ {mess}; }}" for n, mess in enumerate(messes)},
                        **{f"{n}.t": f"# RUN: probe red; sh %S/{n}.sh %T\n" for n in range(4)}})
    covfarm.job("run", "--lit", suite, "--lit-program", LITS[19], "-j", "1", expect=0)
    assert (kept / "file").exists()


def test_a_build_trees_lit_is_found_and_maps_source_paths(covfarm, make_suite, tmp_path):
    suite = make_suite({"a/one.t": "# RUN: probe %colour\n", "b/two.t": "# RUN: probe red\n"})
    write_files(tmp_path / "tree", {
        "test/lit.site.cfg": f"lit_config.params['colour'] = 'green'\n"
                             f"config.test_source_root = '{suite}'\n"
                             f"lit_config.load_config(config, '{suite}/lit.cfg')\n",
        "bin/llvm-lit": "import sys\nsys.path.insert(0, '/usr/lib/llvm-19/build/utils/lit')\n"
                        "from lit.main import main\n"
                        f"main({{'config_map': {{'{suite}/lit.cfg': "
                        f"'{tmp_path}/tree/test/lit.site.cfg'}}}})\n"})
    job = run_suite(covfarm, "--lit", "tree/test/a", suite / "a/one.t", expect=0)
    assert job.verdicts == {"demo :: a/one.t": "passed"}
    assert calls(job) == (0, 1, 0)


def test_without_recorded_times_large_tests_start_first(covfarm, make_suite, tmp_path):
    suite = make_suite({f"{name}.t": f"# RUN: probe red\n# RUN: echo {name} >> order\n" + "#" * size
                        for name, size in (("a", 10), ("b", 5000), ("c", 300))})
    covfarm.job("run", "--lit", suite, "-j", "1", expect=0)
    assert (tmp_path / "build/order").read_text().split() == ["b", "c", "a"]


@pytest.mark.parametrize("config, arguments, cause", [
    ("1 / 0\n", [], "ZeroDivisionError"),
    ("lit_config.fatal('set the target')\n", [], "set the target"),
    ("lit_config.error('no assembler')\n", [], "no assembler"),
    ("", ["suite/typo"], "suite/typo does not exist"),
    ("", ["."], "is in no lit suite"),
    ("config.suffixes = ['.none']\n", [], "no test"),
    ("", ["--lit-program", "/bin/true"], "is it lit?"),
    ("", ["--lit-program", "./absent"], "there is no program"),
])
def test_a_suite_that_cannot_load_names_the_cause(covfarm, make_suite, config, arguments, cause):
    suite = make_suite({"one.t": "# RUN: probe red\n"}, config)
    said = covfarm.job("run", "--lit", suite, *arguments, expect=2).stderr
    assert cause in said and said.count("cannot load the suite") <= 1
