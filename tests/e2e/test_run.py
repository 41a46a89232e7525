"""`covfarm run`: its result, what a person sees, and its files."""
import json
import os
import pty
import re
import tempfile
import xml.etree.ElementTree as ElementTree

import pytest

from farm_support import marks_in, once_each
from support import assert_same_profile, profile_records, reference_run, tool

BRANCHY = """
#include <stdlib.h>
static int collatz(long n) { int steps = 0; for (; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
                             return steps; }
void never(void) {}
int main(int argc, char **argv) { return collatz(atol(argv[1])) > 1000; }
"""
MANY_NAMES = "".join(f"void f{i}{'x' * 90_000}(void) {{}}\n" for i in range(100)) + "int main() {}"
PLAIN_NAMES = ("-mllvm", "-enable-name-compression=false")


def test_equals_llvms_merge_with_the_same_bytes_on_any_number_of_workers(covfarm, build, tmp_path):
    commands = [f"{build(BRANCHY)} {number}" for number in range(1, 60)]
    one = covfarm.run(commands, "--workers", 1, "-j", 1, expect=0)
    eight = covfarm.run(commands[::-1], "--workers", 8, "--audit", expect=0)
    assert_same_profile(one.profile, reference_run(commands, tmp_path))
    assert one.profile.read_bytes() == eight.profile.read_bytes()
    assert eight.summary["audited"] and not one.summary["audited"]
    assert eight.summary["bytes"]["modules"] == one.summary["bytes"]["modules"] > 0


def test_a_large_module_is_handed_over_and_not_sent(covfarm, build, tmp_path):
    commands = [build(MANY_NAMES, *PLAIN_NAMES)] * 3
    job = covfarm.run(commands, "--workers", 2, expect=0)
    assert job.summary["bytes"]["modules"] == 0
    assert_same_profile(job.profile, reference_run(commands, tmp_path))


def test_the_summary_and_the_closing_command(covfarm, build, tmp_path):
    folder = tmp_path / "it's été"
    folder.mkdir()
    program = folder / "a program"
    program.write_bytes(build(BRANCHY).read_bytes())
    program.chmod(0o755)
    commands = [f'"{program}" 6', f'"{program}" 7; echo the cause; exit 9']
    job = covfarm.run(commands, expect=1, env={"TMPDIR": folder})
    assert job.summary["complete"] and job.summary["exit_code"] == 1
    assert job.summary["tests"] == dict(total=2, passed=1, failed=1, skipped=0, not_run=0, reused=0)
    assert job.summary["failed_tests"] == commands[1:]
    [module] = job.summary["modules"]
    assert (module["path"], module["processes"]) == (str(program), 2)
    assert module["build_id"] in tool("llvm-readelf-19", "-n", program)
    assert "the cause\n" in job.stdout and "\033" not in job.output and "\r" not in job.output
    assert re.search(r"TOTAL.* 3 +1 +66.67%", tool("sh", "-c", job.stdout.splitlines()[-1]))
    assert list(folder.iterdir()) == [program]


def test_a_terminal_gets_one_progress_line(covfarm, marker, tmp_path):
    (tmp_path / "list").write_text(
        f"{marker} 0\n{marker} 1 fail\nuntil test -e go; do sleep 0.05; done\n")
    ours, theirs = pty.openpty()
    run = covfarm.start("run", "--commands", "list", "-j", 3, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while not re.search(rb"2/3 tests, 1 failed, [\d.]+/s", shown):
        shown += os.read(ours, 4096)
    (tmp_path / "go").touch()
    covfarm.finish(run, expect=1)
    os.close(ours)
    assert b"\n" not in shown


def test_junit_holds_each_test_once_with_its_text_as_text(covfarm, marker, tmp_path):
    noisy = r"""printf '\033[1m<b>&]]>\1\377\0\357\277\277\033]0;t\7 é'; exit 1 # "<x>" """.strip()
    covfarm.run([f"{marker} 0", noisy], "--junit", "out.xml", "--retries", 2, expect=1)
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    cases = {case.get("name"): case for case in root.iterfind("testsuite/testcase")}
    assert (root.get("tests"), root.get("failures"), len(cases)) == ("2", "1", 2)
    assert len(cases[f"{marker} 0"]) == 0
    assert cases[noisy].find("failure").text.startswith("<b>&]]>\ufffd é")


def test_per_module_profiles_tell_equal_names_apart(covfarm, build, marker, tmp_path):
    twins = [build(BRANCHY), build("int main(void) { return 0; }")]
    covfarm.run([f"{marker} 0", *(f"{twin} 6" for twin in twins)], "--per-module", "parts",
                expect=0)
    assert marks_in(tmp_path / "parts/marker.profdata") == once_each(1)
    assert len(list(tmp_path.glob("parts/program-*.profdata"))) == 2


def test_tests_get_the_callers_environment_and_folder(covfarm, marker, tmp_path):
    check = f'test "$MINE $GIVEN $COVFARM_ACCESS $PWD" = "a b=c  {tmp_path}" && {marker} 0'
    covfarm.run([check], "--env", "GIVEN=b=c", env={"MINE": "a", "COVFARM_ACCESS": "x"}, expect=0)


@pytest.mark.parametrize("arguments, cause", [
    (["-o", "missing/out"], "cannot write missing/out"),
    (["-o", "."], "cannot write ."),
    (["--summary", "missing/out"], "cannot write missing/out"),
    (["--junit", "same", "--summary", "./same"], "two outputs"),
    (["--per-module", "list/parts"], "cannot make list/parts"),
    (["--filter", "("], "--filter is not a regular expression"),
    (["--filter", "nothing"], "no test matched"),
    (["--tests-from", "missing"], "cannot read missing"),
    (["--timeout", "-1"], "--timeout takes"),
    (["--deadline", "nan"], "--deadline takes"),
    (["--retries", "-1"], "--retries takes"),
    (["-j9999"], "-j takes a number from 0 to 4096, not 9999"),
    (["-o", "list"], "list is the suite"),
    (["--per-test", "list"], "list is the suite"),
    (["--junit", "link"], "link is the suite"),
    (["--listen", "127.0.0.1:0", "--access-out", "list"], "list is the suite"),
    (["--tests-from", "covfarm.profdata"], "covfarm.profdata is the list of tests"),
    (["--summary", "covfarm.conf"], "covfarm.conf is the project's settings"),
    (["--rerun-failed", "earlier.json", "--junit", "earlier.json"], "is the earlier job's summary"),
    (["-o", "same", "--per-module", "same"], "two outputs"),
    (["--workers", "0"], "--workers takes"),
    (["--abrupt-exits", "some"], "drop, exits or all"),
    (["--indexed-version", "99"], "99"),
    (["--env", "NO_SUCH_VARIABLE"], "no such variable"),
    (["--spool", "missing"], "no folder missing"),
    (["--listen", "127.0.0.1:0"], "go together"),
    (["--listen", "nowhere", "--access-out", "a"], "takes HOST:PORT"),
    (["--frobnicate"], "--frobnicate"),
])
def test_bad_usage_is_found_before_any_test_runs(covfarm, tmp_path, arguments, cause):
    (tmp_path / "list").write_text("touch ran\n")
    (tmp_path / "link").symlink_to("list")
    (tmp_path / "covfarm.conf").touch()
    (tmp_path / "earlier.json").write_text('{"failed_tests": ["touch ran"]}')
    (tmp_path / "covfarm.profdata").write_text("earlier")
    assert cause in covfarm("run", "--commands", "list", *arguments, expect=2).stderr
    assert not (tmp_path / "ran").exists()
    assert (tmp_path / "covfarm.profdata").read_text() == "earlier"


def test_no_instrumented_program_is_exit_3_and_keeps_the_earlier_profile(covfarm, tmp_path):
    (tmp_path / "job1.profdata").write_text("earlier")
    job = covfarm.run(["true"], expect=3)
    assert "-fprofile-instr-generate" in job.stderr and not job.summary["complete"]
    assert job.profile.read_text() == "earlier" and job.summary["profile"] is None


def test_a_job_without_counts_names_the_real_cause(covfarm, build, marker):
    job = covfarm.run([f"{marker} 0"], "--only-source", "typo", expect=3)
    assert job.stderr.startswith("covfarm: warning: --only-source: there is no typo")
    assert "under --only-source" in job.problems("nothing-counted")[0]["message"]
    job = covfarm.run([build("int main(void) { __builtin_trap(); }")], expect=3)
    assert "no process left counts" in job.problems("nothing-counted")[0]["message"]


def test_the_deadline_writes_what_was_counted_and_names_the_rest(covfarm, marker, tmp_path):
    (tmp_path / "job1.profdata").write_text("earlier")
    (tmp_path / "job1.profdata.earlier").write_text("earliest")
    endless = f"{marker} 1; sleep 600"
    job = covfarm.run([f"{marker} 0", endless], "-j", 2, "--deadline", 4, expect=3)
    assert marks_in(job.profile) == once_each(1)
    assert [problem["test"] for problem in job.problems("not-run")] == [endless]
    assert "deadline" in job.stderr and "INCOMPLETE" in job.stdout
    assert [(tmp_path / f"job1.profdata.{end}").read_text() for end in ("earlier", "earlier2")] \
        == ["earliest", "earlier"]


def test_a_modules_profile_does_not_replace_the_whole(covfarm, build, marker, tmp_path):
    other = build("int main(void) {}", name="other")
    ran = covfarm("run", "--commands", "-", "-o", "other.profdata", "--per-module", ".",
                  input=f"{marker} 0\n{other}\n", expect=2)
    assert "other.profdata is named for two outputs" in ran.stderr
    assert {name for name, _ in profile_records(tmp_path / "other.profdata")[1]} > {"mark_0"}


def test_an_output_in_shared_memory_is_an_ordinary_file(covfarm, marker):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        covfarm("run", "--commands", "-", "--shard", "1/1", "-o", f"{folder}/out",
                input=f"{marker} 0\n", expect=0)
        assert sorted(os.listdir(folder)) == ["out", "out.shard.json"]


def test_the_audit_fails_on_a_difference(covfarm, marker, tmp_path):
    """A tool that adds a file to what it merges stands in for a fault in covfarm."""
    liar = tmp_path / "bin/llvm-profdata-19"
    liar.parent.mkdir()
    real = tool("sh", "-c", "command -v llvm-profdata-19").strip()
    assert covfarm.run([f"{marker} 0", f"{marker} 1"], "--audit", expect=0).summary["audited"]
    extra = next(reference_run([f"{marker} 5"], tmp_path).rglob("*.profraw"))
    liar.write_text(f'#!/bin/sh\ncase "$*" in *-version*|*-text*) exec {real} "$@";; esac\n'
                    f'exec {real} "$@" {extra}\n')
    liar.chmod(0o755)
    job = covfarm.run([f"{marker} 0"], "--audit", expect=3,
                      env={"PATH": f"{liar.parent}:{os.environ['PATH']}"})
    assert "mark_5" in job.problems("audit-failed")[0]["message"]


def test_the_summary_can_go_to_a_pipe(covfarm, marker):
    result = covfarm("run", "--commands", "-", "--summary", "/dev/stderr", input=f"{marker} 0\n",
                     expect=0)
    assert json.JSONDecoder().raw_decode(result.stderr[result.stderr.index("{"):])[0]["complete"]


def test_every_command_has_help_with_examples(covfarm):
    commands = re.findall(r"^  ([a-z-]+)  ", covfarm("--help", expect=0).stdout, re.MULTILINE)
    assert {"run", "worker", "merge"} < set(commands)
    for command in set(commands) - {"version"}:
        assert f"covfarm {command} " in covfarm(command, "--help", expect=0).stdout.split(
            "Examples:")[1]
    assert "--abrupt-exits" in covfarm("help", "run").stdout
