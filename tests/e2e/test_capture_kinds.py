"""Every kind of profile from every producer, by capture and by raw files, against what that
producer's own llvm-profdata makes of a run without covfarm."""
import pytest

from actor import ACTOR, assert_invisible, kinds, place_actor
from samples import ARGUMENTS, KINDS, as_text, sample
from support import assert_same_profile, function_counts

WAYS = {"capture": (), "raw-files": ("--raw-files",)}
CELLS = [(name, producer) for name, kind in KINDS.items() for producer in kind.producers
         if name != "pooled"]


def commands_for(program, name):
    continuous = 'LLVM_PROFILE_FILE="$LLVM_PROFILE_FILE%c" ' if name == "continuous" else ""
    first, second, third = (f"{continuous}{program} {argument}" for argument in ARGUMENTS)
    return [first, f"{second} && {third}"]


def comparable(profile, producer):
    """A job keeps no vtable names, so both sides show those targets as unknown."""
    return as_text(profile, producer, [])


@pytest.mark.parametrize("name, producer", CELLS)
def test_equals_llvm_profdata(covfarm, build, name, producer):
    theirs = sample(build, name, producer)
    jobs = [covfarm.run(commands_for(theirs.program, name), *way, expect=0)
            for way in WAYS.values()]
    assert comparable(jobs[0].profile, producer) == comparable(theirs.indexed, producer)
    assert jobs[0].profile.read_bytes() == jobs[1].profile.read_bytes()
    for job in jobs:
        assert [(module["path"], module["processes"]) for module in job.summary["modules"]] == [
            (str(theirs.program), len(ARGUMENTS))]
        assert kinds(job) == (["temporal-traces"] if name == "temporal" else [])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["ir", "mcdc", "vtables", "correlated-binary",
                                  "correlated-debug-info"])
def test_the_audit_agrees(covfarm, build, name, way):
    covfarm.run(commands_for(sample(build, name).program, name), "--audit", *WAYS[way], expect=0)


def test_the_coverage_mapping_of_clang_23_leads_to_lines(covfarm, build, tmp_path):
    program = place_actor(build, tmp_path, producer="clang-23")
    commands = ["./actor red dump _exit", "./actor blue [ green _exit ]"]
    job = assert_invisible(covfarm, commands, "--strict", "--per-test", "index")
    assert function_counts(job.profile, "green", "clang-23") == [1]
    line = next(number for number, text in enumerate(ACTOR.split("\n"), 1) if "void green" in text)
    [test] = covfarm("tests-for", "--per-test", "index", f"{program.parent}/actor.c:{line}",
                     expect=0).stdout.splitlines()
    assert commands[1] in test


def test_producers_and_word_sizes_in_one_job(covfarm, build):
    samples = [sample(build, "coverage", "clang-14"), sample(build, "coverage-32", "clang-19"),
               sample(build, "coverage", "rustc")]
    commands = [f"{each.program} {argument}" for each in samples for argument in ARGUMENTS]
    job = covfarm.run(commands, "--audit", expect=0)
    assert len(job.summary["modules"]) == len(samples)
    assert_same_profile(job.profile, [each.indexed for each in samples], "clang-22")
