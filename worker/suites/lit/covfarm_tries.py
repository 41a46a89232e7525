"""Makes each try of a script an attempt of its own, whoever decides to try again.

lit tries a failed script again for ALLOW_RETRIES, and some formats, such as Swift's, have a loop of
their own. Both end in the same call: the script that has just failed is run once more. That call
ends the attempt, and the executor starts another with a fresh spool and a fresh time limit. There,
the format starts from the beginning, but each try that failed before returns its recorded outcome
without running. So the format sees every try and gives its own verdict, and only the last try
counts.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from typing import Any, Callable, NamedTuple

import covfarm_versions as versions


class TryAgain(BaseException):
    """Unwinds the format. It is no Exception, so that a format's handlers let it pass."""


class Failure(NamedTuple):
    scripts: list[list[str]]  # before and after the run, because lit 14 rewrites it in place
    environment: dict[str, str]
    outcome: Any
    output: str


class Tries:
    """The scripts that one attempt runs."""

    def __init__(self, folder: str, is_first_attempt: bool) -> None:
        self.file = os.path.join(folder, "failed-tries")
        self.recorded: dict[int, Any] = {}  # outcomes, by the number of the call
        self.calls = 0
        self.last: Failure | None = None  # of the latest call, if it ran and failed
        self.retried: Failure | None = None  # set when the test needs another attempt
        if not is_first_attempt:
            with open(self.file, "rb") as file:
                self.recorded = pickle.load(file)

    def run(self, script: list[str], environment: dict[str, str], shell: Callable[[], Any]) -> Any:
        last, self.last = self.last, None
        if last and script in last.scripts and environment == last.environment:
            self.retried = last
        if self.retried:
            raise TryAgain
        self.calls += 1
        if self.calls in self.recorded:
            return self.recorded[self.calls]
        before = list(script)
        outcome = shell()
        output = versions.output_of_failure(outcome)
        if output is not None:
            self.last = Failure([before, list(script)], dict(environment), outcome, output)
        return outcome

    def save(self, retried: Failure) -> None:
        """Leaves the failed tries for the next attempt, which another runner may get."""
        earlier = {call: outcome for call, outcome in self.recorded.items() if call < self.calls}
        with open(self.file, "wb") as file:
            pickle.dump({**earlier, self.calls: retried.outcome}, file)

    def discard(self) -> None:
        """After the last attempt, so that the file does not pass for one of the test's."""
        with contextlib.suppress(FileNotFoundError):
            os.remove(self.file)
