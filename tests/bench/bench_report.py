"""`covfarm report` beside llvm-cov, from a profile and from a bundle.

It runs the suite once for a profile, or takes one with --profile and --binary. For each binary on
its own, it checks that every line, function and total is llvm-cov's. A time is that of the whole
process, with its inputs in the page cache. Memory is the peak resident size, mapped files included.
"""
import functools
import json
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


def to_file(path):
    return ["sh", "-c", 'exec "$@" > "$0"', path]


def profile_and_binaries(options):
    if options.profile:
        require(options.binary, "--profile needs --binary")
        return options.profile.resolve(), [binary.resolve() for binary in options.binary]
    suite = open_suite(options)
    profile, summary = options.scratch / "out.profdata", options.scratch / "out.json"
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "-j", options.slots,
             "-o", profile, "--summary", summary], cwd=suite.folder, accept=(0, 1))
    return profile, [module["path"] for module in json.loads(summary.read_text())["modules"]]


def check(options, profile, binary):
    """Returns the number of lines that were compared."""
    theirs = ["-instr-profile", profile, binary]
    saved = options.scratch / "saved.json"
    measure([options.covfarm, "report", "--allow-incomplete", profile, "--binary", binary, "--save",
             saved, "--lcov", options.scratch / "ours.info"],
            [*to_file(options.scratch / "theirs.info"), options.llvm_cov, "export", "-format=lcov",
             *theirs])
    with open(options.scratch / "ours.info") as a, open(options.scratch / "theirs.info") as b:
        ours = read_lcov(a)
        differences = lcov_differences(ours, read_lcov(b))
    require(not differences, f"{len(differences)} differences, such as {differences[:10]}")
    saved = json.loads(saved.read_text())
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
    table, trace = "`llvm-cov report`", "`llvm-cov export`, lcov"
    ways = {table: ([options.llvm_cov, "report", *theirs], table),
            "Table from the profile": (ours, table),
            "Table from the bundle": ([*report, bundle], table),
            trace: ([*to_file(options.scratch / "theirs.info"), options.llvm_cov, "export",
                     "-format=lcov", *theirs], trace),
            "lcov from the profile": ([*ours, *lcov], trace),
            "lcov from the bundle": ([*report, bundle, *lcov], trace),
            "Writing the bundle": ([*ours, "--bundle", bundle], table)}
    measure([*ours, "--bundle", bundle])
    samples = interleave({label: functools.partial(measure, command)
                          for label, (command, _) in ways.items()}, options.rounds)
    for binary in binaries:
        print(f"{Path(binary).name}: all {check(options, profile, binary):,} lines, and every "
              f"file's functions and totals, are those of {options.llvm_cov}.")
    print(f"The bundle takes {size(bundle.stat().st_size)}, and the profile "
          f"{size(profile.stat().st_size)}.\n")

    def times_as_fast(label, clock):
        pairs = zip(samples[ways[label][1]], samples[label])
        return spread((getattr(base, clock) / getattr(own, clock) for base, own in pairs), 1)

    print_table(["Way", "Seconds", "Times as fast", "CPU seconds", "Times less CPU", "Memory"],
                [[label, spread((each.seconds for each in own), 3), times_as_fast(label, "seconds"),
                  spread(each.cpu_seconds for each in own), times_as_fast(label, "cpu_seconds"),
                  size(max(each.largest_process for each in own))]
                 for label, own in samples.items()])
