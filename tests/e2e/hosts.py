"""Hosts in network namespaces, with faults between them. It needs no privileges, touches no
network of the machine's, and vanishes with the test."""
import errno
import subprocess
from contextlib import ExitStack
from pathlib import Path

from farm_support import Farm
from support import tool

SUBNET = "10.77.0"
NFT = "/usr/sbin/nft"  # which is not on an ordinary user's PATH


class Host:
    """Namespaces that last as long as an idle process in them."""

    def __init__(self, stack, folder, *unshare):
        self.holder = stack.enter_context(subprocess.Popen(
            [*unshare, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE))
        assert self.holder.stdout.readline(), "cannot make namespaces"
        self.prefix = ["nsenter", f"--target={self.holder.pid}", "--preserve-credentials",
                       "--user", "--mount", "--net", "env", f"--chdir={folder}"]

    def ip(self, *commands):
        tool(*self.prefix, "ip", "-batch", "-", input="\n".join(commands))

    def lose_packets(self, percent):
        """In each direction."""
        rule = f"numgen random mod 100 <= {percent - 1} counter drop;" if percent else ""
        tool(*self.prefix, NFT, "-f", "-", input=f"""
            flush ruleset
            table inet faults {{
                chain in {{ type filter hook prerouting priority 0; {rule} }}
                chain out {{ type filter hook postrouting priority 0; {rule} }}
            }}""")

    def packets_lost(self):
        words = tool(*self.prefix, NFT, "list", "ruleset").split()
        return sum(int(words[i + 1]) for i, word in enumerate(words) if word == "packets")


class SmallDisk:
    def __init__(self, host, path):
        path.mkdir()
        tool(*host.prefix, "mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "small", path)
        self.path = path
        self.ballast = Path(f"/proc/{host.holder.pid}/root{path}/ballast")

    def fill(self):
        with open(self.ballast, "ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def free(self):
        self.ballast.unlink()


class NetworkFarm(Farm, ExitStack):
    """The coordinator and its clients are on one host, and each worker on a host of its own."""

    def __init__(self, covfarm):
        Farm.__init__(self, covfarm)
        ExitStack.__init__(self)
        self.hub = Host(self, self.folder, "unshare", "--map-root-user", "--mount", "--net")
        self.hub.ip("link set lo up", "link add name hub type bridge",
                    f"address add {SUBNET}.1/24 dev hub", "link set hub up")
        self.hosts = []

    def add_host(self):
        host = Host(self, self.folder, *self.hub.prefix, "unshare", "--net")
        self.hosts.append(host)
        number = len(self.hosts) + 1
        self.hub.ip(f"link add name port{number} type veth peer name eth0 netns {host.holder.pid}",
                    f"link set port{number} master hub up")
        host.ip(f"address add {SUBNET}.{number}/24 dev eth0", "link set eth0 up")
        return host

    def add_disk(self, name):
        return SmallDisk(self.hub, self.folder / name)

    def start_coordinator(self, *arguments):
        self.coordinator = self.launch("coordinator", "--state", self.state, "--listen",
                                       f"{SUBNET}.1:{self.port}", *arguments,
                                       prefix=self.hub.prefix)
        self.coordinator.await_event("listening")
        return self.coordinator

    def start_worker(self, name, *arguments, slots=2, env=None):
        """Its tests find its name in $WORKER."""
        host = self.add_host()
        worker = super().start_worker("--name", name, *arguments, slots=slots, prefix=host.prefix,
                                      env={"WORKER": name, **(env or {})})
        worker.host = host
        return worker

    def client(self, *arguments, **options):
        return super().client(*arguments, prefix=self.hub.prefix, **options)

    def job(self, *arguments, **options):
        return super().job(*arguments, prefix=self.hub.prefix, **options)
