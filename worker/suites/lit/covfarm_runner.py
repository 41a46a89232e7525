"""A fork of the driver that runs one attempt at a time, as worker/executor/runner.h describes.

    request   test, its private folder, tries so far, LLVM_PROFILE_FILE, addition to LD_PRELOAD
    answer    verdict, lit's code, "again" or "done", two folders worth keeping, and for each
              program that lit started its process id, path, folder and LLVM_PROFILE_FILE;
              or "fault" and the cause
"""

from __future__ import annotations

import copy
import os
import socket
import struct
import sys
import tempfile
from typing import Any, BinaryIO, MutableMapping

import lit.Test
import lit.TestRunner
import lit.worker

import covfarm_processes as processes
import covfarm_unit_tests as unit_tests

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
    allowed_retries = 0


def temporary_folder() -> str:
    return os.path.join(Current.folder, "tmp")


def private_exec_root(test: Any) -> str:
    return os.path.join(Current.folder, os.path.basename(test.suite.exec_root))


def temp_paths(test: Any) -> tuple[str, str]:
    """%T and %t. They end as lit's do, since tests match on that, but lie in the private folder."""
    parent, name = os.path.split(os.path.join(private_exec_root(test), *test.path_in_suite))
    output = os.path.join(parent, "Output")
    return output, os.path.join(output, name)


def install(folder: str) -> None:
    lit_run_script = lit.TestRunner._runShTest

    def run_script_once(test: Any, *arguments: Any, **options: Any) -> Any:
        """Leaves ALLOW_RETRIES to the executor, which gives each try a fresh spool."""
        Current.allowed_retries, test.allowed_retries = test.allowed_retries, 0
        try:
            # lit makes the working folder only as the parent of its own Output.
            os.makedirs(os.path.dirname(test.getExecPath()), exist_ok=True)
        except OSError:
            test.suite = copy.copy(test.suite)
            test.suite.exec_root = private_exec_root(test)
        return lit_run_script(test, *arguments, **options)

    Current.folder = folder
    lit.TestRunner.getTempPaths = temp_paths
    lit.TestRunner._runShTest = run_script_once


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
    # Debian's lit does not call an unexpected pass a failure.
    return "FAILED" if code.isFailure or code.name == "XPASS" else "PASSED"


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

    def run(self, name: str, folder: str, tries: str, profile_file: str, preload: str) -> list[str]:
        Current.folder, Current.allowed_retries = folder, 0
        test = detach(self.tests[name])
        test.config = detach(test.config)
        try:
            self.prepare(test, profile_file, preload)
        except OSError as error:
            return ["fault", f"cannot create {error.filename}: {error.strerror}"]
        with processes.one_test() as launches:
            if isinstance(test, unit_tests.Case):
                result = test.execute(self.lit_config, folder)
            else:
                result = lit.worker._execute(test, self.lit_config)
        again = result.code is lit.Test.FAIL and int(tries) < Current.allowed_retries
        if result.code is lit.Test.PASS and int(tries) > 0:
            result.code = lit.Test.FLAKYPASS
        test.setResult(result)
        verdict = judge(result.code)
        if verdict == "FAILED" or processes.Process.stopping:
            show(result.output)
        scaffolding = [temporary_folder(), temp_paths(test)[0]]
        return [verdict, result.code.name, "again" if again else "done", *scaffolding, *launches]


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
        send_words(channel, runner.run(*request))
        processes.await_all_children()
        send_words(channel, [])
