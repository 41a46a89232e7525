"""Makes lit's substitutions cheap, without changing what they give.

lit searches every RUN line for each of some hundred patterns, which is half of its own time. Nearly
every pattern holds some plain text, and a line that lacks the text needs no search.
"""

from __future__ import annotations

import functools
import itertools
import re
from typing import Any

import lit.TestRunner

parser: Any = vars(re).get("_parser") or vars(re)["sre_parse"]  # renamed in Python 3.11


def required_text(pattern: re.Pattern[str]) -> str:
    """Text that every match contains; it may be empty."""
    if pattern.flags & re.IGNORECASE:
        return ""
    runs = itertools.groupby(parser.parse(pattern.pattern), lambda item: item[0] is parser.LITERAL)
    texts = ["".join(chr(code) for _, code in run) for is_plain, run in runs if is_plain]
    return max(texts, key=len, default="")


class GuardedPattern:
    def __init__(self, compiled: re.Pattern[str], required: str) -> None:
        self.compiled = compiled
        self.required = required

    def sub(self, replacement: Any, line: str) -> str:
        return self.compiled.sub(replacement, line) if self.required in line else line

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)


@functools.lru_cache(maxsize=None)
def compile_pattern(source: str) -> re.Pattern[str] | GuardedPattern:
    compiled = re.compile(source)
    required = required_text(compiled)
    return compiled if required in ("", source) else GuardedPattern(compiled, required)


def install() -> None:
    lit.TestRunner._caching_re_compile = compile_pattern
