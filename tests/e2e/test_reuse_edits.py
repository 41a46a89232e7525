"""After each random edit, a job that reuses the last one equals a full run without covfarm.

COVFARM_EDIT_SEEDS=FIRST-LAST runs those seeds, each with more and smaller steps.
"""
import os
import subprocess
from xml.etree import ElementTree

import pytest

from edited_programs import FOLDERS, Program
from support import COVFARM, TIMEOUT, profile_records

ASKED = os.environ.get("COVFARM_EDIT_SEEDS")
FIRST, LAST = map(int, (ASKED or "0-4").split("-"))
# Rust's constants have no symbols, so an edit to one often changes the common part.
LEAST_SHARE = {"c": 0.4, "cpp": 0.3, "rs": 0.2}
WEAKENED = COVFARM.parent / "tests/weakened_covfarm"


class Differs(AssertionError):
    """The job's result is not that of a full run."""


def full_run(program, raw):
    """Returns the commands that failed, and the profile as llvm-profdata reads it."""
    failed = set()
    for number, command in enumerate(program.commands):
        environment = {**os.environ, "LLVM_PROFILE_FILE": f"{raw}/{number}-%m.profraw"}
        if subprocess.run(command, shell=True, cwd=program.folder, env=environment,
                          timeout=TIMEOUT).returncode:
            failed.add(command)
    flags, records = profile_records(raw, program.producer)
    return failed, flags, {key: records[key] for key in records if program.is_counted(key[0])}


def run_job(covfarm, program, *options):
    only_source = ["--only-source", FOLDERS[0]] * (program.mode == "only-source")
    job = covfarm.run(program.commands, *only_source, *options, "--bundle", "kept.covfarm",
                      "--junit", "junit.xml")
    assert job.code in (0, 1), job.output
    return job


def compare(job, program, raw, story):
    failed, flags, records = full_run(program, raw)
    cases = list(ElementTree.parse(program.folder / "junit.xml").iter("testcase"))
    assert sorted(case.get("name") for case in cases) == sorted(program.commands)
    job_failed = {case.get("name") for case in cases if case.find("failure") is not None}
    if job_failed != failed:
        raise Differs(f"{story}: the verdicts of {job_failed ^ failed} differ\n{job.output}")
    job_flags, job_records = profile_records(job.profile, program.producer)
    assert job_flags == flags
    if names := {key[0] for key in records.keys() | job_records.keys()
                 if records.get(key) != job_records.get(key)}:
        raise Differs(f"{story}: the counts of {names} differ\n{job.output}")


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_chain_of_edits(covfarm, seed):
    program = Program(seed, covfarm.folder)
    program.build()
    run_job(covfarm, program, "--reusable")
    reused = 0
    steps = program.plan(2 if ASKED or program.language == "rs" else 4)
    for step, kinds in enumerate(steps):
        edits = [program.edit(kind) for kind in kinds]
        program.build()
        job = run_job(covfarm, program, "--reuse", "./kept.covfarm")
        story = f"seed {seed} ({program}), step {step}, after {', '.join(edits)}"
        print(f"{story}: {job.summary['tests']['reused']} of {len(program.commands)} reused")
        compare(job, program, covfarm.folder / f"raw{step}", story)
        reused += job.summary["tests"]["reused"]
    assert reused >= LEAST_SHARE[program.language] * len(steps) * len(program.commands)


@pytest.mark.parametrize("weakness", ["code", "data", "common", "late"])
def test_a_planted_weakness_is_found(covfarm, weakness):
    covfarm.program = WEAKENED
    covfarm.env["COVFARM_WEAKNESS"] = weakness
    with pytest.raises(Differs):
        test_a_chain_of_edits(covfarm, 0)
