"""--lit, judged by each lit's own report."""
import json
import re
import shutil
import subprocess

import pytest

from suite_support import build_gtest, build_probe, calls, living, run_suite, write_files
from support import TIMEOUT, function_counts

LITS = {14: "/usr/lib/llvm-14/build/utils/lit/lit.py",
        19: "/usr/lib/llvm-19/build/utils/lit/lit.py",
        22: "/usr/lib/llvm-22/bin/lit"}
NEXT_LIT = "23-like"
every_lit = pytest.mark.parametrize("lit", [*LITS, NEXT_LIT], indirect=True)

# Debian has no lit 23. This launcher gives a copy of lit 22 the changes of 23 that covfarm meets:
# each config has its own timeout, lit_config's cannot be set, and the shells return five items.
NEXT_LAUNCHER = """#!/usr/bin/python3
import lit.LitConfig, lit.TestingConfig, lit.TestRunner, lit.cl_arguments, lit.main

def set_once(lit_config, _):
    if hasattr(lit_config, "_maxIndividualTestTime"):
        raise AttributeError("the limit in lit_config cannot be changed")
    lit_config._maxIndividualTestTime = options.maxIndividualTestTime

def create(config, *arguments, create=lit.TestingConfig.TestingConfig.__init__, **named):
    create(config, *arguments, **named)
    config.maxIndividualTestTime = 0

def finish(config, lit_config, finish=lit.TestingConfig.TestingConfig.finish):
    finish(config, lit_config)
    if lit_config.maxIndividualTestTime is not None:
        config.maxIndividualTestTime = lit_config.maxIndividualTestTime

def lengthen(shell):
    return lambda *arguments, **named: (*shell(*arguments, **named), None)

options = lit.cl_arguments.parse_args()
lit.LitConfig.LitConfig.maxIndividualTestTime = property(
    lambda lit_config: lit_config._maxIndividualTestTime, set_once)
lit.TestingConfig.TestingConfig.__init__ = create
lit.TestingConfig.TestingConfig.finish = finish
lit.TestRunner.executeScript = lengthen(lit.TestRunner.executeScript)
lit.TestRunner.executeScriptInternal = lengthen(lit.TestRunner.executeScriptInternal)
lit.main.main()
"""
NEXT_EDITS = [("TestRunner.py", "litConfig.maxIndividual", "test.config.maxIndividual"),
              ("formats/googletest.py", "litConfig.maxIndividual", "test.config.maxIndividual"),
              ("TestRunner.py", "exitCode, timeoutInfo = res", "exitCode, timeoutInfo, _ = res"),
              ("main.py", "if opts.maxIndividualTestTime is not None:", "if False:")]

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

# Behaves as Swift's format does: it chooses the profile file, and calls a late pass a failure.
# Some versions of that format have a loop of their own, and others use lit's.
FORMAT_LIKE_SWIFTS = """import os, lit.formats, lit.Test
LATE = lit.Test.ResultCode("FLAKYFAIL", "Passed late", True)

class Format(lit.formats.ShTest):
    def __init__(self, loop, external):
        super().__init__(execute_external=external)
        self.loop = loop

    def execute(self, test, lit_config):
        file = os.path.join(test.suite.exec_root, "results", "format-%4m.profraw")
        crashes = "crasher" in test.path_in_suite[-1]
        test.config.environment["LLVM_PROFILE_FILE"] = os.devnull if crashes else file
        if self.loop == "lit's":
            test.allowed_retries = 5
        results = [super().execute(test, lit_config)]
        while self.loop == "own" and results[-1].code is lit.Test.FAIL and len(results) < 6:
            results.append(super().execute(test, lit_config))
        last = results[-1].code
        if last is lit.Test.FLAKYPASS or (last is lit.Test.PASS and len(results) > 1):
            return lit.Test.Result(LATE, results[0].output)
        return results[-1]
"""


@pytest.fixture(scope="session")
def next_lit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("next-lit")
    shutil.copytree("/usr/lib/llvm-22/utils/lit/lit", folder / "lit")
    for name, old, new in NEXT_EDITS:
        text = (folder / "lit" / name).read_text()
        assert old in text
        (folder / "lit" / name).write_text(text.replace(old, new))
    write_files(folder, {"launcher": NEXT_LAUNCHER})
    (folder / "launcher").chmod(0o755)
    return folder / "launcher"


@pytest.fixture
def lit(request):
    return LITS.get(request.param) or request.getfixturevalue("next_lit")


@pytest.fixture
def make_suite(build, tmp_path):
    def make(files, more_config=""):
        config = CONFIG.format(programs=str(build_probe(build).parent)) + more_config
        return write_files(tmp_path / "suite", {"lit.cfg": config, **files})
    return make


def with_format(arguments):
    """The lines of a config that use the class Format of the suite's own_format.py."""
    return ("import sys\nsys.path.insert(0, os.path.dirname(__file__))\nimport own_format\n"
            f"config.test_format = own_format.Format({arguments})\n")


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


@pytest.mark.parametrize("lit, loop, external", [
    (14, "own", True), (14, "lit's", True), (19, "own", False), (22, "lit's", False),
    (NEXT_LIT, "own", True), (NEXT_LIT, "lit's", False)], indirect=["lit"])
def test_a_format_like_swifts_counts_once_and_keeps_its_verdicts(covfarm, make_suite, tmp_path, lit,
                                                                 loop, external):
    suite = make_suite({
        "own_format.py": FORMAT_LIKE_SWIFTS,
        "pass.t": "# RUN: probe blue\n",
        "crasher.t": "# RUN: probe blue\n",
        "flaky.t": SECOND_TRY.format("flaky-tries"),
        "never.t": "# RUN: echo >> never-tries\n# RUN: probe green 1\n",
        "xfail.t": "# XFAIL: *\n# RUN: probe green 1\n",
        "own-file.t": "# RUN: env LLVM_PROFILE_FILE=%t probe red\n# RUN: test -s %t\n",
    }, with_format(f"{loop!r}, {external}"))
    job = run_suite(covfarm, "--lit", suite, "--lit-program", lit, "-j", "2", expect=1)
    assert calls(job) == (0, 3, 2)
    assert {each["test"] for each in job.problems()} <= {"demo :: own-file.t"}
    assert not (tmp_path / "build/results").exists()
    for name, tries in (("flaky-tries", 2), ("never-tries", 6)):
        assert len((tmp_path / "build" / name).read_text()) == tries
        (tmp_path / "build" / name).unlink()
    codes = lit_codes(lit, tmp_path, suite)
    assert job.verdicts == as_verdicts(codes)
    assert codes["demo :: flaky.t"] == "FLAKYFAIL" and "FLAKYFAIL" in job.output
    assert list((tmp_path / "build/results").iterdir())


def test_a_format_that_runs_more_after_a_failure_is_not_retrying(covfarm, make_suite):
    suite = make_suite({"one.t": "# RUN: sh -c 'probe $COLOUR 1'\n", "own_format.py": """
import subprocess, lit.formats
class Format(lit.formats.ShTest):
    def execute(self, test, lit_config):
        for test.config.environment["COLOUR"] in ("red", "green"):
            result = super().execute(test, lit_config)
        test.config.environment["LLVM_PROFILE_FILE"] = "/dev/null"
        subprocess.run(["probe", "blue"], env=test.config.environment)
        return result
"""}, with_format(""))
    assert calls(covfarm.job("run", "--lit", suite, expect=1)) == (1, 1, 1)


def test_each_of_covfarms_retries_gets_all_of_lits_tries(covfarm, make_suite, tmp_path):
    suite = make_suite({"one.t": "# ALLOW_RETRIES: 2\n# RUN: echo >> tries\n# RUN: probe red 1\n"})
    job = covfarm.job("run", "--lit", suite, "--retries", "1", env={"LIT_OPTS": "--debug"},
                      expect=1)
    assert calls(job) == (1, 0, 0) and len((tmp_path / "build/tries").read_text()) == 6


@pytest.mark.parametrize("lit, config, options", [
    (19, "", "--per-test-coverage"), (NEXT_LIT, "lit_config.per_test_coverage = True\n", "")],
    indirect=["lit"])
def test_per_test_coverage_takes_nothing_away(covfarm, make_suite, tmp_path, lit, config, options):
    suite = make_suite({"one.t": "# RUN: probe green | probe green\n# RUN: probe blue\n"}, config)
    job = covfarm.job("run", "--lit", suite, "--lit-program", lit, "--strict",
                      env={"LIT_OPTS": options}, expect=0)
    assert calls(job) == (0, 2, 1) and list((tmp_path / "build").iterdir()) == []


def test_a_generated_test_has_a_private_temporary_file(covfarm, make_suite, tmp_path):
    """As in libc++, such a test's path in the suite is one absolute path."""
    places = [tmp_path / "build/a.gen/one.t", tmp_path / "elsewhere/two.t"]
    for place in places:
        write_files(place.parent, {place.name: "# RUN: probe red > %t\n# RUN: echo %t > seen\n"})
    suite = make_suite({"own_format.py": f"""import lit.formats, lit.Test
class Format(lit.formats.ShTest):
    def getTestsInDirectory(self, suite, path, lit_config, config):
        places = [] if path else {list(map(str, places))}
        return [lit.Test.Test(suite, (place,), config) for place in places]
"""}, with_format(""))
    assert calls(covfarm.job("run", "--lit", suite, expect=0)) == (2, 0, 0)
    for place in places:
        assert {path.name for path in place.parent.iterdir()} == {place.name, "seen"}
    assert (tmp_path / "build/a.gen/seen").read_text().endswith("/build/a.gen/Output/one.t.tmp\n")


def test_a_flood_of_output_is_not_held_in_memory(covfarm, make_suite):
    suite = make_suite({"one.t": "# RUN: probe red\n# RUN: head -c 30000000 /dev/zero\n",
                        "own_format.py": """import lit.formats
class Format(lit.formats.ShTest):
    def execute(self, test, lit_config):
        result = super().execute(test, lit_config)
        assert "bytes left out" in result.output and len(result.output) < 7000000
        return result
"""}, with_format(""))
    covfarm.job("run", "--lit", suite, "--param", "output_limit=99000000", expect=0)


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


@pytest.mark.parametrize("lit, config, timeout", [
    (22, "config.maxIndividualTestTime = 1  # means nothing to this lit", 2),
    (22, "lit_config.maxIndividualTestTime = 2", 100),
    (NEXT_LIT, "config.maxIndividualTestTime = 2", 100)], indirect=["lit"])
def test_a_timeout_ends_the_tree_in_either_shell(covfarm, make_suite, tmp_path, lit, config,
                                                 timeout):
    hang = ("# RUN: probe green\n# RUN: echo before the wait\n"
            f"# RUN: sh {tmp_path}/suite/hang || probe red\n")
    suite = make_suite({"internal.t": hang, "shell/external.t": hang,
                        "shell/lit.local.cfg": EXTERNAL, "z.t": "# RUN: probe blue\n",
                        "hang": f"trap '' TERM; setsid sleep 600 & echo $! $$ >> {tmp_path}/pids\n"
                                "sleep 600\n"},
                       config)
    job = run_suite(covfarm, "--lit", suite, "--lit-program", lit, "-j", "2", "--timeout", timeout,
                    expect=1)
    assert sorted(job.verdicts.values()) == ["failed", "failed", "passed"]
    assert job.output.count("timed out after 2 s") == 2 and "before the wait" in job.output
    assert living(tmp_path / "pids") == []
    assert calls(job) == (0, 2, 1)


def test_each_config_of_a_new_lit_has_its_own_timeout(covfarm, make_suite, next_lit):
    suite = make_suite({"short/lit.local.cfg": "config.maxIndividualTestTime = 1\n",
                        "short/one.t": "# RUN: sleep 600\n",
                        "two.t": "# RUN: sleep 1.5\n# RUN: probe red\n"})
    job = run_suite(covfarm, "--lit", suite, "--lit-program", next_lit, "-j", "2", expect=1)
    assert job.verdicts == {"demo :: short/one.t": "failed", "demo :: two.t": "passed"}
    assert "timed out after 1 s" in job.output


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
