"""Memory and spool of `covfarm exec` as the number of processes grows, beside the raw files.

Each process forks a child that leaves by _exit, whose counts must be held back for a while. It
runs once, whatever --rounds says.
"""
import json

from harness import disk_use, measure, positive, print_table, require, size
from support import COVERAGE, function_counts, tool

FUNCTIONS = 500
PROGRAM = "#include <sys/wait.h>\n#include <unistd.h>\n" + "".join(
    f"void f{i}(void) {{}}\n" for i in range(FUNCTIONS)
) + "int main(void) { f0(); if (!fork()) { f1(); _exit(0); } wait(0); }\n"


def add_options(parser):
    parser.add_argument("--runs", type=positive, default=100_000, help="default: 100000")


def run(options):
    folder = options.scratch
    tool("clang-19", *COVERAGE, "-xc", "-", "-o", "program", cwd=folder, input=PROGRAM)
    measure(["./program"], cwd=folder, env={"LLVM_PROFILE_FILE": "raw/%p.profraw"})
    rows = []
    for runs in (options.runs // 10, options.runs):
        sample = measure([options.covfarm, "exec", "-o", "out", "--summary", "out.json", "--", "sh",
                          "-c", f"i=0; while [ $i -lt {runs} ]; do ./program; i=$((i+1)); done"],
                         cwd=folder)
        require(function_counts(folder / "out", "f0") == function_counts(folder / "out", "f1")
                == [runs], "the counts are wrong")
        spool = json.loads((folder / "out.json").read_text())["bytes"]["spool_peak"]
        rows.append([f"{2 * runs:,}", f"{sample.seconds:.0f} s", size(sample.tree_memory),
                     size(spool), size(runs * disk_use(folder / "raw"))])
    print_table(["Processes", "Time", "Memory", "Spool", "Raw files, from the size of one"], rows)
