"""Runs inside the user's lit. It has lit load the suite, tells the executor (lit.c) which tests
there are, and forks a runner whenever it is asked for one. Asked without descriptors, it describes
the tests as covfarm_inputs.py says.

It sends two lists of words: lit's warnings, then five words for each test. lit has no stable
interface: what differs between its versions is in covfarm_versions.py.
"""

from __future__ import annotations

import array
import atexit
import gc
import math
import os
import socket
import sys
import traceback
from typing import Any, Callable, NoReturn

import lit.discovery
import lit.LitConfig
import lit.main
import lit.Test
import lit.util

import covfarm_inputs
import covfarm_processes as processes
import covfarm_runner as runner
import covfarm_substitutions as substitutions
import covfarm_unit_tests as unit_tests
import covfarm_versions as versions

EXECUTOR_SOCKET = 3


def read_test_times(suite: Any) -> dict[str, float]:
    """Like lit's own, but a lit that is rewriting the file this moment does no harm."""
    for root in (suite.exec_root, suite.source_root):
        try:
            with open(os.path.join(root, ".lit_test_times.txt"), errors="replace") as file:
                lines = file.read().splitlines()
        except OSError:
            continue
        times = {}
        for line in lines:
            try:
                seconds, path = line.split(maxsplit=1)
                if math.isfinite(float(seconds)):
                    times[path] = float(seconds)
            except ValueError:
                pass
        return times
    return {}


def name_tests(tests: list[Any]) -> dict[str, Any]:
    """A test that two inputs lead to runs once. Tests of suites that share a name are numbered."""
    distinct = {(t.getFullName(), t.getExecPath(), t.getSourcePath()): t for t in tests}
    named: dict[str, Any] = {}
    for key in sorted(distinct):
        name, count = key[0], 1
        while name in named:
            count += 1
            name = f"{key[0]} #{count}"
        named[name] = distinct[key]
    return named


def source_size(test: Any) -> int:
    try:
        return os.path.getsize(test.getSourcePath())
    except OSError:
        return 0


def describe(name: str, test: Any, timeout: int, lit_config: Any) -> list[str]:
    group = test.config.parallelism_group
    if callable(group):
        group = group(test)
    return [
        name,
        str(math.ceil(test.previous_elapsed * 1000)),
        str(math.ceil(timeout * 1000)),
        str(group),
        str(lit_config.parallelism_groups.get(group) or 0),
    ]


def exit_after(work: Callable[[], object]) -> NoReturn:
    """Never unwinds into lit, which is in the middle of loading a config."""
    try:
        work()
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(0)


class Driver:
    def __init__(self) -> None:
        self.executor = socket.socket(fileno=EXECUTOR_SOCKET)
        self.executor.set_inheritable(False)
        self.warnings: list[str] = []
        self.found = 0
        self.lit_find_tests = lit.discovery.find_tests_for_inputs

    def load(self, params: dict[str, Any]) -> None:
        lit.discovery.find_tests_for_inputs = self.find_tests
        lit.main.run_tests = self.serve
        lit.Test.read_test_times = read_test_times
        # The executor enforces timeouts, so lit needs no psutil.
        lit.util.killProcessAndChildrenIsSupported = lambda: (True, "")
        # What is printed shows only if loading fails, where notes would bury the cause.
        lit.LitConfig.LitConfig.note = lambda _, message: None
        lit.LitConfig.LitConfig.warning = lambda _, message: self.warnings.append(str(message))
        processes.adopt_orphans(True)  # a server that a config starts must not pass for a stray
        try:
            lit.main.main(params)
        finally:
            atexit._run_exitfuncs()

    def find_tests(self, lit_config: Any, inputs: list[str], *more: Any) -> Any:
        tests = versions.find_tests(self.lit_find_tests, lit_config, inputs, *more)
        for path in inputs:
            # lit only warns, and a mistyped path would silently shrink the job.
            if f"input {path!r} contained no tests" in self.warnings and not os.path.exists(path):
                sys.exit(f"{path} does not exist")
            if f"unable to find test suite for {path!r}" in self.warnings:
                sys.exit(f"{path} is in no lit suite: no folder above it has a lit.cfg")
        if not tests:
            self.serve([], lit_config)
        cases = unit_tests.split_into_cases(tests)
        self.found = len(cases)
        return cases

    def serve(self, tests: list[Any], lit_config: Any, *_: Any) -> NoReturn:
        if len(tests) < self.found:
            self.warnings.append(
                f"LIT_OPTS, LIT_FILTER or LIT_NUM_SHARDS leaves {len(tests)} of {self.found} tests;"
                " for slices that do not depend on this machine, use covfarm's --shard"
            )
        named = name_tests(tests)
        # Until their times are known, tests start in this order, and a large one tends to be slow.
        order = sorted(named, key=lambda name: -source_size(named[name]))
        timeouts = versions.take_timeouts([named[name] for name in order], lit_config)
        words = []
        for name, timeout in zip(order, timeouts):
            words += describe(name, named[name], timeout, lit_config)
        runner.send_words(self.executor, list(dict.fromkeys(self.warnings)))
        runner.send_words(self.executor, words)
        versions.turn_off_per_test_coverage(lit_config)
        covfarm_inputs.prepare_for_runners(lit_config)
        processes.adopt_orphans(False)
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # so that the runners go on sharing these pages
        while self.answer(named, lit_config):
            processes.reap_ended()
        sys.exit(0)

    def answer(self, tests: dict[str, Any], lit_config: Any) -> bool:
        descriptors = array.array("i")
        room = socket.CMSG_SPACE(2 * descriptors.itemsize)
        question, ancillary, _, _ = self.executor.recvmsg(1, room, socket.MSG_CMSG_CLOEXEC)
        if question == b"d":
            runner.send_words(self.executor, covfarm_inputs.describe(tests, lit_config))
            return True
        if not ancillary:
            return False
        descriptors.frombytes(ancillary[0][2])
        channel, output = descriptors
        if os.fork() == 0:
            self.executor.close()
            exit_after(lambda: runner.serve(channel, output, tests, lit_config))
        os.close(channel)
        os.close(output)
        return True


def take_over(folder: str, params: dict[str, Any]) -> NoReturn:
    """Starts lit afresh on the user's inputs alone. `params` holds a build tree's config map."""

    def is_own_folder(word: str) -> bool:
        return word.endswith(os.path.basename(folder)) and (
            os.path.realpath(word) == os.path.realpath(folder))

    def start() -> None:
        sys.argv.remove("--show-suites")
        sys.argv[1:] = [word for word in sys.argv[1:] if not is_own_folder(word)]
        covfarm_inputs.install()
        processes.install()
        runner.install(folder)
        substitutions.install()
        unit_tests.install()
        Driver().load(params)

    exit_after(start)
