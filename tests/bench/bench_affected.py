"""Breaks the Tiny C Compiler in many places, and checks that affected lists each test that fails.

Each round makes one fault of each kind, at a random line in or near code that some test runs. It
rebuilds the compiler, and runs the whole suite without covfarm.
"""
import difflib
import os
import random
import re
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import measure, print_table, require
from suites import tcc_suite
from support import tool

SOURCES = ("tccgen.c", "tccpp.c", "tccasm.c", "tccelf.c", "x86_64-gen.c")
STATEMENT = r"^( +)(\w+\(.*\);)$"
FAULTS = {
    "A comparison is reversed": (r"^( +if \(.*?) == ", r"\1 != "),
    "A call is deleted": (STATEMENT + r"\n", ""),
    "`abort()` is inserted": (STATEMENT, r"\1abort();\n\1\2"),
    "A `case` is lost": (r"^( +case) [\w']+:", r"\1 -12345:"),
}
REACH = 3  # a fault lies this near a line that runs, so that some fall on lines that do not


def add_options(parser):
    parser.add_argument("--seed", type=int, default=1)
    parser.set_defaults(every=1)


def failing_tests(folder, commands):
    def fails(command):
        return subprocess.run(["timeout", "-sKILL", "20", "sh", "-c", command], cwd=folder,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL).returncode != 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return {command for command, failed in zip(commands, pool.map(fails, commands)) if failed}


def places_near_running_code(ask, folder, commands):
    near = {(name, line) for command in commands for name, first, last
            in re.findall(r"(?m)([^/\n]+):(\d+)-(\d+)$", ask("reached-by", command))
            for line in range(int(first) - REACH, int(last) + REACH + 1)}
    return [(name, number, text) for name in SOURCES
            for number, text in enumerate(read_lines(folder / name), 1) if (name, number) in near]


def read_lines(path):
    with open(path, encoding="latin-1") as file:
        return file.readlines()


def try_fault(ask, folder, commands, name, number, broken_line):
    """The failing and the chosen tests; None if the fault does not compile."""
    before = read_lines(folder / name)
    after = [*before[:number - 1], *broken_line.splitlines(True), *before[number:]]
    patch = folder / "fault.patch"
    patch.write_text("".join(difflib.unified_diff(before, after, name, name)), "latin-1")
    (folder / name).write_text("".join(after), "latin-1")
    built = subprocess.run(["make", "tcc"], cwd=folder, capture_output=True).returncode == 0
    (folder / name).write_text("".join(before), "latin-1")
    if not built:
        return None
    return failing_tests(folder, commands), set(ask("affected", "--diff", patch).splitlines())


def run(options):
    suite = tcc_suite(options)
    index, folder = options.scratch / "tests.index", options.scratch / "tcc"
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "--per-test", index,
             "-o", options.scratch / "out.profdata"], cwd=suite.folder)
    shutil.copytree(suite.folder, folder, symlinks=True)
    os.environ["LLVM_PROFILE_FILE"] = "/dev/null"
    require(not failing_tests(folder, suite.commands), "tests fail without any fault")

    def ask(*words):
        return tool(options.covfarm, *words, "--per-test", index, cwd=folder)

    places = places_near_running_code(ask, folder, suite.commands)
    chance = random.Random(options.seed)
    rows, shares = [], []
    for kind, (pattern, replacement) in list(FAULTS.items()) * options.rounds:
        name, number, text = chance.choice([each for each in places if re.match(pattern, each[2])])
        outcome = try_fault(ask, folder, suite.commands, name, number,
                            re.sub(pattern, replacement, text, count=1))
        if outcome:
            failed, chosen = outcome
            shares.append(len(chosen) / len(suite.commands))
            rows.append([kind, f"`{name}:{number}`", len(failed), len(chosen), f"{shares[-1]:.0%}",
                         len(failed - chosen)])
    print_table(["Fault", "Place", "Tests that fail", "Chosen", "Share of the suite",
                 "Failing but not chosen"], rows)
    require(any(row[2] for row in rows), "no fault made a test fail")
    require(not any(row[-1] for row in rows), "a test that was not chosen failed")
    print(f"Of {len(suite.commands)} tests, the median choice is {statistics.median(shares):.0%} "
          f"and the mean {statistics.mean(shares):.0%}.")
