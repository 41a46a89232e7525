"""A fork of the driver that runs one attempt at a time, as worker/executor/runner.h describes.

    request   test, its private folder, tries so far, LLVM_PROFILE_FILE, addition to LD_PRELOAD,
              the trace file or an empty word
    answer    verdict, lit's code, "again" or "done", two folders worth keeping, and for each
              program that lit started its process id, path, folder and LLVM_PROFILE_FILE;
              or "fault" and the cause

A request whose first word is empty is for covfarm_rerun.py.
"""

from __future__ import annotations

import contextlib
import copy
import os
import socket
import struct
import sys
import tempfile
from typing import Any, BinaryIO, Callable, MutableMapping

import lit.Test
import lit.TestRunner
import lit.worker

import covfarm_inputs
import covfarm_processes as processes
import covfarm_rerun as rerun
import covfarm_unit_tests as unit_tests
import covfarm_versions as versions
from covfarm_tries import Tries, TryAgain

SIZE = struct.Struct("=I")
SKIPPED_CODES = ("UNSUPPORTED", "SKIPPED", "EXCLUDED")


def send_words(channel: socket.socket, words: list[str]) -> None:
    frame = b"".join(os.fsencode(word.replace("\0", " ")) + b"\0" for word in words)
    channel.sendall(SIZE.pack(len(frame)) + frame)


def receive_words(channel: BinaryIO) -> list[str]:
    """Empty once the executor has gone."""
    header = channel.read(SIZE.size)
    frame = channel.read(SIZE.unpack(header)[0]) if len(header) == SIZE.size else b""
    return os.fsdecode(frame).split("\0")[:-1]


class Current:
    """What the replacements for lit's functions know of the attempt in hand."""

    folder = ""
    profile_file = ""
    lit_env: dict[str, str] = {}  # before any config could change it
    tries: Tries | None = None  # None while lit loads the suite


def temporary_folder() -> str:
    return os.path.join(Current.folder, "tmp")


def private_exec_path(test: Any) -> str:
    """The path in the suite may be absolute, as it is for the tests that libc++ generates."""
    root = test.suite.exec_root
    path = os.path.normpath(test.getExecPath())
    inside = os.path.relpath(path, root) if os.path.commonpath([path, root]) == root else path[1:]
    return os.path.join(Current.folder, os.path.basename(root), inside)


def temp_paths(test: Any) -> tuple[str, str]:
    """%T and %t. They end as lit's do, since tests match on that, but lie in the private folder."""
    parent, name = os.path.split(private_exec_path(test))
    output = os.path.join(parent, "Output")
    return output, os.path.join(output, name)


def restore_profile_file(config: Any) -> None:
    """A format may have chosen a file for the whole test, as Swift's does. A RUN line that chooses
    one changes only the shell's copy of the environment, and so keeps its file."""
    config.environment["LLVM_PROFILE_FILE"] = Current.profile_file


def working_folder(test: Any, wanted: str) -> str:
    """lit makes the working folder only as the parent of its own Output."""
    with contextlib.suppress(OSError):
        os.makedirs(wanted, exist_ok=True)
        return wanted
    private = os.path.dirname(private_exec_path(test))  # the build tree is read-only
    os.makedirs(private, exist_ok=True)
    return private


def within_attempt(shell: Callable[..., Any]) -> Callable[..., Any]:
    # The parameters keep lit's names, because a format may pass them by name.
    def run_script(
        test: Any, litConfig: Any, tmpBase: str, commands: Any, cwd: str, *more: Any, **named: Any
    ) -> Any:
        def run() -> Any:
            return shell(test, litConfig, tmpBase, commands, cwd, *more, **named)

        cwd = working_folder(test, cwd)
        if not Current.tries:
            return run()
        restore_profile_file(test.config)
        return Current.tries.run(commands, test.config.environment, run)

    return run_script


def install(folder: str) -> None:
    Current.folder = folder
    Current.lit_env = dict(os.environ)
    lit.TestRunner.getTempPaths = temp_paths
    versions.wrap_shells(within_attempt)


def detach(shared: Any) -> Any:
    """A copy that a test format may alter, as it may the pickled one that lit's workers get."""
    own = copy.copy(shared)
    for name, value in vars(shared).items():
        if isinstance(value, (list, dict, set)):
            vars(own)[name] = copy.copy(value)
    return own


def judge(code: Any) -> str:
    if code.name in SKIPPED_CODES:
        return "SKIPPED"
    return "FAILED" if versions.is_failure(code) else "PASSED"


class Runner:
    def __init__(self, tests: dict[str, Any], lit_config: Any) -> None:
        self.tests = tests
        self.lit_config = lit_config
        self.own_preload = os.environ.get("LD_PRELOAD", "")

    def prepare(self, test: Any, profile_file: str, preload: str) -> None:
        temporary = temporary_folder()
        os.makedirs(temporary, exist_ok=True)
        tempfile.tempdir = temporary

        def point_at_attempt(env: MutableMapping[str, str], own_preload: str) -> None:
            env["LLVM_PROFILE_FILE"] = profile_file
            if preload:
                env["LD_PRELOAD"] = f"{own_preload}:{preload}" if own_preload else preload
            if "LIT_PRESERVES_TMP" not in os.environ:
                env.update(dict.fromkeys(("TMP", "TMPDIR", "TEMP", "TEMPDIR"), temporary))

        point_at_attempt(test.config.environment, test.config.environment.get("LD_PRELOAD", ""))
        point_at_attempt(os.environ, self.own_preload)  # for formats that pass no environment

    def execute(self, test: Any) -> Any:
        with contextlib.suppress(TryAgain):  # lit lets it pass only with --debug
            if isinstance(test, unit_tests.Case):
                return test.execute(self.lit_config, Current.folder)
            return lit.worker._execute(test, self.lit_config)

    def copy_of(self, name: str) -> Any:
        test = detach(self.tests[name])
        test.config = detach(test.config)
        return test

    def answer(self, request: list[str]) -> list[str]:
        if request[0]:
            return self.run(*request)
        _, name, folder, *inputs = request
        return rerun.describe(self.copy_of(name), folder, inputs, Current.lit_env)

    def run(
        self, name: str, folder: str, count: str, profile_file: str, preload: str, trace_file: str
    ) -> list[str]:
        Current.folder, Current.profile_file = folder, profile_file
        test = self.copy_of(name)
        try:
            self.prepare(test, profile_file, preload)
            Current.tries = tries = Tries(folder, is_first_attempt=count == "0")
            with processes.one_test(lambda: restore_profile_file(test.config)) as launches:
                with covfarm_inputs.traced_into(trace_file):
                    result = self.execute(test)
            if tries.retried:
                tries.save(tries.retried)
                result = lit.Test.Result(lit.Test.FAIL, tries.retried.output)
            elif tries.recorded:
                tries.discard()
        except OSError as error:
            return ["fault", f"cannot use {error.filename or folder}: {error.strerror}"]
        test.setResult(result)
        verdict = judge(result.code)
        if verdict == "FAILED" or result.code is lit.Test.FLAKYPASS or processes.Process.stopping:
            show(result.output)
        scaffolding = [temporary_folder(), temp_paths(test)[0]]
        again = "again" if tries.retried else "done"
        return [verdict, result.code.name, again, *scaffolding, *launches]


def show(output: str | bytes | None) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(
        output.encode(errors="replace") if isinstance(output, str) else output or b""
    )
    sys.stdout.buffer.flush()


def serve(descriptor: int, output: int, tests: dict[str, Any], lit_config: Any) -> None:
    os.dup2(output, sys.stdout.fileno())
    os.dup2(output, sys.stderr.fileno())
    os.close(output)
    processes.become_runner()
    runner = Runner(tests, lit_config)
    channel = socket.socket(fileno=descriptor)
    requests = channel.makefile("rb")
    send_words(channel, [str(os.getpid())])
    for request in iter(lambda: receive_words(requests), []):
        send_words(channel, runner.answer(request))
        processes.await_all_children()
        send_words(channel, [])
