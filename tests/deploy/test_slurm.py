"""The fleet and the batch script on a real slurmctld, slurmd and munge, with one node of 8 CPUs."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from farm_support import held, marks_in, once_each
from support import (COVFARM, ROOT, assert_same_profile, free_port, reference_run, tool,
                     wait_until)

CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={run}/munge.socket
StateSaveLocation={run}/state
SlurmdSpoolDir={run}/spool
SlurmctldPidFile={run}/slurmctld.pid
SlurmdPidFile={run}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture(scope="module")
def cluster(daemons):
    run = Path("/run/test-slurm")
    (run / "state").mkdir(parents=True)
    (run / "slurm.conf").write_text(CONFIG.format(run=run, ports=[free_port(), free_port()]))
    tool("mungekey", "--create", "--keyfile", run / "munge.key")
    daemons("munged", "--foreground", *(f"--{name}-file={run}/munge.{name}"
                                        for name in ("key", "pid", "seed")),
            f"--socket={run}/munge.socket")
    wait_until((run / "munge.socket").exists)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(run / "slurm.conf"))
        patch.setenv("PATH", f"{COVFARM.parent}:{os.environ['PATH']}")
        daemons("slurmctld", "-D", "-i")
        daemons("slurmd", "-D")
        wait_until(lambda: subprocess.run(["sinfo", "-ho", "%t"], capture_output=True).stdout
                   == b"idle\n", 90)
        yield


@pytest.fixture(autouse=True)
def empty_queue(cluster):
    yield
    tool("scancel", "--user=root")
    set_partition("UP")
    wait_until(lambda: not queue(), 60)


def queue(*options):
    return tool("squeue", "-ho", "%A", *options).split()


def set_partition(state):
    tool("scontrol", "update", "PartitionName=main", f"State={state}")


def start_fleet(farm, *options, workers=4):
    return farm.start_coordinator("--fleet", "slurm", "--fleet-max", workers, "--fleet-slots", 2,
                                  "--fleet-idle", 3, *options)


def await_jobs(farm, count, unlike=None):
    """Waits until that many Slurm jobs run two tests each, and returns them."""
    def busy():
        jobs = {worker["name"].removeprefix("slurm-").partition("@")[0]
                for worker in farm.status()["workers"] if worker["running"] == 2}
        return len(jobs) == count and unlike not in jobs and jobs
    return wait_until(busy, 60)


def await_reason(farm, job, text):
    wait_until(lambda: text in (farm.status(job)["waiting_for"] or ""), 60)


def test_workers_go_from_none_to_four_and_back_through_a_scancel(farm, marker):
    coordinator = start_fleet(farm)
    assert queue() == []
    # Each counts before it is held, so the cancelled attempts have counts that must not be kept.
    job = farm.detach([f"{marker} {n}; {held(farm.folder, n)}" for n in range(40)])
    first = await_jobs(farm, 4)
    assert first == set(queue())

    victim = min(first)
    tool("scancel", victim)
    assert len(await_jobs(farm, 4, unlike=victim) - first) == 1
    farm.release()

    done = farm.job("wait", job, expect=0)
    assert marks_in(done.profile) == once_each(40)
    assert_same_profile(done.profile, reference_run([f"{marker} {n}" for n in range(40)],
                                                    farm.folder))
    assert sum(len(file.read_text().split()) for file in farm.folder.glob("started.*")) >= 42
    wait_until(lambda: not queue())
    assert farm.status()["workers"] == []
    assert len(coordinator.events("fleet-submitted")) == 5
    assert coordinator.events("fleet-failed") == []


def test_a_restarted_coordinator_finds_its_workers(farm, marker):
    start_fleet(farm, workers=2)
    job = farm.detach([f"{marker} {n}; {held(farm.folder, n)}" for n in range(12)])
    before = await_jobs(farm, 2)
    farm.coordinator.stop(signal.SIGKILL)
    coordinator = start_fleet(farm, workers=3)
    assert before < await_jobs(farm, 3)
    farm.release()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(12)
    assert len(coordinator.events("fleet-submitted")) == 1


def test_a_refusing_sbatch_is_quoted_and_tried_again(farm, marker):
    set_partition("DRAIN")
    start_fleet(farm)
    job = farm.detach([f"{marker} 0"])
    await_reason(farm, job, "Required partition not available")
    set_partition("UP")
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)


def test_pending_workers_are_explained_and_taken_back(farm):
    start_fleet(farm, "--fleet-option=--hold")
    job = farm.detach(["true"])
    await_reason(farm, job, "is pending (JobHeld")
    assert len(queue()) == 1
    farm.client("cancel", job)
    wait_until(lambda: not queue())
    assert farm.coordinator.events("fleet-failed") == []


def test_workers_that_cannot_start_are_named(farm):
    log = farm.folder / "worker.log"
    start_fleet(farm, "--fleet-program", "/no where/covfarm", f"--fleet-option=--output={log}")
    await_reason(farm, farm.detach(["true"]), "ended before its worker joined")
    wait_until(lambda: "/no where/covfarm: not found" in log.read_text())


def test_a_job_that_no_node_can_run_ends(farm):
    start_fleet(farm)
    done = farm.job("wait", farm.detach(["true"] * 20, "--directory", "/no/such/folder"))
    assert done.code in (2, 3) and "/no/such/folder" in done.output, done.output


def batch(folder, commands, *options):
    (folder / "tests.txt").write_text("".join(f"{command}\n" for command in commands))
    return subprocess.Popen(
        ["sbatch", "--wait", "--ntasks=3", "--cpus-per-task=2", "--output=batch.log",
         ROOT / "deploy/slurm/covfarm.sbatch", "--commands", "tests.txt", "-o", "out.profdata",
         "--summary", "out.json", *options], cwd=folder)


def test_the_batch_script_needs_no_daemon(tmp_path, marker):
    commands = [f"{marker} {n}; {held(tmp_path, n)}" for n in range(19)] + [f"{marker} 19 fails"]
    sbatch = batch(tmp_path, commands)
    wait_until(lambda: len(list(tmp_path.glob("started.*"))) == 6, 60)
    (tmp_path / "go").touch()
    assert sbatch.wait(120) == 1, (tmp_path / "batch.log").read_text()
    assert marks_in(tmp_path / "out.profdata") == once_each(20)
    assert "CANCELLED" not in (tmp_path / "batch.log").read_text()


def test_the_batch_script_writes_what_it_has_when_warned(tmp_path, marker):
    sbatch = batch(tmp_path, [f"{marker} 0", held(tmp_path, 1)])
    wait_until((tmp_path / "started.1").exists, 60)
    tool("scancel", "--batch", "--signal=TERM", *queue())
    assert sbatch.wait(120) == 3, (tmp_path / "batch.log").read_text()
    assert json.loads((tmp_path / "out.json").read_text())["complete"] is False


def test_the_batch_script_passes_on_bad_usage(tmp_path):
    assert batch(tmp_path, ["true"], "--no-such-option").wait(120) == 2
    assert "--no-such-option" in (tmp_path / "batch.log").read_text()
