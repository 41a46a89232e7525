"""Makes each googletest case a test of its own, under the name that lit's report gives it.

lit 14 does so itself. Later ones run shards, whose number and names depend on the machine's cores.
"""

from __future__ import annotations

import copy
import json
import os
import subprocess
from typing import Any, Iterator

import lit.formats
import lit.Test
import lit.worker

cases_by_program: dict[str, list[tuple[str, str]]] = {}


def parse_listing(listing: str) -> Iterator[tuple[str, str]]:
    group = ""
    for line in listing.splitlines():
        name = line.partition("#")[0].strip()
        if not line.startswith("  "):
            group = name[:-1] if name.endswith(".") else ""
        elif group and name and "DISABLED_" not in group + name:
            yield group, name


def count_as_one_shard(test_format: Any, path: str, lit_config: Any, config: Any) -> int | None:
    command = test_format.prepareCmd([path, "--gtest_list_tests"])
    try:
        listing = subprocess.check_output(command, env=config.environment)
    except subprocess.CalledProcessError as error:
        lit_config.warning(f"unable to discover google-tests in {path!r}: {error}")
        return None  # lit then makes a test that fails
    cases_by_program[path] = list(parse_listing(listing.decode(errors="replace")))
    return min(len(cases_by_program[path]), 1)


def install() -> None:
    lit.formats.GoogleTest.get_num_tests = count_as_one_shard


class Case(lit.Test.Test):  # type: ignore[misc]
    def __init__(self, shard: Any, group: str, name: str) -> None:
        program = shard.path_in_suite
        if program[-1] != os.path.basename(shard.file_path):
            program = program[:-2]  # the shard's number, and how many there are
        super().__init__(shard.suite, (*program, group, name), shard.config, shard.file_path)
        self.shard = shard
        self.filter = f"{group}.{name}"

    def execute(self, lit_config: Any, folder: str) -> Any:
        """Has lit run the program's one shard, narrowed to this case."""
        shard = copy.copy(self.shard)
        shard.config = self.config
        shard.config.environment["GTEST_FILTER"] = self.filter
        shard.gtest_json_file = os.path.join(folder, "gtest.json")
        if os.path.exists(shard.gtest_json_file):
            os.remove(shard.gtest_json_file)
        result = lit.worker._execute(shard, lit_config)
        if result.code is lit.Test.PASS and not lit_config.noExecute:
            result.code = read_code(shard.gtest_json_file)
        return result


def read_code(report: str) -> Any:
    """For a program that exited with 0."""
    try:
        with open(report, encoding="utf-8", errors="replace") as file:
            groups = json.load(file)["testsuites"]
        results = [case["result"] for group in groups for case in group["testsuite"]]
    except (OSError, ValueError, KeyError):
        return lit.Test.UNRESOLVED
    if "COMPLETED" in results:
        return lit.Test.PASS
    return lit.Test.SKIPPED if "SKIPPED" in results else lit.Test.UNRESOLVED


def split_into_cases(tests: list[Any]) -> list[Any]:
    split = []
    for test in tests:
        if getattr(test, "gtest_json_file", None) and test.file_path in cases_by_program:
            split += [Case(test, *case) for case in cases_by_program[test.file_path]]
        else:
            split.append(test)
    return split
