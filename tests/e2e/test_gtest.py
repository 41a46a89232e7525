"""--gtest, judged by each program's own run."""
import json
import shutil
import subprocess

import pytest

from suite_support import build_gtest, build_probe, run_suite, write_files
from support import TIMEOUT, function_counts

# It logs around the listing, and its names are those that a filter cannot spell or tell apart.
ODD = r"""
#include <gtest/gtest.h>
extern "C" void reached() {}
template <int N> struct Number { static const int value = N; };
struct Names {
    template <class T> static std::string GetName(int i) {
        const char *names[] = {"a b", "a-b", "a:b", "a*b", "a?b", "std::é", "a_b"};
        return names[i];
    }
};
template <class T> struct Typed : testing::Test {};
using Types = testing::Types<Number<0>, Number<1>, Number<2>, Number<3>, Number<4>, Number<5>,
                             Number<6>>;
TYPED_TEST_SUITE(Typed, Types, Names);
TYPED_TEST(Typed, IsNotTwo) { reached(); EXPECT_TRUE(TypeParam::value != 2); }
TYPED_TEST(Typed, DISABLED_Off) { reached(); }
int main(int argc, char **argv) {
    printf("Loading.\n  cache is off\nstarting... ");
    testing::InitGoogleTest(&argc, argv);
    int status = RUN_ALL_TESTS();
    puts("  done");
    return status;
}
"""
ODD_NAMES = ["a b", "a-b", "a:b", "a*b", "a?b", "std::é", "a_b"]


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


@pytest.mark.parametrize("lit_options", [None, "", "--no-gtest-sharding"])
def test_each_case_runs_once_whatever_its_name_and_the_log(covfarm, build, tmp_path, lit_options):
    program = build(ODD, "-lgtest", name="OddTests", language="cpp")
    env = {"GTEST_TOTAL_SHARDS": 3, "GTEST_SHARD_INDEX": 1}
    verdicts = {name: "failed" if name == "a:b" else "passed" for name in ODD_NAMES}
    if lit_options is None:
        job = run_suite(covfarm, "--gtest", program, env=env, expect=1)
        assert job.verdicts == {**{f"Typed/{name}.IsNotTwo": verdicts[name] for name in ODD_NAMES},
                                **{f"Typed/{name}.DISABLED_Off": "skipped" for name in ODD_NAMES}}
    else:
        suite = write_files(tmp_path / "suite", {"lit.cfg": (
            "import lit.formats\nconfig.name = 'unit'\n"
            "config.test_format = lit.formats.GoogleTest('bin', 'Tests')\n")})
        (suite / "bin").symlink_to(program.parent)
        job = run_suite(covfarm, "--lit", suite, env={**env, "LIT_OPTS": lit_options}, expect=1)
        assert job.verdicts == {f"unit :: bin/OddTests/Typed/{name}/IsNotTwo": verdicts[name]
                                for name in ODD_NAMES}
    assert function_counts(job.profile, "reached") == [len(ODD_NAMES)]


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
    (tmp_path / "broken").write_text('#!/bin/sh\necho { > "${2#*json:}"\n')
    assert "not googletest's JSON" in covfarm.job("run", "--gtest", "broken", expect=2).stderr
