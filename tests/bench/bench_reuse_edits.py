"""Makes 30 edits to llvm-mc, and checks each job that reuses the last one against a full run.

An edit that breaks a test is taken back with the next edit; the others stay. No verdict may differ.
A function's counts may differ only if they also differ between two full runs of one build.
"""
import json
import os
import statistics
import sys
from dataclasses import dataclass, replace
from xml.etree import ElementTree

from harness import measure, print_table, require
from llvm_edits import EDITS, ScratchBuild
from suites import add_suite_options, mc_suite
from support import profile_records


@dataclass
class Outcome:
    summary: dict
    verdicts: dict  # by test
    counts: dict  # by function name and hash

    def failed(self):
        return set(self.summary["failed_tests"])


def add_options(parser):
    add_suite_options(parser)


def run_job(options, suite, *arguments):
    profile, summary, junit = (options.scratch / f"job.{kind}"
                               for kind in ("profdata", "json", "xml"))
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "-j", options.slots,
             "-o", profile, "--summary", summary, "--junit", junit, *arguments],
            cwd=suite.folder, accept=(0, 1, 3))
    verdicts = {(case.get("classname"), case.get("name")):
                {part.tag for part in case} & {"failure", "error", "skipped"}
                for case in ElementTree.parse(junit).iter("testcase")}
    counts = {key: counters for key, (counters, _) in profile_records(profile)[1].items()
              if any(counters)}
    return Outcome(json.loads(summary.read_text()), verdicts, counts)


def differing(first, second):
    return {key for key in first.keys() | second.keys() if first.get(key) != second.get(key)}


def functions_that_differ(first, second):
    return {name for name, _ in differing(first.counts, second.counts)}


def check_unchanged_build(options, suite, bundle):
    """Returns the first job, and the functions whose counts vary from run to run."""
    first = run_job(options, suite, "--reusable", "--bundle", bundle)
    check = run_job(options, suite, "--reuse", bundle, "--reuse-check", "100")
    mismatches = [each for each in check.summary["problems"] if each["kind"] == "reuse-mismatch"]
    varying = functions_that_differ(first, run_job(options, suite))
    print(f"Of {len(first.verdicts)} tests, {len(first.failed())} fail before any edit. They run "
          f"{len(first.counts)} functions, and the counts of {len(varying)} differ between two "
          f"full runs. `--reuse-check 100` checked {check.summary['reuse']['checked']} tests of "
          f"the unchanged build, and raised {len(mismatches)} mismatches.\n", flush=True)
    for mismatch in mismatches:
        print(mismatch, file=sys.stderr)
    return first, varying, mismatches


def run(options):
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # lit's modules lie in LLVM's tree
    suite = mc_suite(options)
    build = ScratchBuild(suite.folder, options.scratch)
    suite = replace(suite, folder=build.folder)
    earlier, later = options.scratch / "earlier.bundle", options.scratch / "later.bundle"
    first, varying, mismatches = check_unchanged_build(options, suite, earlier)
    rows, shares, faults, suspects, undoes = [], [], [], [], False
    for edit in EDITS:
        build.apply(edit)
        reused = run_job(options, suite, "--reuse", earlier, "--bundle", later)
        later.replace(earlier)
        full = run_job(options, suite)
        different = functions_that_differ(reused, full)
        if different - varying:
            varying |= functions_that_differ(full, run_job(options, suite))
        suspects.append(different)
        wrong = differing(reused.verdicts, full.verdicts)
        faults += [f"{edit}: the verdict of {test} differs" for test in wrong]
        if full.summary["complete"] != reused.summary["complete"]:
            faults.append(f"{edit}: only one of the two jobs is complete")
        broken = full.failed() - first.failed()
        shares.append(reused.summary["tests"]["reused"] / len(full.verdicts))
        rows.append([edit.kind, f"`{os.path.basename(edit.header or edit.source)}`",
                     "yes" if undoes else "no", len(broken), reused.summary["tests"]["reused"],
                     f"{shares[-1]:.0%}", len(wrong)])
        reasons = [(len(each["tests"]), each["reason"]) for each in reused.summary["reuse"]["ran"]]
        print(*rows[-1], sorted(different - varying), reasons[:3], file=sys.stderr)
        undoes = bool(broken)
        if undoes:
            build.forget_last_edit()
    for edit, row, different in zip(EDITS, rows, suspects):
        row.append(len(different - varying))
        faults += [f"{edit}: the counts of {name} differ" for name in different - varying]
    print_table(["Edit", "File", "Takes back the last edit", "Tests that it breaks", "Reused",
                 "Share", "Verdicts that differ", "Steady functions whose counts differ"], rows)
    require(not faults, "\n".join(faults))
    require(not mismatches, "--reuse-check raised a mismatch on an unchanged build")
    require(any(row[3] for row in rows) and any(shares), "no test broke, or none was reused")
    print(f"The median share reused is {statistics.median(shares):.0%}, and the mean "
          f"{statistics.mean(shares):.0%}. The counts of {len(varying)} functions vary between "
          "full runs.")
