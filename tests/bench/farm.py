"""A coordinator and one worker on loopback that stay up between jobs."""
import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import measure
from support import free_port, wait_until


def peak_of(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


@dataclass
class Farm:
    covfarm: Path
    folder: Path
    coordinator: subprocess.Popen
    worker: subprocess.Popen
    executor_peak: int = 0

    def submit(self, *arguments, cwd):
        """Runs a job, and returns its summary. The worker's helpers end with the job, so their
        memory is sampled meanwhile."""
        summary = self.folder / "summary.json"
        sample = measure([self.covfarm, "submit", "--access", self.folder / "state/client.access",
                          "--shared-fs", *arguments, "-o", self.folder / "out.profdata",
                          "--summary", summary], cwd=cwd, accept=(0, 1), memory_of=self.worker.pid)
        self.executor_peak = max(self.executor_peak, sample.covfarm_memory.get("executor", 0))
        return json.loads(summary.read_text())

    def peak_memory(self):
        return {"the coordinator": peak_of(self.coordinator.pid),
                "the worker": peak_of(self.worker.pid),
                "the worker's executor, sampled": self.executor_peak}


@contextmanager
def standing_farm(covfarm, folder, slots):
    folder.mkdir()
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    with ExitStack() as stack:
        log = stack.enter_context(open(folder / "log", "w"))

        def start(*arguments):
            process = stack.enter_context(subprocess.Popen(
                [str(word) for word in (covfarm, *arguments)], env=env, stdout=log, stderr=log))
            stack.callback(process.terminate)
            return process

        state = folder / "state"
        coordinator = start("coordinator", "--state", state, "--listen", f"127.0.0.1:{free_port()}")
        wait_until(lambda: len(list(state.glob("*.access"))) == 2)
        worker = start("worker", "--access", state / "worker.access", "-j", slots)
        yield Farm(covfarm, folder, coordinator, worker)
