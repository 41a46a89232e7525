"""A test that fails and then passes is named, and a failure says whether it is new."""
import signal
import xml.etree.ElementTree as ElementTree

import pytest

from farm_support import held, marks_in
from http_support import Site
from suite_support import write_files
from support import wait_until
from test_lit import LITS

LIT_CONFIG = """import lit.formats
config.name = "demo"
config.suffixes = [".t"]
config.test_format = lit.formats.ShTest()
"""


def second_try(marker, name):
    return (f"if test -e {name}; then {marker} 1; "
            f"else touch {name}; echo '<{name}>' went wrong; {marker} 0 fail; fi")


def flaky_failures(path):
    return {case.get("name"): failure for case in ElementTree.parse(path).iter("testcase")
            for failure in case.findall("flakyFailure")}


def test_a_retried_test_is_named_with_its_failure(covfarm, marker, tmp_path):
    flaky = second_try(marker, "once")
    job = covfarm.run([flaky, f"{marker} 2", "false"], "--retries", 2, "--junit", "out.xml",
                      expect=1)
    assert marks_in(job.profile) == {1: 1, 2: 1}
    assert (job.summary["flaky_tests"], job.summary["failed_tests"]) == ([flaky], ["false"])
    assert job.summary["flaky_failures"][flaky]["attempts"] == 2
    assert (f"Flaky:    {flaky} (failed, then passed at attempt 2)\n"
            "          | <once> went wrong\n") in job.stdout
    assert "2 passed, 1 failed, 0 skipped; 1 of the passes is flaky" in job.stdout
    [(name, failure)] = flaky_failures(tmp_path / "out.xml").items()
    assert name == flaky and failure.findtext("stackTrace").startswith("<once> went wrong\n")


@pytest.mark.parametrize("lit", [14, 22])
def test_lits_own_retries(covfarm, marker, tmp_path, lit):
    write_files(tmp_path / "suite", {
        "lit.cfg": LIT_CONFIG,
        "try.sh": second_try(marker, "once"),
        "flaky.t": "# ALLOW_RETRIES: 2\n# RUN: sh %S/try.sh\n",
        "steady.t": "# ALLOW_RETRIES: 2\n# RUN: true\n",
        "expected.t": "# ALLOW_RETRIES: 2\n# XFAIL: *\n# RUN: false\n"})
    job = covfarm.job("run", "--lit", "suite", "--lit-program", LITS[lit], "--junit", "out.xml",
                      expect=0)
    assert job.summary["flaky_tests"] == ["demo :: flaky.t"] and marks_in(job.profile) == {1: 1}
    assert job.summary["flaky_failures"]["demo :: flaky.t"]["attempts"] == 2
    failure = flaky_failures(tmp_path / "out.xml")["demo :: flaky.t"]
    assert "<once> went wrong" in failure.findtext("stackTrace")


def test_a_format_that_retries_unseen(covfarm, marker, tmp_path):
    write_files(tmp_path / "suite", {"a.t": "", "lit.cfg": LIT_CONFIG + f"""
class Format(lit.formats.ShTest):
    def execute(self, test, lit_config):
        import lit.Test, subprocess
        subprocess.call(["{marker}", "0"])
        return lit.Test.Result(lit.Test.FLAKYPASS, "the first try broke")
config.test_format = Format()
"""})
    job = covfarm.job("run", "--lit", "suite", "--lit-program", LITS[22], expect=0)
    failure = job.summary["flaky_failures"]["demo :: a.t"]
    assert (failure["attempts"], failure["output_end"]) == (2, "the first try broke")


def test_a_second_opinion_survives_a_restart(farm, marker, tmp_path):
    Site(farm)
    for name in "ab":
        farm.start_worker("--name", name, env={"WHERE": name})
    farm.await_workers(2)
    test = (f"if test -e first; then {held(tmp_path, 0)}; {marker} 1; "
            f"else printf $WHERE > first; echo broke on $WHERE; {marker} 0 fail; fi")
    number = farm.detach([test])
    farm.await_start(0)
    farm.coordinator.stop(signal.SIGKILL)
    site = Site(farm)
    farm.release()
    job = farm.job("wait", number, expect=0)
    first = (tmp_path / "first").read_text()
    assert job.summary["flaky_tests"] == [test] and marks_in(job.profile) == {1: 1}
    assert f"(failed on {first}, then passed at attempt 2)" in job.stdout
    page = site.api(f"jobs/{number}/failures")
    [flaky] = page["flaky"]
    assert page["failures"] == [] and site.api(f"jobs/{number}")["flaky"] == 1
    assert (flaky["worker"], flaky["attempts"], flaky["code"]) == (first, 2, "FAIL")
    assert {flaky["passed_on"], first} == {"a", "b"}
    output = site.api(f"jobs/{number}/failures/{flaky['id']}")["output"]
    assert output.startswith(f"broke on {first}\n")


def test_a_failure_that_stood_and_was_taken_back_is_flaky(farm, marker, tmp_path):
    (tmp_path / "spool").mkdir()
    farm.start_coordinator()
    farm.start_worker("--name", "sick", "--spool", "spool", slots=2, env={"SICK": "1"})
    test = f'{marker} 0; test -z "$SICK" || {{ echo no tool; exit 1; }}'
    number = farm.detach([test, f"{held(tmp_path, 1)}; {marker} 1"])
    farm.await_failed(number, 1)
    (tmp_path / "spool").rename(tmp_path / "gone")
    farm.release()
    wait_until(lambda: farm.coordinator.events("failures-taken-back"))
    farm.start_worker("--name", "well")
    failure = farm.job("wait", number, expect=0).summary["flaky_failures"][test]
    assert failure["worker"] == "sick" and failure["output_end"].startswith("no tool\n")


def test_a_failure_says_how_it_ended_in_the_labels_last_job(farm, marker, tmp_path):
    site = Site(farm)
    farm.start_worker("--name", "w")
    old, new, added = "false", "test ! -e broken", "exit 3"

    def run(label, *commands):
        return farm.job("wait", farm.detach([f"{marker} 0", *commands], "--label", label), expect=1)

    first = run("night", old, new).summary
    assert first["previous_job"] is None and first["previous_verdicts"] == {}
    (tmp_path / "broken").touch()
    run("other", old, new, added)
    part = farm.detach([f"{marker} 0", old, new], "--label", "night", "--filter", "marker")
    farm.job("wait", part, expect=0)
    job = run("night", old, new, added)
    verdicts = {old: "failed", new: "passed", added: "not_run"}
    assert job.summary["previous_job"] == first["job"]
    assert job.summary["previous_verdicts"] == verdicts
    assert f"Failed:   {old} (on w); in job {first['job']} it failed too\n" in job.stdout
    assert f"Failed:   {new} (on w); in job {first['job']} it passed\n" in job.stdout
    failures = site.api(f"jobs/{job.summary['job']}/failures")["failures"]
    assert {each["test"]: each["previous"] for each in failures} == \
        {test: {"job": first["job"], "verdict": verdict} for test, verdict in verdicts.items()}


def test_merged_shards_name_their_flaky_tests(covfarm, marker):
    commands = [second_try(marker, "a"), second_try(marker, "b")]
    profiles = [covfarm.run(commands, "--retries", 1, "--shard", f"{n}/2", expect=0).profile
                for n in (1, 2)]
    merged = covfarm("merge", *profiles, "-o", "all.profdata", expect=0)
    for command in commands:
        assert f"test '{command}' failed and then passed [flaky-test]" in merged.stderr


def test_the_output_of_flaky_tests_is_limited(covfarm, marker, tmp_path):
    (tmp_path / "noise").write_text("x" * 70000)
    commands = [f"test -e t{n} || {{ : > t{n}; cat noise; exit 1; }}" for n in range(530)]
    job = covfarm.run([f"{marker} 0", *commands], "--retries", 1, "--junit", "out.xml", expect=0)
    assert len(job.summary["flaky_tests"]) == 530 and len(job.problems("output-dropped")) == 1
    assert sum("output_end" in each for each in job.summary["flaky_failures"].values()) == 20
    assert "Flaky:    and 510 more" in job.stdout
    sizes = [len(each.findtext("stackTrace"))
             for each in flaky_failures(tmp_path / "out.xml").values()]
    assert len(sizes) == 530 and 31 << 20 < sum(sizes) < (32 << 20) + 20 * 600
