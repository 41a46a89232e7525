"""Makes each googletest case a test of its own, under the name that lit's report gives it.

lit 14 does so itself. Later ones run shards, whose number and names depend on the machine's cores.
"""

from __future__ import annotations

import copy
import json
import os
import re
import subprocess
import tempfile
from typing import Any

import lit.formats
import lit.Test
import lit.worker

import covfarm_versions as versions

SHARD_VARIABLES = ("GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS")
DISABLED = re.compile("(^|/)DISABLED_")

cases_by_program: dict[str, list[tuple[str, str]]] = {}


def read_groups(report: str) -> Any:
    """googletest writes each byte of a text as one character."""
    with open(report, encoding="latin-1") as file:
        return json.load(file)["testsuites"]


def name_of(item: Any) -> str:
    return os.fsdecode(item["name"].encode("latin-1"))


def list_cases(command: list[str], environment: dict[str, str]) -> list[tuple[str, str]]:
    """From the JSON listing, because the printed one is mixed with whatever the program logs."""
    with tempfile.TemporaryDirectory() as folder:
        report = os.path.join(folder, "listing.json")
        printed = subprocess.check_output(
            [*command, "--gtest_list_tests", f"--gtest_output=json:{report}"],
            env={name: value for name, value in environment.items() if name not in SHARD_VARIABLES},
        )
        if not os.path.exists(report) and b"\n  " not in printed:
            return []  # lit would find no case either
        groups = read_groups(report)
    cases = [(name_of(group), name_of(case)) for group in groups for case in group["testsuite"]]
    return [case for case in cases if not any(map(DISABLED.search, case))]


def count_as_one_shard(test_format: Any, path: str, lit_config: Any, config: Any) -> int | None:
    try:
        cases_by_program[path] = list_cases(test_format.prepareCmd([path]), config.environment)
    except (subprocess.CalledProcessError, OSError, ValueError, KeyError) as error:
        lit_config.warning(f"unable to discover google-tests in {path!r}: {error}")
        return None  # lit then makes a test that fails
    return min(len(cases_by_program[path]), 1)


def install() -> None:
    lit.formats.GoogleTest.get_num_tests = count_as_one_shard
    for name in SHARD_VARIABLES:
        os.environ.pop(name, None)  # lit would pass them on, and the one case might not run


class Case(lit.Test.Test):  # type: ignore[misc]
    def __init__(self, shard: Any, group: str, name: str) -> None:
        program = shard.path_in_suite
        if program[-1] != os.path.basename(shard.file_path):
            program = program[:-2]  # the shard's number, and how many there are
        super().__init__(shard.suite, (*program, group, name), shard.config, shard.file_path)
        self.shard = shard
        self.case_name = f"{group}.{name}"

    def narrow(self, shard: Any) -> None:
        """Selects the case in the way that worker/suites/gtest_cases.h explains."""
        pattern = re.sub("[-:*]", "?", self.case_name)
        shard.config.environment["GTEST_FILTER"] = pattern
        if "?" not in pattern:
            return
        matcher = re.compile(".".join(map(re.escape, pattern.split("?"))))
        names = list(filter(matcher.fullmatch, map(".".join, cases_by_program[self.file_path])))
        place = (str(names.index(self.case_name)), str(len(names)))
        shard.config.environment.update(zip(SHARD_VARIABLES, place))
        if shard.path_in_suite != self.path_in_suite[:-2]:
            shard.path_in_suite = (*self.path_in_suite[:-2], *place)

    def execute(self, lit_config: Any, folder: str) -> Any:
        """Has lit run the program's one shard, narrowed to this case."""
        shard = copy.copy(self.shard)
        shard.config = self.config
        self.narrow(shard)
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
        results = [case["result"] for group in read_groups(report) for case in group["testsuite"]]
    except (OSError, ValueError, KeyError):
        return lit.Test.UNRESOLVED
    if "COMPLETED" in results:
        return lit.Test.PASS
    return lit.Test.SKIPPED if "SKIPPED" in results else lit.Test.UNRESOLVED


def split_into_cases(tests: list[Any]) -> list[Any]:
    split = []
    for test in tests:
        if versions.is_shard(test) and test.file_path in cases_by_program:
            split += [Case(test, *case) for case in cases_by_program[test.file_path]]
        else:
            split.append(test)
    return split
