"""What the tests of the kinds of suite share."""
import os
import re
from xml.etree import ElementTree

from support import ROOT, function_counts

# `probe red green 3` calls red() and green(), and exits with 3.
PROBE = r"""
#include <stdlib.h>
#include <string.h>
void red(void) {}
void green(void) {}
void blue(void) {}
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "red")) red();
        else if (!strcmp(argv[i], "green")) green();
        else if (!strcmp(argv[i], "blue")) blue();
        else return atoi(argv[i]);
    }
    return 0;
}
"""

GTEST = r"""
#include <gtest/gtest.h>
#include <cstdlib>
#include <cstring>
extern "C" void reached() {}
TEST(Plain, Passes) { reached(); }
TEST(Plain, PassesToo) { reached(); }
TEST(Plain, Fails) { reached(); FAIL() << "two is not three"; }
TEST(Plain, Skips) { GTEST_SKIP(); }
TEST(Plain, DISABLED_Off) { reached(); }
TEST(DISABLED_Group, Off) { reached(); }
TEST(PlainDeathTest, Dies) { EXPECT_DEATH(std::abort(), ""); }
TEST(Odd, Exits) { if (std::getenv("LEAVE")) std::exit(0); }
struct Valued : testing::TestWithParam<const char *> {};
TEST_P(Valued, IsShort) { EXPECT_LT(std::strlen(GetParam()), 3u); }
INSTANTIATE_TEST_SUITE_P(Some, Valued, testing::Values("a", "long # and\nodd."));
template <class T> struct Typed : testing::Test {};
using Types = testing::Types<char, long>;
TYPED_TEST_SUITE(Typed, Types);
TYPED_TEST(Typed, IsSmall) { EXPECT_EQ(sizeof(TypeParam), 1u); }
"""


def build_probe(build):
    return build(PROBE, name="probe")


def build_gtest(build):
    return build(GTEST, "-lgtest", "-lgtest_main", name="UnitTests", language="cpp")


def calls(job):
    """How often the probe's red, green and blue were counted."""
    return tuple(function_counts(job.profile, name)[0] for name in ("red", "green", "blue"))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def verdict_of(case):
    """Of a JUnit testcase element."""
    if case.find("skipped") is not None:
        return "skipped"
    return "passed" if case.find("failure") is case.find("error") else "failed"


def run_suite(covfarm, *arguments, **options):
    """`covfarm run`. The job also has `verdicts`: "passed", "failed" or "skipped" by test."""
    junit = covfarm.folder / f"junit{covfarm.jobs}.xml"
    job = covfarm.job("run", *arguments, "--junit", junit, **options)
    cases = list(ElementTree.parse(junit).iter("testcase"))
    job.verdicts = {case.get("name"): verdict_of(case) for case in cases}
    assert len(job.verdicts) == len(cases) == job.summary["tests"]["total"]
    return job


def living(pid_file):
    """Those of the process ids in a file that still run."""
    ids = pid_file.read_text().split()
    assert ids
    return [pid for pid in ids if os.path.exists(f"/proc/{pid}/cwd")]


def documented(page, heading):
    """The fenced blocks of one section of a page under docs/."""
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^```\w*\n(.*?)^```", section, re.M | re.S)


def submit_apart(farm, laptop, *arguments, **options):
    """`covfarm submit`, on a worker that finds the folder `laptop` empty."""
    farm.start_coordinator("--patience", 0)
    farm.start_worker("--cache", farm.folder / "cache", slots=2, prefix=[
        "bwrap", "--unshare-user", "--dev-bind", "/", "/", "--tmpfs", laptop])
    return farm.job("submit", *arguments, **options)
