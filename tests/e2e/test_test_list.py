"""--test-list, and the recipes of docs/test-list.md, judged by pytest's and runtest's own runs."""
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from suite_support import (PROBE, build_probe, calls, documented, run_suite, submit_apart,
                           verdict_of, write_files)
from support import COVERAGE, COVFARM, TIMEOUT, assert_same_profile, reference_run


@pytest.fixture
def probe(build, tmp_path):
    return shutil.copy(build_probe(build), tmp_path)


def write_list(folder, tests):
    (folder / "tests.jsonl").write_text("".join(
        json.dumps({"name": name, **test}) + "\n" for name, test in tests.items()))


def check(covfarm, tests, *arguments, **options):
    """Each test's name starts with the verdict that it must get."""
    write_list(covfarm.folder, tests)
    job = run_suite(covfarm, "--test-list", "tests.jsonl", *arguments, **options)
    assert job.verdicts == {name: name.split()[0] for name in tests}, job.output
    return job


def test_verdicts_by_exit_code(covfarm, probe):
    job = check(covfarm, {
        "passed list": {"command": ["./probe", "red"], "timeout": None},
        "passed shell": {"command": "./probe red && ./probe green"},
        "failed 77": {"command": ["./probe", "77"]},
        "skipped 77": {"command": ["./probe", "blue", "77"], "skip_code": 77},
        "passed as expected": {"command": "exit 1", "should_fail": True},
        "passed by a crash": {"command": "kill -9 $$", "should_fail": True},
        "failed by passing": {"command": "true", "should_fail": True},
        "failed late": {"command": "sleep 60", "timeout": 0.05, "should_fail": True},
        "failed to start": {"command": ["./absent"], "should_fail": True},
    }, expect=1)
    assert calls(job) == (2, 1, 1)
    assert "exit status 77" in job.output and "timed out after 0.05 s" in job.output


def test_verdicts_by_tap(covfarm, probe):
    def tap(text, then="", **keys):
        return {"command": ["sh", "-c", f'printf "%s" "$0"; {then}', text], "tap": True, **keys}

    job = check(covfarm, {
        "passed plain": tap("TAP version 13\n1..2\nok 1 - a\nnoise\nokay\nok 2 # SKIP", "./probe"),
        "passed late plan": tap("ok\r\nnot ok # todo later\r\n1..2\r\n"),
        "passed subtests": tap("    not ok 1\n    1..1\nok 1 - a \\# TODO\n1..1\n"),
        "passed stderr": tap("1..1\nok\n", "echo not ok >&2"),
        "passed long": tap("1..300000\n", "yes ok - a name of some length | head -300000"),
        "passed as expected": tap("1..1\nnot ok\n", "exit 1", should_fail=True),
        "skipped plan": tap("1..0 # SKIP no network\n"),
        "skipped all": tap("1..1\nok 1 # skipped\n"),
        "skipped code": tap("", "exit 77", skip_code=77),
        "failed result": tap("1..2\nok\nnot ok 2 - the second\n"),
        "failed in the middle": tap("1..600001\n", "many() { yes ok - a name | head -300000; }; "
                                                   "many; echo not ok; many"),
        "failed todo": tap("1..1\nok # TODO\n"),
        "failed skip": tap("1..1\nnot ok # SKIP\n"),
        "failed silent": tap(""),
        "failed few": tap("1..2\nok\n", should_fail=True),
        "failed many": tap("1..1\nok\nok\n"),
        "failed order": tap("1..2\nok 2\nok 1\n"),
        "failed two plans": tap("1..1\nok\n1..1\n"),
        "failed plan in the middle": tap("ok\n1..2\nok\n"),
        "failed bail": tap("1..1\nok\nBail out! no disk\n"),
        "failed exit": tap("1..1\nok\n", "exit 3"),
    }, expect=1)
    assert "not ok 2 - the second" in job.output and "fewer results than planned" in job.output


def test_folders_and_variables(covfarm, probe, tmp_path):
    write_files(tmp_path, {"sub é/data": "", "sub é/bin/tool": "exit 0\n"})
    (tmp_path / "sub é/bin/tool").chmod(0o755)
    fresh = f'test -z "$(ls -A)" && touch litter && ! mkdir {tmp_path}/tried'
    check(covfarm, {
        "passed folder": {"command": "test -f data && ../probe", "directory": "sub é"},
        "failed folder": {"command": "true", "directory": "absent"},
        "passed variables": {"command": 'test "$A,${B-unset},$C" = "x=y,unset,3"',
                             "env": {"A": "x=y", "B": None}},
        "passed path": {"command": ["tool"], "directory": "sub é", "env": {"PATH": "bin"}},
        "passed private program": {"command": ["./probe"], "private_directory": True},
        "passed private again": {"command": fresh, "private_directory": True},
    }, "--retries", 1, env={"A": 1, "B": 2, "C": 3}, expect=1)
    assert not list(tmp_path.rglob("litter"))


def test_locks_and_serial_tests_exclude_others(covfarm, probe):
    hold = "mkdir {0} && ./probe && sleep 0.05 && {1} && rmdir {0}".format
    tests = {f"passed lock {n}": {"command": hold("busy-a", "true"), "lock": lock}
             for n, lock in enumerate(["a", ["b", "a"], ["a", "b", "a"], "a"])}
    tests |= {f"passed serial {n}": {"command": hold("busy-s", "test $(ls -d busy* | wc -l) = 1"),
                                     "serial": True} for n in range(2)}
    # These two can only end together.
    meet = "touch {}; until test -e {}; do sleep 0.01; done".format
    check(covfarm, tests, "--workers", 2, "-j", 3, expect=0)
    check(covfarm, {"passed x": {"command": meet("x", "y") + "; ./probe", "lock": "x"},
                    "passed y": {"command": meet("y", "x"), "lock": "y"}}, "-j", 2, expect=0)


def test_a_program_that_a_test_builds_counts(covfarm, tmp_path):
    (tmp_path / "probe.c").write_text(PROBE)
    command = f"clang-19 {' '.join(COVERAGE)} '{tmp_path}/probe.c' && ./a.out red red"
    job = check(covfarm, {"passed": {"command": command, "private_directory": True}}, "--strict",
                expect=0)
    assert calls(job) == (2, 0, 0)


def test_a_list_may_come_from_windows_or_a_pipe(covfarm, probe, tmp_path):
    text = '\ufeff# A comment\r\n\r\n {"name": "é", "command": "./probe red"}\r\n'
    (tmp_path / "a list").write_text(text)
    job = run_suite(covfarm, "--test-list", "-", "--test-list", "a list", input=text, expect=0)
    assert job.verdicts == {"é": "passed", "é #2": "passed"} and calls(job) == (2, 0, 0)


def test_a_wrong_line_is_named(covfarm, tmp_path):
    start = '{"name": "a", "command": "true", '
    for line, cause in {
        "./probe": "one JSON object", "[]": "one JSON object", '{"name": "a"}': '"command"',
        '{"name": "a", "command": ["a", 1]}': '"command" must be', start + '"name": "b"}': "dupl",
        start + '"cwd": "b"}': 'no key "cwd"; the keys are name, command, directory',
        start + '"timeout": -1}': '"timeout" must', start + '"skip_code": 256}': "1 to 255",
        start + '"env": {"A": 1}}': '"env" must', start + '"lock": [""]}': '"lock" must',
        start + '"tap": "yes"}': "true or false",
        start + '"directory": "a", "private_directory": true}': "not both",
    }.items():
        (tmp_path / "list").write_text(f"\n{line}\n")
        said = covfarm("run", "--test-list", "list", expect=2).stderr
        assert "list, line 2: " in said and cause in said
    assert "has no tests" in covfarm("run", "--test-list", "-", input="", expect=2).stderr


def test_submit_ships_the_folders_and_programs_of_the_tests(farm, build, tmp_path):
    laptop = write_files(tmp_path / "laptop", {"data/input": "", "tools/other": ""})
    shutil.copy(build_probe(build), laptop / "tools")
    write_list(laptop, {"reads": {"command": ["cat", "input"], "directory": "data"},
                        "runs": {"command": "../tools/probe blue", "directory": "data"}})
    job = submit_apart(farm, laptop, "--test-list", "tests.jsonl", cwd=laptop, expect=0)
    assert f"shipping {laptop}/data, {laptop}/tools," in job.stderr and calls(job) == (0, 0, 1)


def follow_recipe(covfarm, commands):
    """Returns the verdicts."""
    env = {**covfarm.env, "PATH": f"{COVFARM.parent}:/usr/bin:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", f"{commands.strip()} --junit junit.xml"], env=env,
                          cwd=covfarm.folder, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1, done.stdout + done.stderr
    return verdicts_in(covfarm.folder / "junit.xml")


def verdicts_in(junit):
    return {case.get("name"): verdict_of(case)
            for case in ElementTree.parse(junit).iter("testcase")}


def test_the_pytest_recipe(covfarm, probe, tmp_path):
    plugin, commands = documented("test-list.md", "pytest")
    write_files(tmp_path, {"covfarm_plugin.py": plugin, "tests/test_it.py": """
import pytest, subprocess
@pytest.mark.parametrize("words", ["red green", "blue 1"])
def test_probe(words): subprocess.run(["./probe", *words.split()], check=True)
def test_skips(): pytest.skip()
"""})
    verdicts = follow_recipe(covfarm, commands)
    raw = reference_run(["/usr/bin/python3 -m pytest --junit-xml own.xml"], tmp_path)
    assert verdicts == {f"tests/test_it.py::{name}": verdict
                        for name, verdict in verdicts_in(tmp_path / "own.xml").items()}
    assert sorted(verdicts.values()) == ["failed", "passed", "skipped"]
    assert_same_profile(tmp_path / "pytest.profdata", raw)


def test_the_dejagnu_recipe(covfarm, build, tmp_path):
    script, commands = documented("test-list.md", "DejaGnu")
    shutil.copy(build_probe(build), tmp_path / "calc")
    tests = {"a/passed": "exec $CALC red; pass one; setup_xfail *-*-*; fail two; untested three",
             "a/failed": "exec $CALC green; pass one; fail two",
             "a/skipped": "unsupported one",
             "b/failed": "exec $CALC blue; no_such_command"}
    write_files(tmp_path, {"runtest-tap": script, "testsuite/config/default.exp": "", **{
        f"testsuite/calc.{name}.exp": text for name, text in tests.items()}})
    assert follow_recipe(covfarm, commands) == {
        f"testsuite/calc.{name}.exp": name[2:] for name in tests}
    assert not list(tmp_path.glob("*.sum"))
    raw = reference_run(["runtest --tool calc --srcdir testsuite CALC=./calc"], tmp_path)
    assert "FAIL: two" in (tmp_path / "calc.sum").read_text()
    assert_same_profile(tmp_path / "dejagnu.profdata", raw)
