"""A long-lived farm: its clients, its state and how jobs share it."""
import re
import signal
import sqlite3
from contextlib import closing

from farm_support import held, marks_in, once_each
from support import wait_until


def test_submit_wait_fetch_and_a_second_job_without_modules(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker(slots=2, env={"THEIRS": "t"}, cwd="/")
    (tmp_path / "list").write_text("".join(
        f'test "$THEIRS $GIVEN $KEPT" = "t g " && {marker} {n}\n' for n in range(12)))
    arguments = ("--shared-fs", "--commands", "list", "--env", "GIVEN")
    first, second = (farm.job("submit", *arguments, env={"GIVEN": "g", "KEPT": "k"}, expect=0)
                     for _ in range(2))
    assert marks_in(first.profile) == once_each(12)
    assert first.summary["bytes"]["modules"] > 0 == second.summary["bytes"]["modules"]
    for command in ("wait", "fetch"):
        again = farm.job(command, 1, "--junit", "junit.xml", expect=0)
        assert again.profile.read_bytes() == first.profile.read_bytes()
    assert [job["exit_code"] for job in farm.status()["jobs"]] == [0, 0]
    shown = farm.covfarm("status", env={"COVFARM_ACCESS": farm.client_access}, expect=0)
    assert "12/12 tests" in shown.stdout
    for command in ("status", "wait", "fetch", "cancel"):
        assert "no job 9" in farm.client(command, 9, expect=2).stderr


def test_a_killed_coordinator_resumes_and_everyone_reconnects(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker(slots=3)
    job = farm.detach([f"{marker} 0; {held(tmp_path, 0)}", *(f"{marker} {n}" for n in range(1, 9))])
    waiter = farm.covfarm.start("wait", job, "--access", farm.client_access, "-o", "out")
    farm.await_passed(job, 8)
    farm.coordinator.stop(signal.SIGKILL)
    farm.start_coordinator()
    assert farm.status(job)["tests"]["passed"] == 8
    farm.release()
    farm.covfarm.finish(waiter, expect=0)
    assert marks_in(tmp_path / "out") == once_each(9)
    assert len((tmp_path / "started.0").read_text().split()) == 1


def test_a_job_outlives_its_submitter_and_can_be_cancelled(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker(slots=2)
    (tmp_path / "list").write_text(f"{marker} 0\n{marker} 1; {held(tmp_path, 1)}\n")
    submit = farm.covfarm.start("submit", "--access", farm.client_access, "--shared-fs",
                                "--commands", "list")
    farm.await_start(1)
    farm.await_passed(1, 1)
    submit.send_signal(signal.SIGINT)
    assert "covfarm wait 1" in farm.covfarm.finish(submit, expect=3).stderr
    assert "not done" in farm.client("fetch", 1, expect=3).stderr
    farm.client("cancel", 1, expect=0)
    job = farm.job("wait", 1, expect=3)
    assert "cancelled" in job.stderr and marks_in(job.profile) == once_each(1)


def test_priority_goes_first_and_equals_take_turns(farm, marker, tmp_path):
    farm.start_coordinator()

    def submit(name, *arguments):
        return farm.detach([f"{marker} {n}; echo {name} >> order" for n in range(24)], *arguments)

    jobs = [submit("a", "--owner", "a"), submit("b", "--owner", "b"), submit("u", "--priority", 1)]
    farm.start_worker()
    for job in jobs:
        farm.client("wait", job, expect=0)
    order = "".join((tmp_path / "order").read_text().split())
    assert order.rindex("u") < min(order.rindex("a"), order.rindex("b"))
    assert order.index("b") < order.rindex("a") and order.index("a") < order.rindex("b")


def test_recorded_times_put_the_longest_first(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker()
    (tmp_path / "list").write_text("".join(
        f"echo {n} >> order; {marker} {n}; sleep {n // 2 * 2}\n" for n in range(3)))
    for _ in range(2):
        farm.job("submit", "--shared-fs", "--commands", "list", expect=0)
    assert (tmp_path / "order").read_text().split()[:4] == ["0", "1", "2", "2"]


def test_an_idle_worker_takes_over_a_stuck_ones_unstarted_tests(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker()
    commands = [f"{marker} {n}" for n in range(60)]
    commands[20] += f"; {held(tmp_path, 20)}"
    job = farm.detach(commands)
    farm.await_start(20)
    farm.start_worker()
    farm.await_passed(job, 59)
    farm.release()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(60)


def test_old_jobs_expire_with_their_files_and_numbers_do_not_repeat(farm, marker):
    farm.start_coordinator("--keep-jobs", 1)
    farm.start_worker()
    log_sizes = []
    for number in (1, 2, 3):
        assert farm.detach([f"{marker} 0"]) == number
        farm.client("wait", number, expect=0)
        log_sizes.append((farm.state / "times.db-wal").stat().st_size)
    assert log_sizes[2] == log_sizes[1]
    wait_until(lambda: [folder.name for folder in (farm.state / "jobs").iterdir()] == ["3"])
    assert "expired" in farm.client("fetch", 2, expect=2).stderr


def test_jobs_expire_by_age_with_their_modules(farm, marker):
    farm.start_coordinator()
    farm.start_worker()
    for command in (f"{marker} 0", "true"):
        farm.client("wait", farm.detach([command]))
    farm.coordinator.stop(signal.SIGTERM)
    with closing(sqlite3.connect(farm.state / "state.db", isolation_level=None)) as database:
        database.execute("UPDATE jobs SET finished_ms = finished_ms - (4 - id) * 86400000 + 60000")
        farm.start_coordinator("--keep-days", 2)
        assert [job["id"] for job in farm.status()["jobs"]] == [2]
        assert not database.execute("SELECT * FROM module_pieces").fetchall()


def test_the_log_has_one_line_an_event_and_names_who_it_was(farm, marker, tmp_path):
    name = 'nœud "7"\nlevel=forged'
    first = farm.start_coordinator()
    worker = farm.start_worker("--name", name)
    job = farm.detach([f"{marker} 0; {held(tmp_path, 0)}"], "--owner", name)
    farm.await_start(0)
    for daemon in (first, worker):
        daemon.stop(signal.SIGKILL)
    second = farm.start_coordinator("--lease", 1)
    assert second.await_event("worker-lost")["worker"] == name
    farm.client("cancel", job, expect=0)
    assert second.await_event("cancel-requested")["credential"] == "client"
    submitted, = first.events("job-submitted")
    assert (submitted["owner"], submitted["suite"]) == (name, "commands from a pipe")
    line = (r"time=\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z level=(info|warning) event=[a-z-]+"
            r'( [a-z]+=([^\s"]+|"(\\.|[^"\\\n])*"))*\n')
    for daemon in farm.daemons:
        assert re.fullmatch(f"({line})+", daemon.log.read_text())


def test_results_wait_until_they_can_be_written(farm, marker):
    farm.start_coordinator()
    (farm.state / "jobs").write_text("in the way")
    farm.start_worker()
    job = farm.detach([f"{marker} 0"])
    wait_until(lambda: "cannot make" in (farm.status(job)["waiting_for"] or ""))
    farm.coordinator.stop(signal.SIGKILL)
    (farm.state / "jobs").unlink()
    farm.start_coordinator()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)


def test_a_folder_in_use_or_from_a_later_release_is_refused(farm):
    first = farm.start_coordinator()
    arguments = ("coordinator", "--state", farm.state, "--listen", "127.0.0.1:0")
    assert f"process {first.process.pid}" in farm.covfarm(*arguments, expect=2).stderr
    assert first.stop(signal.SIGTERM) == 0
    database = sqlite3.connect(farm.state / "state.db")
    database.execute("PRAGMA user_version = 999")
    database.close()
    assert "version 999" in farm.covfarm(*arguments, expect=2).stderr


def test_a_folder_on_nfs_gets_a_warning(farm, build):
    """No NFS server is at hand, so a preloaded library gives the file system's answer."""
    nfs = build("#include <sys/vfs.h>\n"
                "int fstatfs(int file, struct statfs *out) { out->f_type = 0x6969; return 0; }",
                "-shared", "-fPIC", name="nfs.so", instrument=())
    assert not farm.start_coordinator().events("state-on-network")
    farm.coordinator.stop(signal.SIGTERM)
    assert farm.start_coordinator(env={"LD_PRELOAD": nfs}).events("state-on-network")


def test_status_says_that_an_explained_job_ran_nothing(farm, marker):
    farm.start_coordinator()
    farm.start_worker()
    earlier = farm.detach([f"{marker} 0"], "--reusable")
    farm.client("wait", earlier, expect=0)
    explained = farm.detach([f"{marker} 0"], "--reuse", earlier, "--explain")
    farm.client("wait", explained, expect=0)
    assert "no test is run" in farm.client("status", explained, expect=0).stdout
    assert "no test is run" not in farm.client("status", earlier, expect=0).stdout
