"""--gtest, judged by each program's own run."""
import json
import shutil
import subprocess

from suite_support import build_gtest, build_probe, run_suite
from support import TIMEOUT, function_counts


def own_run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True,
                          timeout=TIMEOUT).stdout


def test_gtest_verdicts_equal_the_programs_own(covfarm, build, tmp_path):
    program = build_gtest(build)
    job = run_suite(covfarm, "--gtest", program, expect=1,
                    env={"GTEST_TOTAL_SHARDS": 9, "GTEST_SHARD_INDEX": 8})
    own_run(tmp_path, program, "--gtest_output=json:own.json")
    assert job.verdicts == {
        f"{group['name']}.{case['name']}":
            "failed" if "failures" in case else
            "passed" if case["result"] == "COMPLETED" else "skipped"
        for group in json.loads((tmp_path / "own.json").read_text())["testsuites"]
        for case in group["testsuite"]}
    assert set(job.verdicts.values()) == {"passed", "failed", "skipped"}
    assert function_counts(job.profile, "reached") == [3]
    assert "two is not three" in job.output


def test_a_case_that_exits_early_has_not_passed(covfarm, build):
    job = covfarm.job("run", "--gtest", build_gtest(build), "--filter", "Exits", env={"LEAVE": 1},
                      expect=1)
    assert "without reporting on this test" in job.output


def test_several_programs_prefix_their_cases_and_an_empty_one_is_named(covfarm, build, tmp_path):
    shutil.copy(build_gtest(build), tmp_path / "Other é")
    job = run_suite(covfarm, "--gtest", build_gtest(build), "Other é", build_probe(build),
                    "--filter", "Passes$", expect=0)
    assert set(job.verdicts) == {"UnitTests :: Plain.Passes", "Other é :: Plain.Passes"}
    assert ["probe" in each["message"] for each in job.problems("no-tests")] == [True]


def test_a_program_that_cannot_list_is_refused(covfarm, tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\necho cannot load libfoo >&2; exit 127\n")
    assert "Permission denied" in covfarm.job("run", "--gtest", "broken", expect=2).stderr
    (tmp_path / "broken").chmod(0o755)
    assert "cannot load libfoo" in covfarm.job("run", "--gtest", "broken", expect=2).stderr
