"""--meson, judged by `meson test`."""
import json
import shutil

import pytest

from suite_support import PROBE, calls, run_suite, submit_apart, write_files
from support import COVERAGE, assert_same_profile, reference_run, tool

PROJECT = r"""
project('sample', 'c')
probe = executable('probe', 'probe.c', build_by_default: false)
sh = find_program('sh')
add_test_setup('usual', is_default: true, env: {'SETUP': 'usual'}, exclude_suites: 'slow')
test('passes', probe, args: ['red', 'green'], suite: 'unit')
test('fails', probe, args: ['red', '1'])
test('skips', probe, args: ['blue', '77'], should_fail: true)
test('fails as expected', probe, args: '1', should_fail: true)
test('passes against expectation', probe, should_fail: true)
test('hard error', probe, args: '99', should_fail: true)
test('crashes as expected', sh, args: ['-c', 'kill -9 $$'], should_fail: true)
test('sleeps', sh, args: ['-c', 'sleep 60'], suite: 'slow', timeout: 10)
env = environment()
env.append('INHERITED', 'more')
test('surroundings', files('surroundings.sh'), env: env, workdir: meson.current_source_dir())
test('build folder', sh, args: ['-c', 'test -f build.ninja'])
foreach name : ['alone', 'alone too']
  test(name, sh, args: ['-c', 'mkdir busy && sleep 0.05 && rmdir busy'], is_parallel: false)
endforeach
foreach name, script : {
    'ok': 'echo 1..2; echo ok; echo not ok "# TODO"; echo not ok >&2', 'no plan': 'echo ok',
    'not ok': 'echo 1..1; echo not ok', 'todo': 'echo 1..1; echo ok "# TODO"',
    'silent': 'true', 'skips': 'echo 1..1; echo ok "# SKIP"', 'few': 'echo 1..2; echo ok',
    'exit': 'echo 1..1; echo ok; exit 1', 'bails': 'echo ok; echo Bail out!'}
  test('tap ' + name, sh, args: ['-c', script], protocol: 'tap')
  test('tap should fail ' + name, sh, args: ['-c', script], protocol: 'tap', should_fail: true)
endforeach
foreach result, code : {'ok': 0, 'ignored': 0, 'FAILED': 101}
  test('rust ' + result, sh, args: ['-c', f'echo test a ... @result@; exit @code@'],
       protocol: 'rust')
endforeach
"""
SURROUNDINGS = """#!/bin/sh
test -f probe.c && test "$SETUP $INHERITED" = "usual some:more" && test "$MALLOC_PERTURB_" -gt 0
"""
VERDICTS = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
INHERITED = {"INHERITED": "some"}


@pytest.fixture
def built(tmp_path, covfarm):
    """A build folder in which nothing is built yet."""
    source = write_files(tmp_path / "laptop/my sourcé", {
        "meson.build": PROJECT, "probe.c": PROBE, "surroundings.sh": SURROUNDINGS})
    (source / "surroundings.sh").chmod(0o755)
    flags = " ".join(COVERAGE)
    tool("meson", "setup", source, tmp_path / "laptop/out", env={
        **covfarm.env, "CC": "clang-19", "CFLAGS": flags, "LDFLAGS": flags,
        "LLVM_PROFILE_FILE": "/dev/null"})
    return tmp_path / "laptop/out"


def test_verdicts_and_profile_equal_those_of_meson_test(covfarm, built):
    job = run_suite(covfarm, "--meson", built, "-j", 4, "--strict", env=INHERITED, expect=1)
    raw = reference_run(["meson test"], built, INHERITED)
    log, = built.glob("meson-logs/testlog*.json")
    results = [json.loads(line) for line in log.read_text().splitlines()]
    assert job.verdicts == {each["name"]: VERDICTS.get(each["result"], "failed")
                            for each in results}
    assert len(results) == 32 and sum(each["result"] == "OK" for each in results) == 8
    assert_same_profile(job.profile, raw)

    job = covfarm.job("run", "--meson", built, "--meson-arg=--suite=slow",
                      "--meson-arg=--timeout-multiplier=0.003", expect=None)
    assert job.summary["tests"]["total"] == 1 and "timed out after 0.03 s" in job.output


def test_submit_builds_and_ships_the_sources(farm, built):
    meson = shutil.copy(shutil.which("meson"), built.parent)
    job = submit_apart(farm, built.parent, "--meson", built, "--meson-program", meson,
                       "--filter", "surroundings|passes$", env=INHERITED, expect=0)
    assert f"shipping {built}, {built.parent}/my sourcé, less" in job.stderr
    assert job.summary["tests"]["passed"] == 2 and calls(job) == (1, 1, 0)


def test_a_project_that_cannot_be_built_runs_no_test(covfarm, built):
    source = built.parent / "my sourcé"
    assert "not a Meson build folder" in covfarm("run", "--meson", source, expect=2).stderr
    assert "cannot run absent" in covfarm("run", "--meson", built, "--meson-program", "absent",
                                          expect=2).stderr
    shutil.copy(source / "meson.build", source / "probe.c")
    failed = covfarm("run", "--meson", built, expect=2)
    assert "probe.c:2" in failed.stderr and "no test was run" in failed.stderr
    assert failed.stdout == ""
