"""Nothing waits for ever, and nothing grows without a limit."""
import os
import random
import select
import shutil
import signal
import socket
import urllib.request
import xml.etree.ElementTree as ElementTree
from contextlib import ExitStack, closing

import pytest

from farm_support import held, marks_in, once_each
from proxy import Proxy
from support import free_port, wait_until


@pytest.fixture
def project(tmp_path, marker):
    (tmp_path / "project").mkdir()
    shutil.copy(marker, tmp_path / "project")
    (tmp_path / "project/tests").write_text("./marker 0\n")
    return tmp_path / "project"


def test_a_redial_that_is_never_answered_is_given_up(farm, marker, tmp_path):
    farm.start_coordinator("--lease", 3)
    with closing(Proxy(farm.port)) as for_worker, closing(Proxy(farm.port)) as for_client:
        farm.launch("worker", "--access",
                    for_worker.access_file(farm.worker_access, tmp_path / "w"))
        (tmp_path / "tests").write_text(f"{held(tmp_path, 0)}; {marker} 0\n")
        submit = farm.covfarm.start(
            "submit", "--access", for_client.access_file(farm.client_access, tmp_path / "c"),
            "--shared-fs", "--commands", "tests", "-o", "out")
        farm.await_start(0)
        for proxy in for_worker, for_client:
            proxy.darken()
        farm.release()
        for proxy in for_worker, for_client:
            wait_until(lambda: proxy.accepted_in_the_dark)
            proxy.heal()
        farm.covfarm.finish(submit, expect=0, timeout=45)
    assert marks_in(tmp_path / "out") == once_each(1)


def test_a_transfer_that_takes_longer_than_a_lease_loses_none(farm, project, tmp_path):
    (project / "data").write_bytes(random.Random(1).randbytes(600_000))
    coordinator = farm.start_coordinator("--lease", 3)
    with closing(Proxy(farm.port, bytes_per_second=100_000)) as slow:
        farm.launch("worker", "--access", slow.access_file(farm.worker_access, tmp_path / "w"))
        done = farm.job("submit", "--commands", "tests", cwd=project, expect=0)
    assert marks_in(done.profile) == once_each(1) and not coordinator.events("worker-lost")


def test_an_upload_cannot_fill_the_disk(farm, project, tmp_path):
    """The namespace, and so the small disk, outlasts a coordinator."""
    restarting = ["bwrap", "--dev-bind", "/", "/", "--size", 24 << 20, "--tmpfs", farm.state,
                  "sh", "-c", 'for start in 1 2; do "$@" & echo $! > pid; wait; done', "sh"]
    farm.state.mkdir()
    coordinator = farm.start_coordinator(prefix=restarting)
    inside = f"/proc/{wait_until((tmp_path / 'pid').read_text).strip()}/root{farm.state}"
    farm.client_access = shutil.copy(f"{inside}/client.access", tmp_path)
    farm.worker_access = shutil.copy(f"{inside}/worker.access", tmp_path)
    farm.start_worker()
    (project / "large").write_bytes(random.Random(1).randbytes(30 << 20))
    assert "no room" in farm.job("submit", "--commands", "tests", cwd=project, expect=2).stderr
    (project / "large").unlink()
    farm.job("submit", "--commands", "tests", cwd=project, expect=0)
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
    wait_until(lambda: len(coordinator.events("listening")) == 2)
    farm.job("submit", "--commands", "tests", cwd=project, expect=0)


@pytest.mark.parametrize("door, greeting", [("tls", b""), ("tls", b"\x16"), ("http", b""),
                                            ("http", b"GET")])
def test_idle_connections_starve_nobody(farm, marker, door, greeting):
    http = free_port()
    farm.start_coordinator("--http", f"127.0.0.1:{http}", prefix=["prlimit", "--nofile=400:400"])
    with ExitStack() as stack:
        closed = select.poll()
        for _ in range(500):
            idle = stack.enter_context(
                socket.create_connection(("127.0.0.1", farm.port if door == "tls" else http)))
            idle.sendall(greeting)
            closed.register(idle, select.POLLRDHUP)
        wait_until(lambda: len(closed.poll(0)) >= 300)
        farm.start_worker()
        farm.job("wait", farm.detach([f"{marker} 0"]), expect=0)
        assert urllib.request.urlopen(f"http://127.0.0.1:{http}/healthz").status == 200
    assert farm.coordinator.events("idle-connections-closed")


def test_a_job_keeps_a_bounded_amount_of_output(covfarm, marker, tmp_path):
    (tmp_path / "noise").write_text("first\n" + "x" * 70_000 + "\nlast\n")
    with open(tmp_path / "log", "w") as log:
        job = covfarm.run([f"{marker} 0"] + [f"cat noise; exit 1 # {n}" for n in range(600)],
                          "--junit", "out.xml", stdout=log, expect=1)
    outputs = [failure.text for failure in ElementTree.parse(tmp_path / "out.xml").iter("failure")]
    assert len(outputs) == 600 and len(job.problems("output-dropped")) == 1
    assert all(output.startswith("first") and "last" in output for output in outputs)
    assert 31 << 20 < sum(map(len, outputs)) < 33 << 20
