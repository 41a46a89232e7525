"""The example compiler's suite, as a newcomer and the benchmarks run it."""
import os

import pytest

from support import COVFARM, ROOT, assert_same_profile, function_counts, reference_run, tool

EXAMPLE = ROOT / "tests/example"
TESTS = sorted((EXAMPLE / "suite").glob("*.pb"))


@pytest.fixture
def pebble(build, tmp_path):
    """A folder that holds the compiler, and that lit may write to."""
    program = build({file.name: file.read_text() for file in sorted(EXAMPLE.glob("*.[ch]"))},
                    name="pebble")
    (tmp_path / "pebble").symlink_to(program)
    return tmp_path


def run_commands(covfarm, pebble, workers):
    return covfarm.job("run", "--commands", "commands.txt", "--workers", workers, cwd=EXAMPLE,
                       env={"PATH": f"{pebble}:{os.environ['PATH']}"}, expect=0)


def test_the_result_equals_a_run_without_covfarm(covfarm, pebble):
    job = run_commands(covfarm, pebble, 2)
    assert job.summary["tests"]["passed"] == len(TESTS)
    assert function_counts(job.profile, "main")[0] == len(TESTS)
    lines = (EXAMPLE / "commands.txt").read_text().splitlines()
    reference = reference_run([f"cd '{EXAMPLE}' && {line}" for line in lines if line[0] != "#"],
                              pebble, env={"PATH": f"{pebble}:{os.environ['PATH']}"})
    assert_same_profile(job.profile, reference)
    assert "parser.c" in tool("llvm-cov-19", "report", pebble / "pebble",
                              "-instr-profile", job.profile)


def test_the_bytes_depend_on_neither_workers_nor_runner(covfarm, pebble):
    lit = covfarm.job("run", "--lit", EXAMPLE / "suite", "--param", f"build={pebble}",
                      "--lit-program", "/usr/lib/llvm-19/build/utils/lit/lit.py", expect=0)
    for workers in (1, 8):
        job = run_commands(covfarm, pebble, workers)
        assert job.profile.read_bytes() == lit.profile.read_bytes()


@pytest.mark.parametrize("name, row", [("suite", "| `covfarm run` | 1 |"),
                                       ("merge", "| `covfarm merge` | 1 |"),
                                       ("per_test", "| `covfarm run --per-test` |")])
def test_the_benchmarks_run(covfarm, tmp_path, name, row):
    assert row in tool(ROOT / "tests/bench/run", name, "--suite", "example", "--rounds", 1,
                       "--work", tmp_path, env={**covfarm.env, "COVFARM": str(COVFARM)})
