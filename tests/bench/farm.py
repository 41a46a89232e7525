"""A coordinator and workers on loopback that stay up between jobs."""
import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import measure
from support import free_port, tool, wait_until


def peak_of(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


@dataclass
class Farm:
    covfarm: Path
    folder: Path
    coordinator: subprocess.Popen
    workers: list
    env: dict
    executor_peak: int = 0

    def client(self, command, *arguments, **options):
        """Returns its output."""
        return tool(self.covfarm, command, "--access", self.folder / "state/client.access",
                    *arguments, **options)

    def submit(self, *arguments, cwd):
        """Runs a job, and returns its summary. The worker's helpers end with the job, so their
        memory is sampled meanwhile."""
        summary = self.folder / "summary.json"
        sample = measure([self.covfarm, "submit", "--access", self.folder / "state/client.access",
                          "--shared-fs", *arguments, "-o", self.folder / "out.profdata",
                          "--summary", summary], cwd=cwd, accept=(0, 1),
                         memory_of=self.workers[0].pid)
        self.executor_peak = max(self.executor_peak, sample.covfarm_memory.get("executor", 0))
        return json.loads(summary.read_text())

    def peak_memory(self):
        return {"the coordinator": peak_of(self.coordinator.pid),
                "the worker": peak_of(self.workers[0].pid),
                "the worker's executor, sampled": self.executor_peak}


@contextmanager
def standing_farm(covfarm, folder, slots=1, workers=1, relay=None, hidden=None):
    """`relay` is given the coordinator's port, and returns the one for all others to dial.
    `hidden` is a folder that the workers find empty."""
    port = free_port()
    apart = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", hidden, "--bind",
             folder, folder, "--ro-bind", covfarm, covfarm] if hidden else []
    (folder / "tmp").mkdir(parents=True)
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "TMPDIR": str(folder / "tmp")}
    with ExitStack() as stack:
        log = stack.enter_context(open(folder / "log", "w"))

        def start(*arguments, prefix=()):
            process = stack.enter_context(subprocess.Popen(
                [str(word) for word in (*prefix, covfarm, *arguments)], env=env, stdout=log,
                stderr=log))
            stack.callback(process.terminate)
            return process

        state = folder / "state"
        coordinator = start("coordinator", "--state", state, "--listen", f"127.0.0.1:{port}",
                            "--advertise", f"127.0.0.1:{relay(port) if relay else port}")
        wait_until(lambda: len(list(state.glob("*.access"))) == 2)
        farm = Farm(covfarm, folder, coordinator, [
            start("worker", "--access", state / "worker.access", "-j", slots, prefix=apart)
            for _ in range(workers)], env)
        wait_until(lambda: len(json.loads(farm.client("status", "--json"))["workers"]) == workers)
        yield farm
