"""One job that reaches 100 generated programs, against one that reaches 10.

Each program has functions of its own and a library that all link, as a compiler's tools do.
"""
import functools
import json
import statistics
from concurrent.futures import ThreadPoolExecutor

from harness import interleave, measure, print_table, require, size, spread
from support import COVERAGE, tool

COUNTS = (10, 100)
OWN_FUNCTIONS = 2000
LIBRARY_FUNCTIONS = 10000
TESTS_OF_A_PROGRAM = 5


def add_options(parser):
    pass


def source(name, functions):
    """name(n) calls about a fifth of the functions, and which ones depends on n."""
    return "".join([
        *(f"int {name}_{i}(int n) {{ return n > {i % 7} ? n : -n; }}\n" for i in range(functions)),
        f"void {name}(int n) {{\n",
        *(f"if (n == {i % TESTS_OF_A_PROGRAM}) {name}_{i}(n);\n" for i in range(functions)), "}\n"])


def build_programs(folder):
    def compile_once(output, text, *flags):
        if not (folder / output).exists():
            tool("clang-19", *COVERAGE, *flags, "-xc", "-", "-o", output, cwd=folder, input=text)

    def build_program(number):
        compile_once(f"tool{number}", source(f"own{number}", OWN_FUNCTIONS) + "void library(int);\n"
                     f"int main(int n, char **_) {{ own{number}(n - 1); library(n - 1); }}\n",
                     "library.o")

    folder.mkdir(exist_ok=True)
    compile_once("library.o", source("library", LIBRARY_FUNCTIONS), "-c")
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(build_program, range(max(COUNTS))))


def run_job(count, folder, options):
    commands, summary = options.scratch / "commands.txt", options.scratch / "summary.json"
    commands.write_text("".join(f"./tool{number}{' x' * words}\n" for number in range(count)
                                for words in range(TESTS_OF_A_PROGRAM)))
    sample = measure([options.covfarm, "run", "--commands", commands, "--summary", summary,
                      "-o", options.scratch / "out.profdata"], cwd=folder,
                     env={"XDG_CACHE_HOME": options.scratch / "cache"})
    modules = len(json.loads(summary.read_text())["modules"])
    require(modules == count, f"the job had {modules} modules, not {count}")
    return sample


def run(options):
    folder = options.work / "modules"
    build_programs(folder)
    samples = interleave({count: functools.partial(run_job, count, folder, options)
                          for count in COUNTS}, options.rounds)
    fewest = samples[COUNTS[0]]

    def memory(own):
        return max(each.largest_process for each in own)

    print_table(["Modules", "Seconds", "Growth", "CPU seconds", "Largest process", "Growth"],
                [[count, spread(each.seconds for each in own),
                  spread((each.seconds / few.seconds for each, few in zip(own, fewest)), 1),
                  f"{statistics.median(each.cpu_seconds for each in own):.1f}",
                  size(memory(own)), f"{memory(own) / memory(fewest):.1f}"]
                 for count, own in samples.items()])
