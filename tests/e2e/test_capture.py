"""Tests as they really are: each process is counted or named, and none notices covfarm."""
import shutil
from pathlib import Path

import pytest

from actor import assert_invisible, colours, kinds, place_actor, place_plugin, plugged
from damage import DAMAGE
from samples import sample
from support import (COVERAGE, DEFAULT_PRODUCER, MEASURED, assert_same_profile, free_port,
                     function_counts, profile_records, reference_run, tool, wait_until)

both_ways = pytest.mark.parametrize("way", [(), ("--raw-files",)], ids=["capture", "raw-files"])
SPOOL = '"${LLVM_PROFILE_FILE%/*}"'

FUTURE_RUNTIME = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
    char *name = strdup(getenv("LLVM_PROFILE_FILE"));
    strcpy(strchr(name, '%'), "1");
    unsigned long long header[20] = {0xff6c70726f667281, 99};
    FILE *file = fdopen(open(name, O_RDWR | O_CREAT, 0666), "r+b");
    return fwrite(header, sizeof header, 1, file) != 1 || fclose(file);
}
"""


@pytest.fixture
def actor(build, tmp_path):
    return place_actor(build, tmp_path)


def counted(job):
    return {Path(module["path"]).name: module["processes"] for module in job.summary["modules"]}


def left_out(job):
    return {Path(module["path"]).name: module["reason"] for module in job.summary["left_out"]}


@both_ways
def test_forks_threads_and_plugins_count_as_in_llvm(covfarm, build, actor, tmp_path, way):
    place_plugin(build, tmp_path)
    commands = ["./actor red [ green exit ] blue", "./actor thread thread chdir clearenv umask",
                "./actor load ./plugin.so unload load ./plugin.so", "./actor red close-all",
                "for i in 1 2 3 4 5 6 7 8; do ./actor blue & done; wait",
                "env -u LD_PRELOAD ./actor green load ./plugin.so"]
    job = covfarm.run(commands, *way, "--strict", "--audit", expect=0)
    reference = reference_run([command.replace(" umask", "") for command in commands], tmp_path)
    for name in ("red", "green", "blue", "plugged"):
        assert function_counts(job.profile, name) == function_counts(reference, name)
    assert sorted(counted(job)) == ["actor", "plugin.so"]
    build_ids = [module["build_id"] for module in job.summary["modules"]]
    assert any(f"Build ID: {each}\n" in tool("readelf", "-n", actor) for each in build_ids)


def test_no_raw_profile_is_written(covfarm, actor, tmp_path):
    job = covfarm.run([f"./actor red && ./actor red && ls {SPOOL} > listing"], expect=0)
    assert colours(job) == (2, 0, 0)
    assert (tmp_path / "listing").read_text().split() == ["journal"]


@both_ways
def test_last_nights_files_are_not_added(covfarm, actor, tmp_path, way):
    old = reference_run(["./actor blue"], tmp_path, pattern="%m.profraw") / "0"
    before = {file: file.read_bytes() for file in old.iterdir()}
    for _ in range(2):
        job = covfarm.run(["./actor red"], *way, "--spool", old, "--strict", expect=0,
                          env={"LLVM_PROFILE_FILE": old / "%m.profraw"})
        assert colours(job) == (1, 0, 0)
    own = set(old.glob("*.profraw")) - set(before) if MEASURED else ()  # covfarm's own profile
    assert {file: file.read_bytes() for file in old.iterdir() if file not in own} == before


def test_limits_are_got_past_or_named(covfarm, actor):
    job = covfarm.run(["./actor red no-descriptors", "./actor green small-files"], expect=0)
    assert colours(job) == (1, 1, 0)
    job = covfarm.run(["./actor red", "./actor blue small-files-for-good"], expect=3)
    assert colours(job) == (1, 0, 0)
    assert "actor (process" in job.problems("unwritten-profile")[0]["message"]


def test_the_library_is_invisible(covfarm, build, actor, tmp_path):
    place_actor(build, tmp_path, "-m32", name="actor32")
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    tool("gcc", "-fsanitize=address", "empty.c", "-o", "gcc-asan", cwd=tmp_path)
    job = assert_invisible(covfarm, ["./actor red show-signals 7", "./actor32 green", "./gcc-asan",
                                     "./actor blue dump", "./actor exec no-such-program"])
    assert colours(job) == (1, 1, 1)


@pytest.mark.parametrize("sanitizer", ["address", "thread", "memory", "undefined"])
def test_sanitised_programs(covfarm, build, tmp_path, sanitizer):
    place_actor(build, tmp_path, f"-fsanitize={sanitizer}")
    commands = ["./actor red thread", "./actor blue [ exit ]", "./actor red write"]
    job = assert_invisible(covfarm, commands, "--strict")
    assert_same_profile(job.profile, reference_run(commands, tmp_path))


def test_a_sandbox_that_hides_the_spool_hears_no_complaint(covfarm, actor, tmp_path):
    (tmp_path / "spool").mkdir()
    sandbox = f"bwrap --dev-bind / / --tmpfs {tmp_path}/spool"
    assert_invisible(covfarm, [f"./actor red && {sandbox} sh -c 'env true'"], "--spool", "spool")


def test_the_users_own_preload_is_kept(covfarm, build, actor, tmp_path):
    own = build('#include <stdio.h>\n__attribute__((constructor)) void greet(void) { puts("hi"); }',
                "-shared", "-fPIC", name="own.so", instrument=())
    job = covfarm.run([f'LD_PRELOAD="{own} $LD_PRELOAD" ./actor red > said'], expect=0)
    assert colours(job) == (1, 0, 0)
    assert (tmp_path / "said").read_text() == "hi\n"


@pytest.mark.parametrize("flags", ["", "-static"])
def test_a_program_that_a_test_builds_is_left_out(covfarm, actor, tmp_path, flags):
    (tmp_path / "made.c").write_text("void made(void) {} int main(void) { made(); }")
    compile_it = f"{DEFAULT_PRODUCER} {' '.join(COVERAGE)} {flags} made.c -o made"
    then = "rm made" if flags else "test -s default.profraw"
    job = covfarm.run([f"./actor red && {compile_it} && ./made && {then}"], expect=0)
    assert (counted(job), kinds(job)) == ({"actor": 1}, ["built-during-job"])
    assert "--module" in left_out(job)["made"]

    job = covfarm.run([f"./actor red && {compile_it} && ./made"], "--module", "mad?", expect=0)
    assert counted(job) == {"made": 1}
    assert function_counts(job.profile, "made") == [1]


def test_a_late_worker_counts_the_program_that_it_came_with(covfarm, actor, tmp_path):
    covfarm.start("coordinator", "--state", "farm", "--listen", f"127.0.0.1:{free_port()}", "-q")
    client, worker = (tmp_path / f"farm/{role}.access" for role in ("client", "worker"))
    wait_until(lambda: client.exists() and worker.exists())
    (tmp_path / "list").write_text("./delivered red\n")
    number = covfarm("submit", "--access", client, "--commands", "list", "--shared-fs", "--detach",
                     expect=0).stdout
    shutil.copy(actor, tmp_path / "delivered")
    covfarm.start("worker", "--access", worker)
    assert colours(covfarm.job("wait", number.strip(), "--access", client, expect=0)) == (1, 0, 0)


def test_a_profile_file_of_the_tests_own(covfarm, actor, tmp_path):
    job = covfarm.run(["./actor red", "LLVM_PROFILE_FILE=one.profraw ./actor green",
                       "./actor blue rename two.profraw"], "--strict", expect=0)
    assert colours(job) == (1, 0, 0)
    assert function_counts(tmp_path / "one.profraw", "green") == [1]
    assert function_counts(tmp_path / "two.profraw", "blue") == [1]
    assert "of its own" in left_out(job)["actor"]


@both_ways
def test_choosing_modules(covfarm, build, actor, tmp_path, way):
    place_plugin(build, tmp_path)
    commands = ["./actor red load ./plugin.so"]
    job = covfarm.run(commands, *way, "--exclude-module", "*.so", expect=0)
    assert (counted(job), list(left_out(job))) == ({"actor": 1}, ["plugin.so"])
    assert function_counts(job.profile, "plugged") is None
    job = covfarm.run(commands, *way, "--module", "programs/*/plugin.so", expect=0)
    assert (counted(job), list(left_out(job))) == ({"plugin.so": 1}, ["actor"])
    assert plugged(job) == 1


@both_ways
def test_only_source(covfarm, build, actor, way):
    program = build({"front/main.c": "void emit(void); int main(void) { emit(); emit(); }",
                     "back/emit.c": "void emit(void) {} void unused(void) {}"})
    job = covfarm.run([program, "./actor red"], *way, "--audit", "--only-source",
                      program.parent / "back", expect=0)
    records = profile_records(job.profile)[1]
    assert {name: counters for (name, _), (counters, _) in records.items()} == {
        "emit": [2], "unused": [0]}
    assert "--only-source" in left_out(job)["actor"]


@both_ways
def test_strays_are_named_and_kept(covfarm, build, actor, tmp_path, way):
    pooled = tmp_path / "pooled"
    tool(DEFAULT_PRODUCER, f"-fprofile-instr-generate={tmp_path}/profiles/%4m.profraw", "-xc", "-",
         "-o", pooled, input="int main(void) { return 0; }")
    commands = ["./actor red && env -i ./actor blue", "./pooled && env -i ./pooled"]
    job = covfarm.run(commands, *way, "-j", "1", expect=0)
    assert colours(job) == (1, 0, 0)
    strays = {problem["test"]: Path(problem["message"].split()[0])
              for problem in job.problems("stray-profile")}
    assert strays == {commands[0]: tmp_path / "default.profraw",
                      commands[1]: next((tmp_path / "profiles").iterdir())}
    assert function_counts(tmp_path / "default.profraw", "blue") == [1]


def test_a_static_program_that_dies_is_named(covfarm, build, tmp_path):
    program = place_actor(build, tmp_path, "-static")
    job = covfarm.run(["./actor red", "./actor blue _exit; true"], expect=0)
    assert (colours(job), kinds(job)) == ((1, 0, 0), ["no-profile"])
    assert str(program) in job.problems()[0]["message"]


@both_ways
def test_a_long_test_is_folded_in_as_it_runs(covfarm, actor, way):
    """The forked child shares its parent's file name, and writes long after it."""
    emptied = f"until [ $(du -sk {SPOOL} | cut -f1) -lt 24 ]; do sleep 0.05; done"
    job = covfarm.run(["./actor [ daemon await go green exit ] red | cat & "
                       f"for i in $(seq 150); do ./actor blue; done; {emptied}; touch go; wait"],
                      *way, expect=0)
    assert colours(job) == (1, 1, 150)


def test_a_continuous_file_is_left_alone_while_it_is_mapped(covfarm, build, actor, tmp_path):
    place_actor(build, tmp_path, "-mllvm", "-runtime-counter-relocation", name="steady")
    folded = f"while ls {SPOOL}/$!-*; do sleep 0.05; done"
    job = covfarm.run([
        'LLVM_PROFILE_FILE="$LLVM_PROFILE_FILE%c" ./steady red touch up await go green raise 9 & '
        f"./actor await up blue & wait $!; {folded}; touch go; wait"], "--raw-files", expect=0)
    assert colours(job) == (1, 1, 1)


@pytest.mark.parametrize("damage", ["cut in the body", "text", "32 GB of counters",
                                    "overwritten names"])
def test_a_damaged_file_is_set_aside_and_the_rest_counts(covfarm, build, actor, tmp_path, damage):
    spoil, kind, words = DAMAGE[damage]
    (tmp_path / "bad").write_bytes(spoil(sample(build).files[0].read_bytes()))
    commands = ["./actor red", f"./actor green && cp bad {SPOOL}/1-2_0.profraw"]
    job = covfarm.run(commands, env={"TMPDIR": tmp_path}, expect=3)
    assert colours(job) == (1, 1, 0)
    assert job.summary["complete"] is False
    [problem] = job.problems(kind)
    assert problem["test"] == commands[1] and words in problem["message"]
    [kept] = tmp_path.glob("covfarm-quarantine-*/*")
    assert str(kept) in problem["message"]
    assert kept.read_bytes() == (tmp_path / "bad").read_bytes()


def test_half_an_entry_costs_only_itself(covfarm, actor):
    journal = f"{SPOOL}/journal"
    job = covfarm.run([f"./actor red && head -c 70 {journal} >> {journal}; ./actor green"],
                      expect=3)
    assert (colours(job), kinds(job)) == ((1, 1, 0), ["truncated-profile"])


@both_ways
def test_an_unknown_raw_version_ends_the_job(covfarm, build, way):
    program = build(FUTURE_RUNTIME, instrument=())
    job = covfarm.run([program] * 200, *way, "-j", "1", env={"TMPDIR": covfarm.folder}, expect=3)
    problems = job.problems("unknown-profile-version")
    assert "raw version 99" in problems[0]["message"]
    assert "no test ran an instrumented program" not in job.output
    assert len(problems) < 200


def test_a_runtime_that_refuses_to_write_is_named(covfarm, build, actor):
    mismatched = build("unsigned long long __llvm_profile_raw_version = 9; int main(void) {}")
    job = covfarm.run(["./actor red", mismatched], expect=0)
    assert "the profile runtime has said why" in job.problems("no-profile")[0]["message"]


def test_an_absurd_counter_is_named(covfarm, build):
    program = build("""extern unsigned long long __start___llvm_prf_cnts[];
                       int main(void) { __start___llvm_prf_cnts[0] = -5; }""")
    job = covfarm.run([program, program])
    assert "function main" in job.problems("absurd-counter")[0]["message"]
    assert function_counts(job.profile, "main")[0] >= 2**64 - 3


def test_kinds_are_never_mixed(covfarm, build, actor):
    other = sample(build, "ir").program
    job = covfarm.run(["./actor red", other], expect=3)
    message = job.problems("mixed-kinds")[0]["message"]
    assert str(actor) in message and str(other) in message and "--exclude-module" in message
    assert colours(covfarm.run(["./actor red", other], "--exclude-module", other,
                               expect=0)) == (1, 0, 0)


def test_byte_counters_are_not_added_to_counts(covfarm, build, actor):
    other = sample(build, "single-byte").program
    message = covfarm.run(["./actor red", other], expect=3).problems("mixed-kinds")[0]["message"]
    assert str(actor) in message and str(other) in message and "--exclude-module" in message


def test_a_job_says_that_temporal_traces_are_left_out(covfarm, build):
    job = covfarm.run([sample(build, "temporal").program], "--strict", expect=0)
    assert "traces" in job.problems("temporal-traces")[0]["message"]


def test_a_correlated_program_that_was_stripped_says_so(covfarm, build, tmp_path):
    shutil.copy(sample(build, "correlated-debug-info").program, tmp_path / "bare")
    tool("strip", "bare", cwd=tmp_path)
    job = covfarm.run(["./bare"], expect=3)
    assert "lacks the debug information" in job.problems("unresolved-profile")[0]["message"]


def test_make_passes_the_library_on(covfarm, actor, tmp_path):
    (tmp_path / "Makefile").write_text("all:\n\t@./actor red _exit\n")
    assert colours(assert_invisible(covfarm, ["make"])) == (1, 0, 0)


def test_process_ids_may_repeat(covfarm, actor):
    twin = "bwrap --dev-bind / / --unshare-pid ./actor"
    job = covfarm.run([f"{twin} red; {twin} red _exit; {twin} green"], "--strict", expect=0)
    assert (colours(job), counted(job)) == ((2, 1, 0), {"actor": 3})


@both_ways
def test_a_spool_folder_with_an_awkward_name(covfarm, actor, tmp_path, way):
    spool = tmp_path / "100% café: spool"
    spool.mkdir()
    job = assert_invisible(covfarm, ["./actor red"], *way, "--spool", spool)
    assert colours(job) == (1, 0, 0)
    assert not list(spool.iterdir())


@both_ways
def test_a_full_spool_is_the_machines_fault(covfarm, actor, tmp_path, way):
    (tmp_path / "small").mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs",
                  tmp_path / "small"]
    job = covfarm.run(["cat /dev/zero > small/filler; ./actor red"], *way, "--spool", "small",
                      prefix=small_disk, expect=3)
    assert "is full" in job.output and "--spool" in job.output
