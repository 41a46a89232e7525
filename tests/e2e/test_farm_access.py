"""Who may do what on a farm."""
import re
import resource
import signal
import socket
import ssl
import struct
from contextlib import ExitStack

import psutil
import pytest

from farm_support import held
from support import wait_until


def secrets_of(farm):
    tokens = [re.search(r"token=(\S+)", access.read_text())[1]
              for access in (farm.worker_access, farm.client_access)]
    return [*tokens, "PRIVATE KEY"]


def test_each_credential_has_one_role(farm):
    farm.start_coordinator()
    refused = farm.covfarm("submit", "--access", farm.worker_access, "--shared-fs", "--commands",
                           "list", expect=4)
    assert "takes a client's" in refused.stderr
    assert "takes a worker's" in farm.covfarm("worker", "--access", farm.client_access,
                                              expect=4).stderr
    assert farm.status() == {"jobs": [], "workers": []}


def test_revoking_ends_a_running_worker(farm):
    farm.start_coordinator()
    worker = farm.start_worker()
    farm.await_workers(1)
    farm.covfarm("credential", "revoke", "worker", "--state", farm.state, expect=0)
    assert worker.process.wait(30) == 4 and "revoked" in worker.log.read_text()


def test_another_farms_access_file_is_turned_away(farm, tmp_path):
    farm.start_coordinator().stop(signal.SIGTERM)
    farm.state.rename(tmp_path / "other")
    farm.start_coordinator()
    for command, role in (("status", "client"), ("worker", "worker")):
        refused = farm.covfarm(command, "--access", tmp_path / f"other/{role}.access", expect=4)
        assert "TLS handshake" in refused.stderr


def test_new_certificates_end_a_running_worker(farm):
    farm.start_coordinator("--lease", 3)
    worker = farm.start_worker()
    farm.await_workers(1)
    farm.coordinator.stop(signal.SIGTERM)
    for name in ("certificates", "credentials"):
        (farm.state / name).unlink()
    farm.start_coordinator()
    assert worker.process.wait(30) == 4
    assert "TLS handshake" in worker.await_event("worker-stopped")["cause"]
    farm.start_worker()
    farm.await_workers(1)


def test_a_coordinator_that_is_not_there_is_exit_4(farm):
    farm.start_coordinator().stop(signal.SIGTERM)
    assert f"127.0.0.1:{farm.port}" in farm.client("status", expect=4).stderr


def test_no_secret_shows_in_logs_command_lines_or_tests(farm, marker, tmp_path):
    farm.start_coordinator()
    worker = farm.launch("worker", env={"COVFARM_ACCESS": farm.worker_access})
    job = farm.detach([f"{marker} 0; env > environment; {held(tmp_path, 0)}"], "--env", "PIN=4711x")
    farm.await_start(0)
    process = psutil.Process(worker.process.pid)
    lines = [each.cmdline() for each in (process, *process.children(recursive=True)[:3])]
    farm.release()
    farm.client("wait", job, expect=0)
    environment = (tmp_path / "environment").read_text()
    for secret in (*secrets_of(farm), "COVFARM_ACCESS"):
        assert secret not in farm.logs() + str(lines) + environment
    assert "4711x" in environment and "4711x" not in farm.logs() + str(lines)
    assert all(path.stat().st_mode & 0o077 == 0 for path in farm.state.rglob("*"))


class Peer:
    """Speaks nng's framing over TLS, as a covfarm of another release would."""

    def __init__(self, farm, certificate=True):
        fields = dict(re.findall(r"^(\w+)=(.*)", farm.client_access.read_text(), re.MULTILINE))
        identity = farm.folder / "identity.pem"
        identity.write_text((fields["certificate"] + fields["key"]).replace("\\n", "\n"))
        context = ssl.create_default_context(cadata=fields["ca"].replace("\\n", "\n"))
        if certificate:
            context.load_cert_chain(identity)
        self.socket = context.wrap_socket(socket.create_connection(("127.0.0.1", farm.port), 30),
                                          server_hostname="coordinator.covfarm.invalid")
        self.stream = self.socket.makefile("rb")
        self.socket.sendall(b"\0SP\0\0\x30\0\0")
        assert self.stream.read(8) == b"\0SP\0\0\x31\0\0"

    def call(self, request):
        self.socket.sendall(struct.pack(">QI", len(request) + 4, 0x80000001) + request)
        return self.stream.read(struct.unpack(">Q", self.stream.read(8))[0])


def test_odd_peers_are_told_why_and_the_farm_goes_on(farm):
    farm.start_coordinator()
    peer = Peer(farm)
    versions = rb", and the coordinator .* versions 1 to \d+: upgrade the "
    assert re.search(b"version 99" + versions + b"coordinator", peer.call(b"\x08\x63"))
    assert re.search(b"version 0" + versions + b"worker", peer.call(b"\x22\0"))  # a poll
    logged = farm.coordinator.await_event("request-refused")
    assert logged["from"] == "127.0.0.1" and "version 99" in logged["reason"]
    assert b"malformed" in peer.call(b"\xff\xff\xff")
    assert b"unknown or revoked" in peer.call(b"\x08\x01")
    peer.socket.sendall(struct.pack(">Q", 32 << 30))
    assert peer.stream.read(1) == b""
    with pytest.raises(OSError):
        Peer(farm, certificate=False)
    assert farm.status()["jobs"] == []


def test_the_queue_has_a_limit(farm):
    farm.start_coordinator()
    peer = Peer(farm)
    token = secrets_of(farm)[1].encode()
    spec = b"\x0a\0\x12\0\x1a\0\x22\0"  # its four parts, empty

    def submit(nonce):
        body = b"\x0a\x08" + spec + b"\x11" + struct.pack("<Q", nonce)
        return peer.call(b"\x08\x01\x12%c%b\x42%c%b" % (len(token), token, len(body), body))

    assert not any(b"full" in submit(nonce) for nonce in (*range(1000), 0))
    assert b"limit of 1000 jobs" in submit(1000)


def test_connections_have_a_limit(farm, marker, tmp_path):
    """On the local socket of `run`, where 8,192 cost no handshakes."""
    (tmp_path / "list").write_text(f"{marker} 0; {held(tmp_path, 0)}\n")
    run = farm.launch("run", "-v", "--commands", "list")
    path = run.await_event("listening")["url"].removeprefix("ipc://")
    farm.await_start(0)
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with ExitStack() as stack:
        for _ in range(8192 - 2 + 1):  # the client and the worker have one each
            peer = stack.enter_context(socket.socket(socket.AF_UNIX))
            peer.connect(path)
            peer.sendall(b"\0SP\0\0\x30\0\0")
            peer.recv(8)
        assert run.await_event("connection-refused")["limit"] == "8192"
        farm.release()
        wait_until(lambda: run.process.poll() is not None)
    assert run.process.returncode == 0 and len(run.events("connection-refused")) == 1
