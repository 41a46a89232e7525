"""Watches over the processes that lit starts, by standing in for subprocess.Popen."""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import select
import signal
import subprocess
from typing import Any, Callable, Iterator

PR_SET_CHILD_SUBREAPER = 36
KEPT_AT_EACH_END = 2 << 20
REAP_SECONDS = 0.1

libc = ctypes.CDLL(None)


class Stream:
    """The head and the tail of what came through a pipe."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.dropped = 0

    def add(self, block: bytes) -> None:
        self.kept += block
        if len(self.kept) > 3 * KEPT_AT_EACH_END:
            self.dropped += len(self.kept) - 2 * KEPT_AT_EACH_END
            del self.kept[KEPT_AT_EACH_END:-KEPT_AT_EACH_END]

    def contents(self) -> bytes:
        note = b"\n[covfarm: %d bytes left out]\n" % self.dropped if self.dropped else b""
        return bytes(self.kept[:KEPT_AT_EACH_END] + note + self.kept[KEPT_AT_EACH_END:])


def read_to_end(descriptors: list[int]) -> dict[int, Stream]:
    streams = {descriptor: Stream() for descriptor in descriptors}
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    still_open = len(descriptors)
    while still_open:
        for descriptor, _ in poller.poll():
            block = os.read(descriptor, 1 << 16)
            streams[descriptor].add(block)
            if not block:
                poller.unregister(descriptor)
                still_open -= 1
    return streams


def as_read_from(pipe: Any, stream: Stream) -> bytes | str:
    if not isinstance(pipe, io.TextIOWrapper):
        return stream.contents()
    errors = "replace" if stream.dropped else pipe.errors  # the cut may lie inside a character
    return io.TextIOWrapper(io.BytesIO(stream.contents()), pipe.encoding, errors).read()


def describe_launch(pid: int, command: Any, options: dict[str, Any]) -> list[str]:
    """The capture library is not in lit, so it cannot tell of this. Empty for a bare name."""
    first = command if isinstance(command, (str, bytes, os.PathLike)) else command[0]
    program = os.fsdecode(options.get("executable") or first)
    if options.get("shell") or "/" not in program:
        return []
    folder = os.path.abspath(os.fsdecode(options.get("cwd") or "."))
    env = os.environ if options.get("env") is None else options["env"]
    return [str(pid), os.path.join(folder, program), folder, env.get("LLVM_PROFILE_FILE", "")]


class Process(subprocess.Popen):  # type: ignore[type-arg]
    loading = True  # lit is loading configs, and runs no test yet
    stopping = False  # the test has timed out
    starting = 0  # how many processes may exist without being in `started`
    started: dict[int, Process] = {}  # by this test
    launches: list[str] = []  # their descriptions
    before_launch: Callable[[], None]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        if Process.loading:
            env = os.environ if options.get("env") is None else options["env"]
            options["env"] = {**env, "LLVM_PROFILE_FILE": os.devnull}
        else:
            Process.before_launch()
        if Process.stopping:
            raise TimeoutError("the test has timed out")
        Process.starting += 1
        try:
            super().__init__(*arguments, **options)
            if not Process.loading:
                Process.started[self.pid] = self
                Process.launches += describe_launch(self.pid, self.args, options)
        finally:
            Process.starting -= 1

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        """lit holds all that a command prints in memory, which a test that floods would fill."""
        if Process.loading or input or timeout is not None:
            return super().communicate(input, timeout)
        if self.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.stdin.close()
        pipes = [pipe for pipe in (self.stdout, self.stderr) if pipe and not pipe.closed]
        streams = read_to_end([pipe.fileno() for pipe in pipes])
        contents = {pipe: as_read_from(pipe, streams[pipe.fileno()]) for pipe in pipes}
        for pipe in pipes:
            pipe.close()
        self.wait()
        return self.stdout and contents.get(self.stdout), self.stderr and contents.get(self.stderr)


def install() -> None:
    setattr(subprocess, "Popen", Process)


def adopt_orphans(adopt: bool) -> None:
    libc.prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(adopt))


def reap_ended(*_: object) -> None:
    """A test may be waiting for a daemon of its own to disappear. Exit statuses reach lit."""
    with contextlib.suppress(ChildProcessError):
        while not Process.starting:
            ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if ended is None:
                return
            process = Process.started.get(ended.si_pid)
            if process is None or process.returncode is not None:
                os.waitpid(ended.si_pid, 0)
            elif process.poll() is None:
                return  # lit is collecting it this moment


def become_runner() -> None:
    os.setsid()
    adopt_orphans(True)
    Process.loading = False
    signal.signal(signal.SIGALRM, reap_ended)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(Process, "stopping", True))


@contextlib.contextmanager
def one_test(before_launch: Callable[[], None]) -> Iterator[list[str]]:
    """Yields the list that the descriptions of the test's launches are added to."""
    Process.before_launch = before_launch
    Process.stopping = False
    Process.launches = []
    signal.setitimer(signal.ITIMER_REAL, REAP_SECONDS, REAP_SECONDS)
    try:
        yield Process.launches
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        Process.started.clear()


def await_all_children() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
