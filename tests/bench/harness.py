"""Measuring commands, comparing ways in interleaved rounds, and printing the figures."""
import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))  # for the judges in support.py

# Sampling competes with what it measures, so it slows down as a command goes on.
FIRST_INTERVAL = 0.1
LONGEST_INTERVAL = 1.0


@dataclass
class Sample:
    """One round of one way. Sizes are peaks, in bytes."""
    seconds: float = 0
    cpu_seconds: float = 0
    disk: int = 0
    tree_memory: int = 0  # sampled: the resident sizes of all processes, added up
    largest_process: int = 0  # exact, from the kernel; never under this script's own size
    covfarm_memory: dict = field(default_factory=dict)  # by subcommand; high-water marks, sampled
    extra: dict = field(default_factory=dict)  # for the benchmark's own figures


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def require(condition, message):
    """A benchmark whose runs went wrong must print no figure."""
    if not condition:
        sys.exit(f"bench: {message}")


def process_tree(pid):
    yield pid
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as children:
                for child in children.read().split():
                    yield from process_tree(int(child))


def sample_memory(root, sample):
    total = 0
    for pid in process_tree(root):
        with suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_text()
            sizes = {key: int(size) * 1024
                     for key, size in re.findall(r"Vm(RSS|HWM):\s*(\d+)", status)}
            total += sizes.get("RSS", 0)
            if os.readlink(f"/proc/{pid}/exe").endswith("/covfarm"):
                role = "".join(Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:2])
                if role and "HWM" in sizes:
                    peaks = sample.covfarm_memory
                    peaks[role] = max(peaks.get(role, 0), sizes["HWM"])
    sample.tree_memory = max(sample.tree_memory, total)


def disk_use(folder):
    sizes = {}  # by inode, since a file may have two names
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, file))
                sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def watch_process(pid, sample, watch, memory_of):
    """Samples until the process ends, and notices that at once."""
    interval = FIRST_INTERVAL
    with open(os.pidfd_open(pid)) as ended:
        while not select.select([ended], [], [], interval)[0]:
            sample_memory(memory_of or pid, sample)
            if watch and interval == LONGEST_INTERVAL:
                sample.disk = max(sample.disk, disk_use(watch))
            interval = min(interval * 1.5, LONGEST_INTERVAL)


def measure(*commands, watch=None, env=None, cwd=None, accept=(0,), memory_of=None):
    """Runs commands one after another, as one Sample. `watch` is the folder whose size counts.

    `env` is added to the environment. `accept` lists the first command's good exit codes.
    `memory_of` is a process whose tree is sampled in place of the command's.
    """
    sample = Sample()
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    for command in commands:
        with tempfile.TemporaryFile() as log:
            start = time.monotonic()
            process = subprocess.Popen([str(word) for word in command], cwd=cwd, env=environment,
                                       stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            watch_process(process.pid, sample, watch, memory_of)
            _, status, usage = os.wait4(process.pid, 0)
            sample.seconds += time.monotonic() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            require(process.returncode in accept, f"{command[0]} ended with {process.returncode}:\n"
                    + log.read()[-4000:].decode(errors="replace"))
        accept = (0,)
        sample.cpu_seconds += usage.ru_utime + usage.ru_stime
        sample.largest_process = max(sample.largest_process, usage.ru_maxrss * 1024)
        if watch:
            sample.disk = max(sample.disk, disk_use(watch))
    return sample


def interleave(ways, rounds, once=()):
    """Calls each function of the dict `ways` in every round, and returns its Samples by name.

    The order rotates, so that drift falls on all alike. Ways in `once` run in the first round only.
    """
    samples = {name: [] for name in ways}
    for number in range(rounds):
        names = [name for name in ways if number == 0 or name not in once]
        for place in range(len(names)):
            name = names[(number + place) % len(names)]
            os.sync()  # or this way would pay for the last one's writes
            samples[name].append(ways[name]())
            print(f"round {number + 1}: {name}: {samples[name][-1].seconds:.2f} s", file=sys.stderr)
    return samples


def spread(values, digits=2):
    """The median, with the least and the greatest value."""
    values = list(values)
    median = f"{statistics.median(values):.{digits}f}"
    if len(values) == 1:
        return median
    return f"{median} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def size(count):
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B" if count else "none"


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
            f" with {size(memory)}, at a load of {os.getloadavg()[0]:.1f}")
