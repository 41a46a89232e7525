"""What shipping costs before the first test starts, beside rsync.

First a generated tree, new and then unchanged. Then a copy of llvm-mc and of its main source file,
after that file is changed and the program relinked. Bytes are counted on the wire, both ways.
"""
import json
import random
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from farm import standing_farm
from harness import positive, print_table, require, size, spread
from relay import Relay, bytes_between
from suites import llvm_with
from support import COVERAGE, tool

FILES_IN_FOLDER = 25


@dataclass
class Cost:
    seconds: float
    submitter: int
    worker: int = None


def add_options(parser):
    parser.add_argument("--files", type=positive, default=50_000, help="default: 50000")
    parser.add_argument("--no-relink", action="store_true", help="needs no build of LLVM")
    parser.add_argument("--llvm", type=Path, metavar="DIR",
                        help="a folder that workloads/llvm made (default: llvm under --work)")


def ship(farm, relay, tree, command):
    stamp = farm.folder / "started"
    known, start = len(relay.connections), time.time()
    farm.client("submit", "--ship", tree, "--commands", "-", "-o", farm.folder / "out.profdata",
                input=f"date +%s.%N > '{stamp}'; {command}", cwd=tree, env=farm.env)
    end = float(stamp.read_text())
    require(end > start, "the test did not run")
    return Cost(end - start, bytes_between(relay.connections[known:], start, end),
                bytes_between(relay.connections[:known], start, end))


def rsync(tree, copy, flags):
    start = time.time()
    figures = tool("rsync", flags, "--no-whole-file", "--delete", "--stats", "--no-human-readable",
                   f"{tree}/", copy)
    return Cost(time.time() - start,
                sum(map(int, re.findall(r"Total bytes (?:sent|received): (\d+)", figures))))


def all_ways(farm, relay, tree, command):
    return {"covfarm": ship(farm, relay, tree, command),
            **{f"rsync {flags}": rsync(tree, f"{tree}{flags}", flags) for flags in ("-a", "-az")}}


def rows(case, rounds):
    for way in rounds[0]:
        costs = [each[way] for each in rounds]
        yield [case, way, spread(cost.seconds for cost in costs),
               size(max(cost.submitter for cost in costs)),
               size(max(cost.worker for cost in costs)) if way == "covfarm" else ""]


def generate(tree, files):
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(500)]
    for number in range(files):
        folder = tree / f"part{number // FILES_IN_FOLDER ** 2}/group{number // FILES_IN_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"case-{number}.txt").write_text(
            " ".join(chance.choices(words, k=chance.randrange(20, 400))))
    tool("clang-19", *COVERAGE, "-xc", "-", "-o", tree / "program", input="int main(void) {}")


def relinker(llvm, tree):
    """A function that builds llvm-mc in `tree` from the source there. `llvm` is only read."""
    build, source = llvm / "build", llvm / "src/llvm/tools/llvm-mc/llvm-mc.cpp"
    built = "tools/llvm-mc/CMakeFiles/llvm-mc.dir/llvm-mc.cpp.o"
    compile_it = next(each["command"]
                      for each in json.loads((build / "compile_commands.json").read_text())
                      if each["file"] == str(source))
    link = tool("ninja", "-C", build, "-t", "commands", "-s", "bin/llvm-mc")
    require(" -o bin/llvm-mc " in link and built in link and built in compile_it,
            f"llvm-mc is linked in an unknown way: {link}")
    link = re.sub(r"\S*--dependency-file\S*", "", link)
    script = (f"{compile_it.replace(str(source), f'-I{source.parent} {tree / source.name}')} && "
              + link.replace(" -o bin/llvm-mc ", f" -o {tree}/llvm-mc "))
    tree.mkdir()
    shutil.copy(source, tree)
    return lambda: tool("sh", "-c", script.replace(built, f"{tree}.o"), cwd=build)


def add_statement(source):
    text, count = re.subn(r"(?m)^int main\(.*\{$", r'\g<0>\n  if (argc > 999) errs() << "many\\n";',
                          source.read_text())
    require(count == 1, f"found no main in {source}")
    source.write_text(text)


def run(options):
    relay = Relay()
    with standing_farm(options.covfarm, options.scratch / "farm", relay=relay.open) as farm:
        # The worker connects anew for its first tree, and that would pass for a submitter.
        generate(options.scratch / "first", 1)
        ship(farm, relay, options.scratch / "first", "./program")
        tree = options.scratch / "generated"
        generate(tree, options.files)
        table = [*rows(f"{options.files:,} new files", [all_ways(farm, relay, tree, "./program")]),
                 *rows("The same again", [all_ways(farm, relay, tree, "./program")
                                          for _ in range(options.rounds)])]
        if not options.no_relink:
            tree = options.scratch / "relinked"
            relink = relinker(llvm_with("llvm-mc", options), tree)
            relink()
            table += rows(f"llvm-mc ({size((tree / 'llvm-mc').stat().st_size)})",
                          [all_ways(farm, relay, tree, "./llvm-mc --version")])
            add_statement(tree / "llvm-mc.cpp")
            relink()
            table += rows("Changed and relinked",
                          [all_ways(farm, relay, tree, "./llvm-mc --version")])
    print_table(["Tree", "Way", "Seconds", "Submitter's bytes", "Worker's bytes"], table)
