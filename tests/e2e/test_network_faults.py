"""Real processes on separate hosts, over TLS. Whatever goes wrong, the profile has the bytes of a
quiet run's."""
import signal
from contextlib import suppress

import psutil
import pytest
from farm_support import MARKER, marks_in, once_each
from hosts import NetworkFarm
from support import wait_until

TESTS = 12
GATED = (4, 5)  # they keep both of a worker's slots until its gate opens
LEASE = ("--lease", 3)


@pytest.fixture
def farm(covfarm):
    with NetworkFarm(covfarm) as farm:
        yield farm
        print(farm.logs())


@pytest.fixture(scope="module")
def marker(build):
    """Its counts take several pages, so a full disk has no room for them."""
    return build(MARKER + "volatile int yes = 1; __attribute__((constructor)) void bulk(void) {"
                 + "if (yes) yes = 1;" * 3000 + "}", name="marker")


class Suite:
    """Test N counts mark N. The gated ones wait, before or after that, for their worker's gate."""

    def __init__(self, farm, marker):
        self.farm = farm
        self.marker = marker

    def submit(self, count_first=True):
        def command(n):
            steps = [f"{self.marker} {n}"]
            if n in GATED:
                steps.insert(count_first, f"touch started.$WORKER.{n}; "
                             "until test -e gate.$WORKER; do sleep 0.05; done")
            return "; ".join([*steps, f"touch ended.$WORKER.{n}"])

        self.job = self.farm.detach(map(command, range(TESTS)))

    def await_gated(self, step, worker):
        wait_until(lambda: all((self.farm.folder / f"{step}.{worker}.{n}").exists() for n in GATED))

    def open_gate(self, worker):
        (self.farm.folder / f"gate.{worker}").touch()

    def assert_quiet_result(self):
        done = self.farm.job("wait", self.job, expect=0)
        assert done.summary["complete"] and done.summary["tests"]["passed"] == TESTS
        assert marks_in(done.profile) == once_each(TESTS)
        quiet = self.farm.covfarm.run([f"{self.marker} {n}" for n in range(TESTS)], expect=0)
        assert done.profile.read_bytes() == quiet.profile.read_bytes()
        return done


@pytest.fixture
def suite(farm, marker):
    return Suite(farm, marker)


def tree_of(daemon):
    root = psutil.Process(daemon.process.pid)
    return [root, *root.children(recursive=True)]


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def start_midway(farm, suite, *worker_arguments, count_first=True, **worker_options):
    """Returns the worker "first", once it has delivered some tests and is in the gated ones."""
    first = farm.start_worker("first", *worker_arguments, **worker_options)
    suite.submit(count_first)
    suite.await_gated("started", "first")
    farm.await_passed(suite.job, min(GATED))
    return first


def await_return(farm, name):
    wait_until(lambda: name in [worker["name"] for worker in farm.status()["workers"]], 60)


def test_results_from_behind_a_partition_come_too_late(farm, suite):
    coordinator = farm.start_coordinator("--lease", 5)
    first = start_midway(farm, suite)
    first.host.lose_packets(100)
    suite.open_gate("first")
    suite.await_gated("ended", "first")
    farm.start_worker("second")
    suite.await_gated("started", "second")
    first.host.lose_packets(0)
    assert coordinator.await_event("delta-refused")["worker"] == "first"
    await_return(farm, "first")
    suite.open_gate("second")
    suite.assert_quiet_result()


def test_a_partition_shorter_than_the_lease_reruns_nothing(farm, suite):
    coordinator = farm.start_coordinator("--lease", 600)
    first = start_midway(farm, suite)
    first.host.lose_packets(100)
    suite.open_gate("first")
    suite.await_gated("ended", "first")
    wait_until(first.host.packets_lost)
    first.host.lose_packets(0)
    suite.assert_quiet_result()
    assert not coordinator.events("worker-lost") and not coordinator.events("delta-refused")


def test_packet_loss(farm, suite):
    farm.start_coordinator("--lease", 10)
    hosts = []
    for name in ("first", "second"):
        suite.open_gate(name)
        hosts.append(farm.start_worker(name, slots=1).host)
        hosts[-1].lose_packets(20)
    farm.await_workers(2)
    suite.submit()
    suite.assert_quiet_result()
    assert sum(host.packets_lost() for host in hosts) > 0


@pytest.mark.parametrize("with_its_tests", [True, False])
def test_a_frozen_worker_wakes_while_its_tests_are_rerun(farm, suite, with_its_tests):
    farm.start_coordinator(*LEASE)
    first = start_midway(farm, suite)
    frozen = tree_of(first)[:None if with_its_tests else 1]
    signal_all(frozen, signal.SIGSTOP)
    try:
        suite.open_gate("first")
        farm.start_worker("second")
        suite.await_gated("started", "second")
    finally:
        signal_all(frozen, signal.SIGCONT)
    first.await_event("leases-lapsed")
    await_return(farm, "first")
    suite.open_gate("second")
    suite.assert_quiet_result()


def test_a_full_disk_on_a_worker_fails_no_test(farm, suite):
    coordinator = farm.start_coordinator()
    disk = farm.add_disk("scratch")
    start_midway(farm, suite, "--spool", disk.path, env={"TMPDIR": disk.path}, count_first=False)
    disk.fill()
    suite.open_gate("first")
    assert coordinator.await_event("worker-set-aside")["worker"] == "first"
    suite.open_gate("second")
    farm.start_worker("second")
    problem, = suite.assert_quiet_result().problems("worker-set-aside")
    assert "full" in problem["message"] or "No space" in problem["message"]


def test_a_full_disk_on_the_coordinator_loses_nothing(farm, suite):
    disk = farm.add_disk("state")
    coordinator = farm.start_coordinator()
    start_midway(farm, suite)
    disk.fill()
    suite.open_gate("first")
    assert "full" in coordinator.await_event("store-failed")["cause"]
    disk.free()
    coordinator.await_event("store-recovered")
    suite.assert_quiet_result()


def test_kill_9_of_a_worker(farm, suite):
    coordinator = farm.start_coordinator(*LEASE)
    first = start_midway(farm, suite)
    orphans = tree_of(first)[1:]
    first.stop(signal.SIGKILL)
    suite.open_gate("second")
    farm.start_worker("second")
    suite.assert_quiet_result()
    assert coordinator.events("worker-lost")[0]["worker"] == "first"
    wait_until(lambda: not any(map(is_alive, orphans)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_kill_9_of_the_coordinator_with_results_on_the_way(farm, suite):
    coordinator = farm.start_coordinator()
    start_midway(farm, suite)
    coordinator.process.send_signal(signal.SIGSTOP)
    suite.open_gate("first")
    suite.await_gated("ended", "first")
    coordinator.stop(signal.SIGKILL)
    coordinator = farm.start_coordinator()
    suite.assert_quiet_result()
    assert not coordinator.events("delta-refused")


def test_kill_9_of_everything_at_once(farm, suite):
    coordinator = farm.start_coordinator(*LEASE)
    scratch = farm.add_disk("scratch").path  # nobody will be left to clean up
    first = start_midway(farm, suite, "--spool", scratch, env={"TMPDIR": scratch})
    signal_all([*tree_of(first), *tree_of(coordinator)], signal.SIGKILL)
    coordinator.process.wait()
    farm.start_coordinator(*LEASE)
    suite.open_gate("second")
    farm.start_worker("second")
    suite.assert_quiet_result()
    assert not (farm.folder / "ended.second.0").exists()
