"""`covfarm report` beside llvm-cov, from a profile and from a bundle.

It runs the suite once for a profile, or takes one with --profile and --binary. With one binary, it
first checks that every line, function and total is llvm-cov's. A time is that of the whole process,
with its inputs in the page cache. Memory is the peak resident size, mapped files included.
"""
import functools
import json
import statistics
from pathlib import Path

from harness import interleave, measure, print_table, require, size, spread
from lcov_support import JUDGE, lcov_differences, read_lcov, shares
from suites import add_suite_options, open_suite
from support import tool


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--profile", type=Path, help="in place of running a suite")
    parser.add_argument("--binary", type=Path, action="append", help="of that profile")
    parser.add_argument("--llvm-cov", default=JUDGE, help=f"default: {JUDGE}")


def profile_and_binaries(options):
    if options.profile:
        require(options.binary, "--profile needs --binary")
        return options.profile.resolve(), [binary.resolve() for binary in options.binary]
    suite = open_suite(options)
    profile, summary = options.scratch / "out.profdata", options.scratch / "out.json"
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "-j", options.slots,
             "-o", profile, "--summary", summary], cwd=suite.folder, accept=(0, 1))
    return profile, [module["path"] for module in json.loads(summary.read_text())["modules"]]


def check(options, bundle, theirs):
    """Returns the number of lines that were compared."""
    with open(options.scratch / "ours.info") as a, open(options.scratch / "theirs.info") as b:
        ours = read_lcov(a)
        differences = lcov_differences(ours, read_lcov(b))
    require(not differences, f"{len(differences)} differences, such as {differences[:10]}")
    saved = json.loads(tool(options.covfarm, "report", bundle, "--save", "-"))
    export = json.loads(tool(options.llvm_cov, "export", "-summary-only", *theirs, timeout=None))
    require({file["path"]: shares(file["summary"]) for file in saved["files"]}
            == {file["filename"]: shares(file["summary"]) for file in export["data"][0]["files"]},
            "the files' totals differ")
    return sum(len(file["lines"]) for file in ours.values())


def run(options):
    profile, binaries = profile_and_binaries(options)
    bundle = options.scratch / "out.bundle"
    report = [options.covfarm, "report", "--allow-incomplete"]
    ours = [*report, profile, *(f"--binary={binary}" for binary in binaries)]
    theirs = ["-instr-profile", profile, binaries[0], *(f"-object={each}" for each in binaries[1:])]
    lcov = ["--lcov", options.scratch / "ours.info"]
    to_file = ["sh", "-c", 'exec "$@" > "$0"', options.scratch / "theirs.info"]
    table, trace = "`llvm-cov report`", "`llvm-cov export`, lcov"
    ways = {table: ([options.llvm_cov, "report", *theirs], table),
            "Table from the profile": (ours, table),
            "Table from the bundle": ([*report, bundle], table),
            trace: ([*to_file, options.llvm_cov, "export", "-format=lcov", *theirs], trace),
            "lcov from the profile": ([*ours, *lcov], trace),
            "lcov from the bundle": ([*report, bundle, *lcov], trace),
            "Writing the bundle": ([*ours, "--bundle", bundle], table)}
    measure([*ours, "--bundle", bundle])
    samples = interleave({label: functools.partial(measure, command)
                          for label, (command, _) in ways.items()}, options.rounds)
    if len(binaries) == 1:
        print(f"All {check(options, bundle, theirs):,} lines, and every file's functions and "
              f"totals, are those of {options.llvm_cov}.")
    print(f"The bundle takes {size(bundle.stat().st_size)}, and the profile "
          f"{size(profile.stat().st_size)}.\n")

    def seconds(label):
        return statistics.median(each.seconds for each in samples[label])

    print_table(["Way", "Seconds", "CPU seconds", "Times as fast", "Memory"],
                [[label, spread((each.seconds for each in own), 3),
                  spread(each.cpu_seconds for each in own),
                  f"{seconds(ways[label][1]) / seconds(label):.1f}",
                  size(max(each.largest_process for each in own))]
                 for label, own in samples.items()])
