"""One real coordinator, 1,000 simulated workers and a job of 1,000,000 tests; and a tenth of both.

Each worker has its own TLS connection and speaks the real protocol. It runs nothing, and delivers
every 50 results with what 50 real tests of the suite counted. The workers share the coordinator's
machine. Every job's profile is checked against llvm-profdata's sum of what was acknowledged.
"""
import functools
import json
import random
import shutil
import statistics
import subprocess
import time
from dataclasses import replace

import psutil
from farm import peak_of, standing_farm
from harness import Sample, interleave, positive, print_table, require, size, spread
from suites import PROFDATA, CommandSuite, add_suite_options, open_suite
from support import profile_records, tool

TESTS_IN_DELTA = 50
RECORDINGS = 8


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--workers", type=positive, default=1000, help="default: 1000")
    parser.add_argument("--tests", type=positive, default=1000_000, help="default: 1000000")


def some_tests_of(suite, chance):
    if isinstance(suite, CommandSuite):
        return replace(suite, commands=chance.choices(suite.commands, k=TESTS_IN_DELTA))
    sources = suite.folder.parent / "src/llvm"
    files = sorted(file.relative_to(sources) for path in suite.paths
                   for file in (sources / path, *(sources / path).rglob("*.s")) if file.is_file())
    return replace(suite, paths=chance.sample(files, min(TESTS_IN_DELTA, len(files))))


def record(options):
    """Raw files, each the sum of 50 tests in the suite's largest program."""
    folder = options.work / f"deltas-{options.suite}"
    folder.mkdir(exist_ok=True)
    recordings = [folder / f"{number}.profraw" for number in range(RECORDINGS)]
    suite = None
    for recording in recordings:
        if recording.exists():
            continue
        suite = suite or open_suite(options)
        raw = options.scratch / recording.stem
        some_tests_of(suite, random.Random(recording.name)).run_plainly(
            options.scratch, options.slots, env={"LLVM_PROFILE_FILE": raw / "%m.profraw"})
        max(raw.iterdir(), key=lambda file: file.stat().st_size).rename(recording)
    return recordings


def cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def check_job(folder, tests, recordings, weights):
    passed = json.loads((folder / "summary.json").read_text())["tests"]["passed"]
    require(passed == tests, f"{passed} of {tests} results are in the summary")
    tool(PROFDATA, "merge", "-o", folder / "expected.profdata",
         *(f"--weighted-input={weight},{file}"
           for weight, file in zip(weights, recordings) if weight))
    require(profile_records(folder / "out.profdata")
            == profile_records(folder / "expected.profdata"), "the profile is not the deltas' sum")


def run_job(workers, tests, recordings, options):
    folder = options.scratch / "farm"
    command = [options.covfarm.parent / "tests/swarm", folder / "state/worker.access", workers,
               tests, *recordings]
    with (standing_farm(options.covfarm, folder, workers=0) as farm,
          subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as swarm):
        require(swarm.stdout.readline(), "the workers did not join")
        coordinator = farm.coordinator.pid
        cpu_before, start = cpu_seconds(coordinator), time.monotonic()
        job = farm.client("submit", "--shared-fs", "--detach", "--commands", "simulated").strip()
        line = swarm.stdout.readline()
        require(line, "the workers did not finish")
        farm.client("wait", job, "-o", folder / "out.profdata", "--summary",
                    folder / "summary.json")
        sample = Sample(seconds=time.monotonic() - start,
                        cpu_seconds=cpu_seconds(coordinator) - cpu_before,
                        largest_process=peak_of(coordinator), extra=json.loads(line))
    check_job(folder, tests, recordings, sample.extra["weights"])
    shutil.rmtree(folder)
    return sample


def run(options):
    tool("cmake", "--build", options.covfarm.parent, "--target", "swarm")
    recordings = record(options)
    sizes = [(max(options.workers // share, 1), max(options.tests // share, 1))
             for share in (10, 1)]
    samples = interleave({each: functools.partial(run_job, *each, recordings, options)
                          for each in sizes}, options.rounds)

    def seconds(own):
        return statistics.median(each.seconds for each in own)

    def cpu(own):
        return statistics.median(each.cpu_seconds for each in own)

    def memory(own):
        return max(each.largest_process for each in own)

    small, full = samples.values()
    delta = full[0].extra["delta_bytes"] / sum(full[0].extra["weights"])
    print(f"A delta takes {size(delta)} on the wire. Times run from the submission to the fetched "
          "profile. CPU and memory are the coordinator's.\n")
    print_table(["Workers", "Tests", "Seconds", "Results a second", "CPU seconds", "Peak memory"], [
        *([f"{workers:,}", f"{tests:,}", spread(each.seconds for each in own),
           spread((tests / each.seconds for each in own), 0), f"{cpu(own):.1f}", size(memory(own))]
          for (workers, tests), own in samples.items()),
        ["Growth", f"{sizes[1][1] / sizes[0][1]:.1f}", f"{seconds(full) / seconds(small):.1f}", "",
         f"{cpu(full) / cpu(small):.1f}", f"{memory(full) / memory(small):.1f}"]])
