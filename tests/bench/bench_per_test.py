"""What --per-test adds to a job, and whether its index equals the tests run alone.

Sampled tests are run one at a time without covfarm. llvm-profdata gives the functions that each
reached and llvm-cov the lines, and both must be exactly the index's.
"""
import functools
import json
import random
import shutil
import statistics

from answers_support import indexed_reach, stock_reach
from harness import interleave, measure, print_table, require, size, spread
from suites import add_suite_options, open_suite
from support import tool

WAYS = {"plain": "`covfarm run`", "indexed": "`covfarm run --per-test`"}


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--sample", type=int, default=20, metavar="N",
                        help="tests to compare with a run alone (default: 20)")


def run_job(suite, options, *more):
    summary = options.scratch / "summary.json"
    sample = measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch),
                      "-j", options.slots, "-o", options.scratch / "out.profdata",
                      "--summary", summary, *more], cwd=suite.folder, accept=(0, 1))
    sample.extra = json.loads(summary.read_text())
    return sample


def print_cost(samples, index):
    plain, indexed = samples["plain"], samples["indexed"]
    verdicts = plain[0].extra["tests"]
    require(all(each.extra["tests"] == verdicts for each in plain + indexed), "verdicts differ")
    ran = verdicts["passed"] + verdicts["failed"]
    print_table(["Way", "Seconds", "Over the plain job", "CPU seconds", "Deltas for each test",
                 "Sent once", "Peak memory"],
                [[WAYS[way], spread(each.seconds for each in own),
                  spread((each.seconds / base.seconds for each, base in zip(own, plain)), 3),
                  f"{statistics.median(each.cpu_seconds for each in own):.2f}",
                  size(max(each.extra["bytes"]["deltas"] for each in own) / ran),
                  size(max(each.extra["bytes"]["modules"] for each in own)),
                  size(max(each.tree_memory for each in own))] for way, own in samples.items()])
    print(f"The index takes {size(index.stat().st_size)} with its names and lines: "
          f"{index.stat().st_size / ran:.0f} B for each of the {ran} tests that ran.\n")


def compare_with_runs_alone(suite, options, index, summary):
    def ask(command, *words):
        return tool(options.covfarm, command, "--per-test", index, *words)

    binaries = [module["path"] for module in summary["modules"]]
    tests = ask("tests-for", "main").splitlines()
    rows = []
    for test in random.Random(1).sample(tests, min(options.sample, len(tests))):
        raw = options.scratch / "raw"
        suite.run_alone(test, options.scratch, raw / "%m.profraw")
        alone = stock_reach(raw, binaries)
        indexed = indexed_reach(functools.partial(ask, "reached-by"), test)
        shutil.rmtree(raw)
        differences = [sorted(ours ^ theirs) for ours, theirs in zip(indexed, alone)]
        cell = test.replace("|", "\\|")
        rows.append([f"`{cell}`", *map(len, alone), *map(len, differences)])
        for each in (differences[0] + differences[1])[:10]:
            print(f"{test}: differs at {each}")
    print_table(["Test", "Functions", "Lines", "Functions that differ", "Lines that differ"], rows)
    require(not any(row[-2] or row[-1] for row in rows), "the index differs from the runs alone")


def run(options):
    suite = open_suite(options)
    index = options.scratch / "tests.index"
    ways = {"plain": functools.partial(run_job, suite, options),
            "indexed": functools.partial(run_job, suite, options, "--per-test", index)}
    ways["plain"]()  # warms the page cache and the record of test times
    samples = interleave(ways, options.rounds)
    print_cost(samples, index)
    compare_with_runs_alone(suite, options, index, samples["indexed"][-1].extra)
