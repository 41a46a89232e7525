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


@pytest.mark.parametrize("options, env", [
    (["--fleet-option=--clusters=east", "--fleet-option=--cluster-constraint=x"], {}),
    (["--fleet-option=-Meast"], {"SBATCH_CLUSTERS": "west", "SQUEUE_PARTITION": "other"}),
    ([], {"SBATCH_CLUSTERS": "east", "SBATCH_WAIT": "1"})])
def test_all_three_commands_go_to_the_same_cluster(farm, tmp_path, options, env):
    (tmp_path / "queue").touch()
    calls = tmp_path / "calls"
    calls.touch()
    for name, body in SCRIPTS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{NOTE}{body}\n")
        (tmp_path / name).chmod(0o755)
    farm.start_coordinator("--fleet", "slurm", "--fleet-max", 1, *options,
                           env={"PATH": f"{tmp_path}:{os.environ['PATH']}", **env})
    job = farm.detach(["true"])
    wait_until(lambda: "sbatch" in calls.read_text())
    farm.client("cancel", job)
    wait_until(lambda: "scancel" in calls.read_text())
    assert set(calls.read_text().splitlines()) == {f"{name} east " for name in SCRIPTS}
