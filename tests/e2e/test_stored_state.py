"""Damage costs one job or one cache, nothing is thrown away, and a backup brings a farm back."""
import random
import shutil
import signal
import sqlite3
import stat
from contextlib import closing

import pytest

from farm_support import held, marks_in, once_each


@pytest.fixture
def running(farm, marker):
    """A farm with a worker, on which job 1 is finished."""
    farm.start_coordinator()
    farm.start_worker(slots=2)
    farm.first = farm.job("wait", farm.detach([f"{marker} 0"]), expect=0)
    return farm


def open_job(farm, marker):
    """It has one test done, and one that waits for farm.release()."""
    job = farm.detach([f"{marker} 0", f"{held(farm.folder, 1)}; {marker} 1"])
    farm.await_passed(job, 1)
    return job


def flip_a_bit(file, place):
    data = bytearray(file.read_bytes())
    data[place] ^= 2
    file.write_bytes(data)


def ship(farm, marker, expect=0):
    project = farm.folder / "project"
    project.mkdir(exist_ok=True)
    shutil.copy2(marker, project)
    return farm.job("submit", "--commands", "-", input="./marker 0\n", cwd=project, expect=expect)


def test_a_flipped_bit_in_stored_counts_costs_that_job(running, marker):
    job = open_job(running, marker)
    running.coordinator.stop(signal.SIGTERM)
    with closing(sqlite3.connect(running.state / "state.db")) as state:
        [[counts]] = state.execute("SELECT counts FROM counts")
    store = running.state / "state.db"
    flip_a_bit(store, store.read_bytes().index(counts) + len(counts) - 4)
    assert running.start_coordinator().await_event("job-damaged")["job"] == str(job)
    lost = running.job("wait", job, expect=3)
    assert f"job {job} is lost" in lost.stderr and not lost.profile.exists()
    assert marks_in(running.job("fetch", 1, expect=0).profile) == once_each(1)
    assert marks_in(ship(running, marker).profile) == once_each(1)


def test_damage_that_shows_only_at_the_end_of_a_job(running, marker):
    job = running.detach([f"{marker} 0 fail", f"{held(running.folder, 1)}; {marker} 1"])
    running.await_failed(job, 1)
    with closing(sqlite3.connect(running.state / "state.db")) as state, state:
        state.execute("UPDATE counts SET checksum = checksum + 1")
    running.release()
    assert "counts of some failed tests" in running.job("wait", job, expect=3).stderr


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(file.read_bytes()[:100]),
                                    lambda file: flip_a_bit(file, -20),
                                    lambda file: file.unlink()], ids=["cut", "flipped", "gone"])
def test_a_damaged_profile_is_not_handed_out(running, damage):
    damage(running.state / "jobs/1/profile.profdata")
    fetched = running.job("fetch", 1, expect=3)
    assert "profile.profdata of job 1 is" in fetched.stderr and not fetched.profile.exists()


@pytest.mark.parametrize("fate", ["removed", "emptied", "overwritten"])
def test_finished_files_outlive_the_store(running, marker, fate):
    running.coordinator.stop(signal.SIGTERM)
    for file in running.state.glob("state.db*"):
        file.unlink()
    if fate != "removed":
        (running.state / "state.db").write_bytes(b"" if fate == "emptied" else b"x" * 8192)
    if fate == "overwritten":
        refused = running.covfarm("coordinator", "--state", running.state, "--listen",
                                  "127.0.0.1:0", expect=2)
        assert "covfarm restore" in refused.stderr
        (running.state / "state.db").unlink()
    running.start_coordinator().await_event("job-orphaned")
    assert ship(running, marker).summary["job"] == 2
    running.coordinator.stop(signal.SIGTERM)
    running.start_coordinator()
    [kept] = running.state.glob("orphaned/1.*/profile.profdata")
    assert kept.read_bytes() == running.first.profile.read_bytes()


@pytest.mark.parametrize("cache, start", [("trees.db", 0), ("trees.db", 8192), ("times.db", 0)])
def test_a_damaged_cache_is_set_aside(running, marker, cache, start):
    ship(running, marker)
    running.coordinator.stop(signal.SIGTERM)
    with closing(sqlite3.connect(running.state / cache)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with open(running.state / cache, "r+b") as file:
        file.seek(start)
        file.write(random.Random(1).randbytes(5 * 4096))
    running.start_coordinator()
    assert marks_in(ship(running, marker).profile) == once_each(1)
    assert running.coordinator.await_event("cache-damaged")["file"].endswith(cache)
    assert (running.state / f"{cache}.damaged").exists()


def test_a_backup_of_a_running_farm_brings_it_back(running, marker, tmp_path):
    covfarm, state = running.covfarm, running.state
    job = open_job(running, marker)
    assert "2 jobs" in covfarm("backup", "--state", state, "the báckup", expect=0).stderr
    assert stat.S_IMODE((tmp_path / "the báckup").stat().st_mode) == 0o600
    running.release()
    running.job("wait", job, expect=0)
    later = running.detach([f"{marker} 0"])
    assert "not empty" in covfarm("restore", "--state", state, "the báckup", expect=2).stderr

    running.coordinator.stop(signal.SIGKILL)
    shutil.rmtree(state)
    covfarm("restore", "--state", state, "the báckup", expect=0)
    running.start_coordinator()  # the worker still has its access file, and lives on
    assert marks_in(running.job("wait", job, expect=0).profile) == once_each(2)
    assert running.job("fetch", 1).profile.read_bytes() == running.first.profile.read_bytes()
    assert running.detach([f"{marker} 0"]) > later
    assert not list(tmp_path.glob("the báckup?*"))


def test_a_damaged_backup_restores_nothing(running, tmp_path):
    covfarm, backup = running.covfarm, tmp_path / "backup"
    covfarm("backup", "--state", running.state, backup, expect=0)
    backup.write_bytes(backup.read_bytes().replace(b"BEGIN CERT", b"BEGIN CURT"))
    (tmp_path / "text").write_text("not a backup\n" * 100)
    for file, code, message in ((backup, 3, "is damaged"), ("text", 2, "not a file that"),
                                (running.state / "times.db", 2, "not a file that"),
                                ("absent", 2, "unable to open")):
        assert message in covfarm("restore", "--state", "new", file, expect=code).stderr
        assert not list((tmp_path / "new").iterdir())
    assert "outside" in covfarm("backup", "--state", running.state, running.state / "state.db",
                                expect=2).stderr
    assert "state folder" in covfarm("backup", "--state", "new", "other", expect=2).stderr


def test_a_number_that_is_given_out_again_fools_nobody(farm, marker, tmp_path):
    farm.start_coordinator().stop(signal.SIGTERM)
    shutil.copytree(farm.state, tmp_path / "copy")
    farm.start_coordinator()
    worker = farm.start_worker(slots=2)
    (tmp_path / "tests").write_text(f"{held(tmp_path, 0)}; {marker} 0\n")
    first = farm.covfarm.start("submit", "--access", farm.client_access, "--shared-fs", "--env",
                               "MARK=1", "--commands", "tests", "-o", "first")
    farm.await_start(0)
    for process in first, worker.process:
        process.send_signal(signal.SIGSTOP)
    farm.coordinator.stop(signal.SIGKILL)
    shutil.rmtree(farm.state)
    shutil.copytree(tmp_path / "copy", farm.state)
    farm.start_coordinator()
    assert farm.detach([f"{marker} $MARK"], "--env", "MARK=2") == 1
    worker.process.send_signal(signal.SIGCONT)
    assert marks_in(farm.job("wait", 1, expect=0).profile) == {2: 1}
    first.send_signal(signal.SIGCONT)
    assert "now another job's" in farm.covfarm.finish(first, expect=2).stderr
    assert not (tmp_path / "first").exists()
