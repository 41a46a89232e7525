"""Each fault on a farm has an owner: a worker, a test or the job."""
import signal
import time

import psutil
from farm_support import held, marks_in, once_each
from support import wait_until


def test_a_worker_on_which_everything_fails_is_set_aside(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker("--name", "sick", env={"SICK": "1"})
    farm.start_worker("--name", "well")
    farm.await_workers(2)
    # The healthy one may not finish the job before the sick one has had a turn.
    job = farm.detach([f'{marker} {n}; test -z "$SICK" || {{ echo >> failures; exit 1; }}; '
                       "until test -e failures; do sleep 0.05; done; sleep 0.1" for n in range(40)])
    done = farm.job("wait", job, expect=0)
    assert marks_in(done.profile) == once_each(40)
    assert done.problems("worker-set-aside")[0]["message"].startswith("sick: every test fails")


def test_an_expected_failure_does_not_vouch_for_a_worker_without_the_build(farm, marker, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/lit.cfg").write_text(
        "import lit.formats, os\n"
        "config.name, config.suffixes = 's', ['.t']\n"
        "config.test_format = lit.formats.ShTest()\n"
        "config.substitutions.append(('%marker', os.environ['MARKER']))\n")
    for n in range(8):
        (tmp_path / f"suite/{n}.t").write_text(
            f"XFAIL: *\nRUN: %marker {n} fail\n" if n % 2 else f"RUN: %marker {n}\n")
    coordinator = farm.start_coordinator()
    farm.start_worker("--name", "sick", slots=8, env={"MARKER": "/missing"})
    farm.await_workers(1)  # the first to join gets the listing
    well = farm.start_worker(env={"MARKER": marker})
    farm.await_workers(2)
    well.process.send_signal(signal.SIGSTOP)  # so that the sick one gets most of the tests
    submit = farm.covfarm.start("submit", "--access", farm.client_access, "--shared-fs", "--lit",
                                "suite", "--lit-program", "/usr/lib/llvm-19/build/utils/lit/lit.py",
                                "-o", "out")
    assert coordinator.await_event("delta-refused")["worker"] == "sick"
    well.process.send_signal(signal.SIGCONT)
    farm.covfarm.finish(submit, expect=0)
    assert marks_in(tmp_path / "out") == once_each(8)


def test_tests_that_fail_everywhere_fail_and_count_once(farm, marker):
    farm.start_coordinator()
    farm.start_worker()
    farm.start_worker()
    farm.await_workers(2)
    done = farm.job("wait", farm.detach([f"{marker} {n} fail" for n in range(12)]), expect=1)
    assert done.summary["tests"]["failed"] == 12 and marks_in(done.profile) == once_each(12)
    assert not done.problems("worker-set-aside")


def test_paths_need_to_exist_only_on_a_worker(farm, marker, tmp_path):
    real, seen = tmp_path / "real", tmp_path / "seen"
    real.mkdir()
    seen.mkdir()
    (real / "list").write_text(f"{marker} 0\n")
    farm.start_coordinator()
    farm.start_worker("--name", "blind")
    job = int(farm.client("submit", "--shared-fs", "--detach", "--commands", seen / "list").stdout)
    wait_until(lambda: "blind" in (farm.status(job)["waiting_for"] or ""))
    assert f"{seen}/list" in farm.status(job)["waiting_for"]
    shown = farm.client("status", expect=0).stdout
    assert "waiting for a worker" in shown and "listing the tests" not in shown
    assert "\n         blind: " in shown and f"\n       set aside for job {job}: " in shown
    farm.start_worker(prefix=["bwrap", "--dev-bind", "/", "/", "--bind", real, seen])
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)


def test_a_job_that_no_worker_can_serve_ends_with_the_reason(farm, tmp_path):
    farm.start_coordinator("--patience", 0)
    job = int(farm.client("submit", "--shared-fs", "--detach", "--commands", "missing").stdout)
    assert farm.status(job)["waiting_for"] == "no worker is connected"
    farm.start_worker()
    assert f"{tmp_path}/missing" in farm.client("wait", job, expect=2).stderr


def test_a_test_that_keeps_killing_its_worker_is_given_up(farm, marker, tmp_path):
    farm.start_coordinator("--lease", 1)
    killer = f"{marker} 3; kill -9 $(cat worker.pid); sleep 600"
    job = farm.detach([killer, *(f"{marker} {n}" for n in range(3))])
    script = 'echo $$ > worker.pid; exec "$@"'
    worker = None

    def is_done():
        nonlocal worker
        if not worker or worker.process.poll() is not None:
            worker = farm.start_worker(prefix=["sh", "-c", script, "sh"])
        return farm.status(job)["state"] == "done"

    wait_until(is_done, 100)
    done = farm.job("fetch", job, expect=3)
    assert [problem["test"] for problem in done.problems("kills-worker")] == [killer]
    assert marks_in(done.profile) == once_each(3)


def test_sigterm_sends_what_is_finished_and_gives_back_the_rest(farm, marker, tmp_path):
    farm.start_coordinator("--lease", 3600)
    first = farm.start_worker()
    job = farm.detach([f"{marker} 0", f"{marker} 1", f"{marker} 2; {held(tmp_path, 2)}"])
    farm.await_start(2)
    assert first.stop(signal.SIGTERM) == 75
    tests = farm.status(job)["tests"]
    assert (tests["passed"], tests["queued"]) == (2, 1)
    farm.release()
    second = farm.start_worker()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(3)
    assert second.stop(signal.SIGINT) == 0


def test_a_worker_drains_without_its_coordinator_and_a_second_signal_ends_it(farm, tmp_path):
    farm.start_coordinator()
    patient, hurried = farm.start_worker(), farm.start_worker()
    farm.detach([held(tmp_path, 0), held(tmp_path, 1)])
    farm.await_start(0)
    farm.await_start(1)
    farm.coordinator.process.send_signal(signal.SIGSTOP)
    for worker in (patient, hurried):
        worker.process.send_signal(signal.SIGTERM)
        worker.await_event("draining")
    assert hurried.stop(signal.SIGTERM) == 75 and not hurried.events("worker-stopped")
    assert patient.process.wait(30) == 75 and patient.events("worker-stopped")
    tests = [int((tmp_path / f"started.{n}").read_text()) for n in range(2)]
    wait_until(lambda: not any(map(psutil.pid_exists, tests)))


def test_a_frozen_coordinator_blames_no_worker(farm, marker, tmp_path):
    coordinator = farm.start_coordinator("--lease", 2)
    worker = farm.start_worker()
    job = farm.detach([f"{marker} 0; {held(tmp_path, 0)}"])
    farm.await_start(0)
    coordinator.process.send_signal(signal.SIGSTOP)
    worker.await_event("leases-lapsed")
    worker.process.send_signal(signal.SIGSTOP)  # or its poll could be heard first
    time.sleep(0.5)  # the coordinator's leases last a tenth longer
    coordinator.process.send_signal(signal.SIGCONT)
    coordinator.await_event("stalled")
    worker.process.send_signal(signal.SIGCONT)
    farm.release()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)
    assert not coordinator.events("worker-lost")


def test_a_deadline_passes_without_workers_and_across_a_restart(farm):
    farm.start_coordinator()
    job = farm.detach(["true"], "--deadline", 1)
    farm.coordinator.stop(signal.SIGKILL)
    farm.start_coordinator()
    assert "passed, and no worker is connected" in farm.job("wait", job, expect=3).stderr


def test_a_worker_is_not_idle_while_another_lists_the_tests(farm, marker, tmp_path):
    (tmp_path / "lit.cfg").write_text(f"import lit.formats, os\nos.system({held(tmp_path, 0)!r})\n"
                                      "config.suffixes = ['.test']\n"
                                      "config.test_format = lit.formats.ShTest()\n")
    (tmp_path / "a.test").write_text(f"RUN: {marker} 0\n")
    farm.start_coordinator()
    farm.start_worker()
    job = int(farm.client("submit", "--shared-fs", "--detach", "--lit", "a.test", expect=0).stdout)
    farm.await_start(0)
    second = farm.start_worker("--idle-exit", 0)
    wait_until(lambda: second.events("idle-exit")
               or len((tmp_path / "started.0").read_text().split()) == 2)
    assert not second.events("idle-exit")
    farm.release()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)
    assert second.process.wait(30) == 0


def test_an_idle_worker_leaves(farm):
    farm.start_coordinator()
    assert farm.start_worker("--idle-exit", 0.2).process.wait(30) == 0
    farm.await_workers(0)
