"""A real coordinator with real workers, over TLS on loopback, and tests that can be held."""
import json
import re
import subprocess

from support import free_port, function_counts, profile_records, wait_until

# Test N calls mark_N once, so the profile tells how often each test counted.
MARKS = 64
MARKER = ("#include <stdlib.h>\n"
          + "".join(f"void mark_{n}(void) {{}}\n" for n in range(MARKS))
          + "void (*marks[])(void) = {" + ", ".join(f"mark_{n}" for n in range(MARKS)) + "};\n"
          + "int main(int argc, char **argv) { marks[atoi(argv[1])](); return argc > 2; }\n")


def marks_in(profile):
    """How often each test counted, as a dict without the zeros."""
    assert function_counts(profile, "main") is not None
    counts = {int(name[5:]): counters[0]
              for (name, _), (counters, _) in profile_records(profile)[1].items()
              if name.startswith("mark_")}
    return {number: count for number, count in counts.items() if count}


def once_each(count):
    return dict.fromkeys(range(count), 1)


def held(folder, number):
    """Shell that notes its start in `started.N`, then waits until the file `go` exists."""
    return (f"echo $$ >> '{folder}/started.{number}'; "
            f"until test -e '{folder}/go'; do sleep 0.05; done")


class Daemon:
    """A coordinator or a worker, with its log in a file."""

    def __init__(self, covfarm, log, *arguments, **options):
        self.log = log
        with open(log, "w") as stream:
            self.process = covfarm.start(*arguments, stdout=stream, stderr=subprocess.STDOUT,
                                         **options)

    def events(self, name):
        """Each as a dict of its keys."""
        lines = self.log.read_text(errors="replace").splitlines()
        parsed = [{key: json.loads(value) if value.startswith('"') else value
                   for key, value in re.findall(r'(\S+?)=("(?:\\.|[^"\\])*"|\S*)', line)}
                  for line in lines if line.startswith("time=")]
        return [event for event in parsed if event["event"] == name]

    def await_event(self, name):
        wait_until(lambda: self.events(name) or self.process.poll() is not None)
        assert self.events(name), self.log.read_text()
        return self.events(name)[0]

    def stop(self, signal):
        """Returns its exit code."""
        self.process.send_signal(signal)
        return self.process.wait(30)


class Farm:
    """Methods take the options of Covfarm's: cwd, env, prefix, and expect where they wait."""

    def __init__(self, covfarm):
        self.covfarm = covfarm
        self.folder = covfarm.folder
        self.state = self.folder / "state"
        self.client_access = self.state / "client.access"
        self.worker_access = self.state / "worker.access"
        self.port = free_port()
        self.coordinator = None
        self.daemons = []

    def launch(self, *arguments, **options):
        log = self.covfarm.home / f"{len(self.daemons)}-{arguments[0]}.log"
        self.daemons.append(Daemon(self.covfarm, log, *arguments, **options))
        return self.daemons[-1]

    def start_coordinator(self, *arguments, **options):
        """Also restarts it, on the same folder and port."""
        self.coordinator = self.launch("coordinator", "--state", self.state, "--listen",
                                       f"127.0.0.1:{self.port}", *arguments, **options)
        self.coordinator.await_event("listening")
        return self.coordinator

    def start_worker(self, *arguments, slots=1, **options):
        return self.launch("worker", "--access", self.worker_access, "-j", slots, *arguments,
                           **options)

    def client(self, command, *arguments, **options):
        return self.covfarm(command, "--access", self.client_access, *arguments, **options)

    def job(self, command, *arguments, **options):
        """submit, wait or fetch, with -o and --summary."""
        return self.covfarm.job(command, "--access", self.client_access, *arguments, **options)

    def detach(self, commands, *arguments):
        """Submits shell commands on a shared file system, and returns the job's number."""
        lines = "".join(f"{command}\n" for command in commands)
        return int(self.client("submit", "--shared-fs", "--detach", "--commands", "-", *arguments,
                               input=lines, expect=0).stdout)

    def status(self, *job):
        return json.loads(self.client("status", "--json", *job, expect=0).stdout)

    def await_workers(self, count):
        wait_until(lambda: len(self.status()["workers"]) == count)

    def await_passed(self, job, count):
        wait_until(lambda: self.status(job)["tests"]["passed"] >= count)

    def await_failed(self, job, count):
        wait_until(lambda: self.status(job)["tests"]["failed"] >= count)

    def await_start(self, number):
        """Of a test that `held` made."""
        wait_until((self.folder / f"started.{number}").exists)

    def release(self):
        (self.folder / "go").touch()

    def logs(self):
        return "".join(f"---- {daemon.log.name}\n{daemon.log.read_text(errors='replace')}"
                       for daemon in self.daemons)
