"""Mishaps that are rare, and must still be named and cost nothing else."""
import json
import shutil
import signal
import struct

import pytest

from farm_support import marks_in, once_each
from samples import sample
from suite_support import run_suite
from support import (assert_same_profile, function_counts, llvm_tool, reference_run, tool,
                     wait_until)

SPOOL = '"${LLVM_PROFILE_FILE%/*}"'


# ---- The coordinator's own files ----

def test_a_job_whose_files_cannot_be_written_is_held_until_they_can(farm, marker):
    coordinator = farm.start_coordinator()
    obstacle = farm.state / "jobs"
    obstacle.touch()
    farm.start_worker()
    job = farm.detach([f"{marker} {n}" for n in range(3)])
    cause = coordinator.await_event("job-held")["cause"]
    assert "jobs/1" in cause
    wait_until(lambda: cause in farm.client("status", job, expect=0).stdout)
    obstacle.unlink()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(3)


def test_run_ends_if_its_files_cannot_be_written(covfarm, marker, tmp_path):
    (tmp_path / "tmp").mkdir()
    obstruct = "cd tmp/covfarm-run-* && touch jobs"
    job = covfarm.run([f"{marker} 0 && {obstruct}"], env={"TMPDIR": tmp_path / "tmp"}, expect=3)
    assert "jobs/1" in job.output
    assert not job.profile.exists() and not list((tmp_path / "tmp").iterdir())


# ---- Spools ----

def test_a_heap_of_damaged_files_is_counted_not_listed(covfarm, marker, tmp_path):
    job = covfarm.run([f"{marker} 0; for n in $(seq 13); do echo junk > {SPOOL}/$n.profraw; done"],
                      env={"TMPDIR": tmp_path}, expect=3)
    problems = job.problems("not-a-profile")
    assert len(problems) == 10
    assert sum("(and 3 more like it in this test)" in each["message"] for each in problems) == 1
    assert len(list(tmp_path.glob("covfarm-quarantine-*/*"))) == 8
    assert marks_in(job.profile) == once_each(1)


def test_only_source_leaves_out_a_module_without_a_mapping(covfarm, build, marker):
    unmapped = build("int main(void) {}", name="unmapped", instrument=["-fprofile-instr-generate"])
    job = covfarm.run([f"{marker} 0 && {unmapped}"], "--only-source", marker.parent, expect=0)
    assert [(module["path"], module["reason"]) for module in job.summary["left_out"]] == [
        (str(unmapped), "it has no coverage mapping, which --only-source needs")]
    assert marks_in(job.profile) == once_each(1)


def test_only_source_names_a_damaged_mapping(covfarm, marker, tmp_path):
    (tmp_path / "junk").write_bytes(struct.pack("<4I", 0, 0, 0, 99))
    tool("objcopy", "--update-section", "__llvm_covmap=junk", marker, "damaged", cwd=tmp_path)
    job = covfarm.run(["./damaged 0"], "--only-source", marker.parent, expect=3)
    message = job.problems("unresolved-profile")[0]["message"]
    assert "--only-source cannot be applied" in message and "has version 99" in message


# ---- Suites ----

@pytest.mark.parametrize("arguments, cause", [
    (["--lit", ".", "--lit-program", "absent"], "--lit-program: there is no program absent"),
    (["--compile-commands", ".", "--compiler", "absent"], "--compiler: there is no program absent"),
    (["--ctest", ".", "--ctest-program", "./chatty"], "ctest's list of tests is not JSON"),
    (["--commands", "chatty", "--module", "x" * 70000], "globs are over 61440 bytes in all"),
], ids=["lit", "compiler", "ctest", "globs"])
def test_a_suite_that_cannot_be_opened(covfarm, tmp_path, arguments, cause):
    (tmp_path / "CTestTestfile.cmake").touch()
    (tmp_path / "compile_commands.json").write_text("[]")
    (tmp_path / "chatty").write_text("#!/bin/sh\necho '{ hello'\n")
    (tmp_path / "chatty").chmod(0o755)
    job = covfarm.job("run", *arguments, expect=2)
    assert cause in job.output
    assert not job.profile.exists()


def test_a_compile_that_cannot_be_split_fails_alone(covfarm, marker, tmp_path):
    (tmp_path / "compile_commands.json").write_text(json.dumps(
        [{"directory": str(tmp_path), "file": "sound.c", "command": "cc -c sound.c"},
         {"directory": str(tmp_path), "file": "unended.c", "command": "cc -c 'unended.c"}]))
    (tmp_path / "cc").write_text(f"#!/bin/sh\nexec {marker} 0\n")
    (tmp_path / "cc").chmod(0o755)
    job = run_suite(covfarm, "--compile-commands", ".", "--compiler", "./cc", expect=1)
    assert job.verdicts == {f"{tmp_path}/sound.c": "passed", f"{tmp_path}/unended.c": "failed"}
    assert "cannot split this entry's command into words" in job.output
    assert marks_in(job.profile) == once_each(1)


def write_ctests(folder, marker, names):
    folder.mkdir(exist_ok=True)
    (folder / "CTestTestfile.cmake").write_text("".join(
        f'add_test("{name}" sh -c "{marker} {number} && echo {name} >> order")\n'
        for number, name in enumerate(names)))


def test_ctests_recorded_times_put_the_longest_first(covfarm, marker, tmp_path):
    write_ctests(tmp_path, marker, ["brief", "long 1", "middling"])
    (tmp_path / "Testing/Temporary").mkdir(parents=True)
    (tmp_path / "Testing/Temporary/CTestCostData.txt").write_text(
        "brief 3 2.5e-02\nlong 1 3 90.5\nmiddling 1 40\n---\nbrief\n")
    covfarm.job("run", "--ctest", ".", "-j", "1", expect=0)
    assert (tmp_path / "order").read_text().splitlines() == ["long 1", "middling", "brief"]


def test_a_worker_whose_copy_of_the_suite_differs_runs_no_other_test(farm, marker, tmp_path):
    """The worker that listed the suite leaves, and the next finds another test in its place."""
    suite = tmp_path / "suite"
    suite.mkdir()
    (suite / "CTestTestfile.cmake").write_text('add_test(stall sh -c "touch started; sleep 600")')
    farm.start_coordinator("--patience", 0)
    leaving = farm.start_worker()
    job = farm.client("submit", "--shared-fs", "--detach", "--ctest", suite, expect=0).stdout
    wait_until((suite / "started").exists)
    leaving.stop(signal.SIGTERM)
    write_ctests(suite, marker, ["other"])
    farm.start_worker()
    done = farm.job("wait", job.strip(), expect=3)
    assert "no test 'stall' here: this machine's copy of the suite differs" in done.output
    assert not (suite / "order").exists()


def test_many_unknown_names_are_counted(covfarm, marker, tmp_path):
    (tmp_path / "names").write_text(f"{marker} 0\n" + "".join(f"gone {n}\n" for n in range(100)))
    job = covfarm.run([f"{marker} 0", f"{marker} 1"], "--tests-from", "names", expect=0)
    *named, rest = (problem["message"] for problem in job.problems("unknown-test"))
    assert all("'gone " in message for message in named)
    assert f" {100 - len(named)} more tests that are not in the suite" in rest
    assert marks_in(job.profile) == once_each(1)


# ---- Merging ----

def test_a_profile_that_cannot_be_summed_is_left_out(covfarm, build, tmp_path):
    sound = sample(build)
    plain = sound.indexed.read_bytes()
    count = struct.pack("<QQ", 1, 0x1122334455)
    (tmp_path / "hot.txt").write_text(f"hot\n1\n1\n{0x1122334455}\n")
    tool(llvm_tool("llvm-profdata"), "merge", "hot.txt", "-o", "hot", cwd=tmp_path)
    head, _, tail = (tmp_path / "hot").read_bytes().rpartition(count)
    (tmp_path / "hot").write_bytes(head + struct.pack("<QQ", 1, 2**64 - 1) + tail)
    (tmp_path / "memory").write_bytes(plain[:15] + bytes([plain[15] | 0x40]) + plain[16:])
    merged = covfarm("merge", "-o", "out", "hot", "memory", sound.indexed, expect=3)
    assert "hot is left out: it marks functions as hot or warm" in merged.stderr
    assert "memory is left out: it holds a memory profile" in merged.stderr
    assert function_counts(tmp_path / "out", "hot") is None
    assert_same_profile(tmp_path / "out", sound.indexed)


def test_counters_that_fit_two_programs_are_given_to_neither(covfarm, build, tmp_path):
    """Without a build id, only the number of counters tells whose they are."""
    flags = ("-fprofile-generate", "-gdwarf-4", "-mllvm", "-profile-correlate=debug-info",
             "-mllvm", "-disable-vp", "-Wl,--build-id=none")
    (tmp_path / "bin").mkdir()
    for name in ("first", "second"):
        source = f"void {name}(void) {{}} int main(void) {{ {name}(); }}"
        shutil.copy(build(source, name=name, instrument=flags), tmp_path / "bin")
    raw = reference_run(["bin/first"], tmp_path)
    merged = covfarm("merge", "-o", "out", "--search", "bin", raw)
    assert merged.code != 0 and "no build id, and fits both" in merged.stderr
    (tmp_path / "bin/second").unlink()
    covfarm("merge", "-o", "out", "--search", "bin", raw, expect=0)
    assert function_counts(tmp_path / "out", "first") == [1]
