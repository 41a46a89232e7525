"""All that depends on lit's version. The other modules use only what is the same from lit 14 to 23.

A difference is recognised by what lit has, not by its version number: a copy of the main branch
carries the same number for half a year.
"""

from __future__ import annotations

from typing import Any, Callable

import lit.TestingConfig
import lit.TestRunner


def find_tests(lit_find_tests: Callable[..., Any], lit_config: Any, inputs: Any, *more: Any) -> Any:
    """Older lits can check each named file against its whole folder, which takes minutes."""
    return lit_find_tests(lit_config, inputs, *[False for _ in more])


def take_timeouts(tests: list[Any], lit_config: Any) -> list[int]:
    """Each test's limit in seconds, or 0 for none. Afterwards, lit enforces no limit.

    Up to lit 22, one limit holds for all tests. From 23, each config has its own, and the limit in
    lit_config is only the read-only value of --timeout, which lit has copied into the configs.
    """
    if hasattr(lit.TestingConfig.TestingConfig.fromdefaults(lit_config), "maxIndividualTestTime"):
        limits = [test.config.maxIndividualTestTime or 0 for test in tests]
        for test in tests:
            test.config.maxIndividualTestTime = 0
    else:
        limits = [lit_config.maxIndividualTestTime] * len(tests)
    lit_config._maxIndividualTestTime = 0
    return limits


def turn_off_per_test_coverage(lit_config: Any) -> None:
    """It would give each RUN line a profile file of its own. lit 14 ignores this attribute."""
    lit_config.per_test_coverage = False


def wrap_shells(wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
    """Replaces the functions that run a script once. lit 23 deprecates the external shell."""
    for name in ("executeScriptInternal", "executeScript"):
        if hasattr(lit.TestRunner, name):
            setattr(lit.TestRunner, name, wrap(getattr(lit.TestRunner, name)))


def output_of_failure(outcome: Any) -> str | None:
    """What a script printed, given what one of those functions returned. None unless it failed.

    The tuple has four items up to lit 22, and five from 23. For a script that it cannot parse,
    lit 14 returns a Result instead, and has run nothing.
    """
    if not isinstance(outcome, tuple):
        return None
    out, err, exit_code, *_ = outcome
    return f"{out}{err}" if exit_code != 0 else None


def is_shard(test: Any) -> bool:
    """lit 14 makes a test of each googletest case. Later lits make one of each shard."""
    return bool(getattr(test, "gtest_json_file", None))


def is_failure(code: Any) -> bool:
    """Debian's packages of lit do not call an unexpected pass a failure."""
    return bool(code.isFailure or code.name == "XPASS")
