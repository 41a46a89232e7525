"""Slurm's --clusters needs an accounting database, so scripts stand in for its commands here.
tests/deploy/test_slurm.py has the real Slurm."""
import os

import pytest

from support import wait_until

NOTE = 'echo "${0##*/} $SLURM_CLUSTERS $SQUEUE_PARTITION$SBATCH_WAIT" >> "${0%/*}/calls"\n'
SCRIPTS = {
    "sbatch": 'echo "41 PD Priority" >> "${0%/*}/queue"; echo "41;$SLURM_CLUSTERS"',
    "squeue": 'echo "CLUSTER: $SLURM_CLUSTERS"; cat "${0%/*}/queue"',
    "scancel": ': > "${0%/*}/queue"',
}


@pytest.fixture
def calls(tmp_path):
    """The file in which each of the commands notes its name and what its variables say."""
    for name in "queue", "calls":
        (tmp_path / name).touch()
    for name, body in SCRIPTS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{NOTE}{body}\n")
        (tmp_path / name).chmod(0o755)
    return tmp_path / "calls"


def start_fleet(farm, *options, **env):
    farm.start_coordinator("--fleet", "slurm", "--fleet-max", 1, *options,
                           env={"PATH": f"{farm.folder}:{os.environ['PATH']}", **env})


@pytest.mark.parametrize("options, env", [
    (["--fleet-option=--clusters=east", "--fleet-option=--cluster-constraint=x"], {}),
    (["--fleet-option=-Meast"], {"SBATCH_CLUSTERS": "west", "SQUEUE_PARTITION": "other"}),
    ([], {"SBATCH_CLUSTERS": "east", "SBATCH_WAIT": "1"})])
def test_all_three_commands_go_to_the_same_cluster(farm, calls, options, env):
    start_fleet(farm, *options, **env)
    job = farm.detach(["true"])
    wait_until(lambda: "sbatch" in calls.read_text())
    farm.client("cancel", job)
    wait_until(lambda: "scancel" in calls.read_text())
    assert set(calls.read_text().splitlines()) == {f"{name} east " for name in SCRIPTS}


def test_only_the_fleet_s_own_workers_show_that_it_has_the_wrong_platform(farm, calls, marker):
    program = bytearray(marker.read_bytes())
    program[18] = 183  # e_machine: AArch64
    (farm.folder / "build").mkdir()
    (farm.folder / "build/marker").write_bytes(program)
    (farm.folder / "build/marker").chmod(0o755)
    start_fleet(farm, "--patience", 0)
    farm.start_worker()
    farm.coordinator.await_event("worker-joined")
    job = int(farm.client("submit", "--detach", "--commands", "-", cwd=farm.folder / "build",
                          input="./marker 0", expect=0).stdout)
    wait_until(lambda: "sbatch" in calls.read_text())
    farm.start_worker("--name", "slurm-41@node")
    assert "built for Linux on AArch64" in farm.job("wait", job, expect=2).output
