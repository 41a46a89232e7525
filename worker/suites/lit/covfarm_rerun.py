"""Says how to run one test again without covfarm, for --keep-failed.

    request   an empty word, the test, its private folder, and lit's inputs
    answer    "lit" and more arguments for lit, or "program" and a whole command; either way the
              number of those words comes first, and the environment follows them
"""

from __future__ import annotations

import copy
import os
import re
import shlex
from typing import Any

import covfarm_unit_tests as unit_tests

SHARD_VARIABLES = ("LIT_NUM_SHARDS", "LIT_RUN_SHARD")


def narrow_inputs(test: Any, inputs: list[str]) -> list[str]:
    """lit takes seconds to search a large suite, so name the test's own file if it has one."""
    if os.path.isfile(test.getSourcePath()):
        for path in (test.getExecPath(), test.getSourcePath()):
            if any((path + "/").startswith(each.rstrip("/") + "/") for each in inputs):
                return [path]
    return inputs


def through_lit(test: Any, inputs: list[str], env: dict[str, str]) -> list[str]:
    choice = f"--filter=^(?-i:{re.escape(test.getFullName())})$"
    for name in SHARD_VARIABLES:
        env.pop(name, None)
    if "LIT_OPTS" in env:  # which lit reads after its arguments
        env["LIT_OPTS"] += " " + shlex.quote(choice)
    return [choice, *narrow_inputs(test, inputs)]


def describe(test: Any, folder: str, inputs: list[str], lit_env: dict[str, str]) -> list[str]:
    """`test` is a copy that may be altered. lit itself cannot choose one case of a unit test."""
    if isinstance(test, unit_tests.Case):
        shard = copy.copy(test.shard)
        shard.config = test.config
        test.narrow(shard)
        kind, env = "program", test.config.environment
        words = test.config.test_format.prepareCmd([test.file_path])
        env["TMPDIR"] = os.path.join(folder, "tmp")
    else:
        kind, env = "lit", dict(lit_env)
        words = through_lit(test, inputs, env)
    return [kind, str(len(words)), *words, *(f"{name}={value}" for name, value in env.items())]
