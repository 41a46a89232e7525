"""covfarm as one of another covfarm's tests: each counts its own, as it would alone."""
import json
from pathlib import Path

import pytest

from actor import colours, place_actor
from support import COVFARM, Job


def run_nested(covfarm, commands, *arguments, before="", strict="--strict"):
    """Returns the inner job. The outer one runs the actor too, before and after it."""
    folder = covfarm.folder
    (folder / "inner.txt").write_text("".join(f"{command}\n" for command in commands))
    inner = (f"{before} '{COVFARM}' run --commands inner.txt {strict} -o inner.profdata "
             f"--summary inner.json {' '.join(arguments)}")
    outer = covfarm.run([f"./actor blue && {inner} && ./actor blue"], "--module", "actor", expect=0)
    assert colours(outer) == (0, 0, 2)
    return Job(0, "", "", json.loads((folder / "inner.json").read_text()),
               folder / "inner.profdata")


@pytest.mark.parametrize("way", [(), ("--raw-files",)], ids=["capture", "raw-files"])
def test_each_job_counts_its_own(covfarm, build, tmp_path, way):
    place_actor(build, tmp_path)
    assert colours(run_nested(covfarm, ["./actor red", "./actor red green"], *way)) == (2, 1, 0)


def test_a_program_that_an_inner_test_makes_is_left_alone(covfarm, build, tmp_path):
    place_actor(build, tmp_path)
    inner = run_nested(covfarm, ["./actor red",
                                 "cp actor copy && ./copy green && test -s default.profraw"],
                       strict="")
    assert [problem["kind"] for problem in inner.problems()] == ["built-during-job"]
    assert colours(inner) == (1, 0, 0)
    assert [Path(module["path"]).name for module in inner.summary["left_out"]] == ["copy"]


def test_the_users_own_preload_reaches_inner_tests(covfarm, build, tmp_path):
    place_actor(build, tmp_path)
    own = build("int unused;", "-shared", "-fPIC", name="own.so", instrument=())
    run_nested(covfarm, ['./actor red && printf %s "$LD_PRELOAD" > said'], "--raw-files",
               before=f'LD_PRELOAD="{own} $LD_PRELOAD"')
    assert (tmp_path / "said").read_text() == str(own)
