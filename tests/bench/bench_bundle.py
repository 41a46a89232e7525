"""A bundle's size, what --bundle adds to a job, and what a farm stores for a second night.

The bundle's lcov must equal that of the job's profile and binaries, unless that report warns that
the profile cannot tell the programs' functions apart. --edit gives the small change between the
nights, such as 'sed -i 1i// FILE && ninja llvm-mc'. Without it, only counts and times can differ.
"""
import functools
import json
import sqlite3
import subprocess
from contextlib import closing
from itertools import zip_longest

from farm import standing_farm
from harness import disk_use, interleave, measure, print_table, require, size, spread
from suites import add_suite_options, open_suite

WAYS = {"plain": "`covfarm run`", "bundled": "`covfarm run --bundle`"}


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--edit", metavar="COMMAND",
                        help="edits and rebuilds between the nights, in the suite's folder")


def run_job(suite, options, name, *more):
    summary = options.scratch / f"{name}.json"
    sample = measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch),
                      "-j", options.slots, "-o", options.scratch / f"{name}.profdata",
                      "--summary", summary, *more], cwd=suite.folder, accept=(0, 1))
    sample.extra = json.loads(summary.read_text())
    return sample


def check_bundle(options, bundle, summary):
    lacking = [each["message"] for each in summary["problems"]
               if each["kind"] in ("no-mapping", "no-source")]
    require(not lacking, f"the bundle is not whole: {lacking}")
    ours, theirs = (subprocess.run([options.covfarm, "report", job, "--lcov", "-"], check=True,
                                   capture_output=True, text=True)
                    for job in (bundle, options.scratch / "bundled.json"))
    lines = ours.stdout.splitlines()
    differing = sum(a != b for a, b in zip_longest(lines, theirs.stdout.splitlines()))
    require(not differing or "may count too high" in theirs.stderr,
            "the bundle's lcov is not that of the profile and its binaries")
    print(f"Of {len(lines)} lines of lcov, {differing} differ from those of the profile.\n")


def print_cost(samples, bundle):
    plain = samples["plain"]
    tests = plain[0].extra["tests"]
    require(all(each.extra["tests"] == tests for each in plain + samples["bundled"]),
            "verdicts differ")
    print_table(["Way", "Seconds", "Over the plain job", "Seconds more", "Peak memory"],
                [[WAYS[way], spread(each.seconds for each in own),
                  spread((each.seconds / base.seconds for each, base in zip(own, plain)), 3),
                  spread(each.seconds - base.seconds for each, base in zip(own, plain)),
                  size(max(each.tree_memory for each in own))] for way, own in samples.items()])
    print(f"The bundle of these {tests['total']} tests takes {size(bundle.stat().st_size)}.\n")


def stored_bytes(state):
    """Of the bundles, of the modules' names and records, and of the jobs' own files."""
    with closing(sqlite3.connect(state / "state.db")) as store:
        def total(column, table):
            sql = f"SELECT ifnull(sum(length({column})), 0) FROM {table}"
            return store.execute(sql).fetchone()[0]

        return (total("data", "blocks") + total("blocks", "bundles"),
                total("data", "module_pieces"), disk_use(state / "jobs"))


def print_nights(suite, options):
    with standing_farm(options.covfarm, options.scratch / "farm", options.slots) as farm:
        farm.submit(*suite.covfarm_arguments(options.scratch), cwd=suite.folder)
        first = stored_bytes(farm.folder / "state")
        if options.edit:
            subprocess.run(options.edit, shell=True, cwd=suite.folder, check=True)
        farm.submit(*suite.covfarm_arguments(options.scratch), cwd=suite.folder)
        both = stored_bytes(farm.folder / "state")
    print_table(["A farm stores", "First night",
                 f"Second night, {'after the' if options.edit else 'with no'} edit", "Share"],
                [[what, size(one), size(two - one), f"{(two - one) / one:.1%}"] for what, one, two
                 in zip(("Bundles", "Modules", "Profiles and other files"), first, both)])


def run(options):
    suite = open_suite(options)
    bundle = options.scratch / "out.bundle"
    ways = {"plain": functools.partial(run_job, suite, options, "plain"),
            "bundled": functools.partial(run_job, suite, options, "bundled", "--bundle", bundle)}
    ways["plain"]()  # warms the page cache and the record of test times
    samples = interleave(ways, options.rounds)
    check_bundle(options, bundle, samples["bundled"][-1].extra)
    print_cost(samples, bundle)
    print_nights(suite, options)
