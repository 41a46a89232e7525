"""LLVM's MC and TableGen suites, shipped to workers that cannot see them, against plain lit.

Each test must get lit's verdict, and --audit must find no difference.
"""
import json
import time
from pathlib import Path
from xml.etree import ElementTree

from farm import standing_farm
from harness import measure, positive, print_table, require
from suites import HERE, llvm_with

VERDICTS = {"PASS": "passed", "FLAKYPASS": "passed", "XFAIL": "passed", "UNSUPPORTED": "skipped"}


def add_options(parser):
    parser.add_argument("paths", nargs="*", default=["test/MC", "test/TableGen"], metavar="PATH",
                        help="in the build folder (default: test/MC test/TableGen)")
    parser.add_argument("--workers", type=positive, default=2, help="default: 2")
    parser.add_argument("--llvm", type=Path, metavar="DIR",
                        help="a folder that workloads/llvm made (default: llvm under --work)")


def verdicts_of_lit(build, options):
    results = options.scratch / "lit.json"
    measure([HERE / "lit-with-env", build / "bin/llvm-lit", "-q", f"-j{options.workers}",
             "-o", results, *options.paths], cwd=build, accept=(0, 1),
            env={"LLVM_PROFILE_FILE": "/dev/null"})
    return {test["name"]: VERDICTS.get(test["code"], "failed")
            for test in json.loads(results.read_text())["tests"]}


def verdicts_of_farm(build, options):
    summary, junit = options.scratch / "summary.json", options.scratch / "junit.xml"
    with standing_farm(options.covfarm, options.scratch / "farm", workers=options.workers,
                       hidden=build.parent) as farm:
        measure([options.covfarm, "submit", "--access", farm.folder / "state/client.access",
                 "--lit", *options.paths, "--audit", "--summary", summary, "--junit", junit,
                 "-o", options.scratch / "out.profdata"], cwd=build, env=farm.env, accept=(0, 1))
    require(json.loads(summary.read_text())["audited"], "the job was not audited")
    return {case.get("name"): "failed" if case.find("failure") is not None else
            "skipped" if case.find("skipped") is not None else "passed"
            for case in ElementTree.parse(junit).iter("testcase")}


def run(options):
    build = llvm_with("llvm-mc", options) / "build"
    found, table = [], []
    for way, work in (("Shipped and audited", verdicts_of_farm), ("lit", verdicts_of_lit)):
        start = time.monotonic()
        found.append(work(build, options))
        table.append([way, *map(list(found[-1].values()).count, ("passed", "failed", "skipped")),
                      f"{time.monotonic() - start:.0f}"])
    differing = sorted(found[0].items() ^ found[1].items())
    require(not differing, f"these verdicts differ: {differing[:20]}")
    print_table(["Way", "Passed", "Failed", "Skipped", "Seconds"], table)
