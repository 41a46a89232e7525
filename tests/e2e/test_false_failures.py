"""A test fails only if it fails on a sound worker."""
import os
import signal
import xml.etree.ElementTree as ElementTree

import psutil
import pytest

from farm_support import held, marks_in, once_each
from support import wait_until


@pytest.mark.parametrize("retries", [0, 3])
def test_a_worker_that_lacks_a_tool_fails_no_test(farm, marker, tmp_path, retries):
    farm.start_coordinator()
    farm.start_worker("--name", "sick", env={"SICK": "1"})
    farm.start_worker("--name", "well")
    farm.await_workers(2)
    # The sound one waits until the other has met a test that needs the tool.
    needs_tool = 'test -z "$SICK" || { echo >> failures; exit 1; }'
    commands = [f"{marker} {n}; {needs_tool if n % 3 == 2 else ':'}; "
                'until test -n "$SICK" -o -e failures; do sleep 0.05; done' for n in range(12)]
    done = farm.job("wait", farm.detach(commands, "--retries", retries), expect=0)
    assert marks_in(done.profile) == once_each(12)
    [note] = done.problems("second-opinion")
    assert note["message"] == "failed on sick, then passed on well"
    assert len(note["tests"]) == len((tmp_path / "failures").read_text())


def test_retries_take_turns_and_a_failure_names_its_worker(farm, marker, tmp_path):
    farm.start_coordinator()
    for name in "ab":
        farm.start_worker("--name", name, env={"WHERE": name})
    farm.await_workers(2)
    test = f"printf $WHERE >> tried; {marker} 0 fail"
    done = farm.job("wait", farm.detach([test], "--retries", 3), "--junit", "out.xml", expect=1)
    tried = (tmp_path / "tried").read_text()
    assert tried in ("abab", "baba") and marks_in(done.profile) == once_each(1)
    assert done.summary["failed_on"] == {test: tried[-1]}
    assert f"Failed:   {test} (on {tried[-1]})" in done.stdout and "attempt 4" in done.stdout
    assert ElementTree.parse(tmp_path / "out.xml").findtext(".//system-out") == \
        f"Failed on {tried[-1]}"


def test_a_worker_that_loses_its_spool_stops_and_its_failures_run_again(farm, marker, tmp_path):
    (tmp_path / "spool").mkdir()
    coordinator = farm.start_coordinator()
    farm.start_worker("--name", "sick", "--spool", "spool", slots=2, env={"SICK": "1"})
    commands = [f'{marker} 0; test -z "$SICK" || {marker} 9 fail',
                f"{held(tmp_path, 1)}; {marker} 1"]
    job = farm.detach(commands, "--per-test", "index", "--audit")
    farm.await_failed(job, 1)
    coordinator.stop(signal.SIGKILL)
    farm.start_coordinator()
    for journal in (tmp_path / "spool").rglob("journal"):
        journal.unlink()
    farm.release()
    assert "removed files from the spool" in farm.coordinator.await_event(
        "worker-set-aside")["reason"]
    farm.start_worker()
    done = farm.job("wait", job, "--per-test", "index", "--junit", "out.xml", expect=0)
    assert marks_in(done.profile) == once_each(2) and done.summary["audited"]
    assert farm.covfarm("tests-for", "--per-test", "index", "mark_9", expect=0).stdout == ""
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    assert sorted([each.tag for each in case] for case in cases) == [[], ["flakyFailure"]]


def test_a_frozen_executor_gives_up_its_tests(farm, marker, tmp_path):
    farm.start_coordinator()
    worker = farm.start_worker()
    job = farm.detach([f"{held(tmp_path, 0)}; {marker} 0"])
    farm.await_start(0)
    frozen = [child for child in psutil.Process(worker.process.pid).children(recursive=True)
              if "executor" in child.cmdline()]
    for process in frozen:
        os.kill(process.pid, signal.SIGSTOP)
    farm.release()
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)
    assert worker.await_event("executor-ended")["how"] == "stopped answering"
    wait_until(lambda: not any(process.is_running() for process in frozen))
