"""The suites that benchmarks run. Each one's workload is built at first use."""
import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from harness import ROOT, measure, positive, require

HERE = Path(__file__).parent
PROFDATA = "llvm-profdata-19"
PLAIN_LLC = Path("/usr/lib/llvm-14/bin/llc")
MC_FOLDERS = ("X86", "ELF", "COFF", "MachO", "AsmParser")


@dataclass
class CommandSuite:
    folder: Path  # the tests run here, and a stray profile would land under it
    commands: list

    def stamping(self, stamp):
        """The same suite, but the end of each test touches a file."""
        trap = shlex.join(["trap", f": > {shlex.quote(str(stamp))}", "EXIT"])
        return replace(self, commands=[f"{trap}; {line}" for line in self.commands])

    def run_alone(self, test, scratch, pattern):
        replace(self, commands=[test]).run_plainly(scratch, 1, env={"LLVM_PROFILE_FILE": pattern})

    def listing(self, scratch):
        (scratch / "commands.txt").write_text("".join(f"{line}\n" for line in self.commands))
        return scratch / "commands.txt"

    def covfarm_arguments(self, scratch):
        return ["--commands", self.listing(scratch)]

    def run_plainly(self, scratch, slots, *then, **options):
        xargs = ["xargs", "-a", self.listing(scratch), "-d", "\n", "-n1", f"-P{slots}", "sh", "-c"]
        sample = measure(xargs, *then, cwd=self.folder, **options)
        sample.extra["tests"] = {"passed": len(self.commands), "failed": 0, "skipped": 0}
        return sample


@dataclass
class LitSuite:
    folder: Path
    paths: list
    llc: Path  # what the tests get for that name, whatever is in bin/
    launcher: Path = None  # stands for lit-with-env and the build's lit

    def run_alone(self, test, scratch, pattern):
        """The llvm-config that lit's configs run is no part of the test."""
        replace(self, paths=[f"test/{test.partition(' :: ')[2]}"]).run_plainly(
            scratch, 1, env={"LLVM_PROFILE_FILE": "/dev/null", "TEST_PROFILE_FILE": pattern})

    def plain_lit(self):
        return [HERE / "lit-with-env", self.folder / "bin/llvm-lit"]

    def stamping(self, stamp):
        """The same suite, but the end of each test touches a file."""
        launcher = stamp.with_name("stamping-lit")
        command = shlex.join(map(str, ["env", f"TEST_END_STAMP={stamp}", *self.plain_lit()]))
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        launcher.chmod(0o755)
        return replace(self, launcher=launcher)

    def covfarm_arguments(self, scratch):
        return ["--lit", *self.paths, "--param", f"llc={self.llc}",
                "--lit-program", self.launcher or self.folder / "bin/llvm-lit"]

    def run_plainly(self, scratch, slots, *then, **options):
        results = scratch / "lit.json"
        # That check lists a named file's whole folder, which would flatter covfarm.
        lit = [*([self.launcher] if self.launcher else self.plain_lit()), "-q", f"-j{slots}",
               "-o", results, "--no-indirectly-run-check", f"--param=llc={self.llc}", *self.paths]
        sample = measure(lit, *then, cwd=self.folder, accept=(0, 1), **options)
        require(results.exists(), f"lit did not finish: {' '.join(map(str, lit[:7]))} ...")
        verdicts = {"PASS": "passed", "FLAKYPASS": "passed", "XFAIL": "passed",
                    "UNSUPPORTED": "skipped"}
        counts = Counter(verdicts.get(test["code"], "failed")
                         for test in json.loads(results.read_text())["tests"])
        results.unlink()
        sample.extra["tests"] = {key: counts[key] for key in ("passed", "failed", "skipped")}
        return sample


def build_workload(name, *arguments):
    subprocess.run([HERE / "workloads" / name, *arguments], stdout=sys.stderr, check=True)


def llvm_with(tool, options):
    llvm = (options.llvm or options.work / "llvm").resolve()
    program = llvm / "build/bin" / tool
    if program.is_symlink() or not program.exists():  # a link is the distribution's own tool
        build_workload("llvm", llvm, tool)
    return llvm


def mc_suite(options):
    llvm = llvm_with("llvm-mc", options)
    tests = llvm / "src/llvm/test"
    paths = [tests / "MC" / name for name in MC_FOLDERS]
    if options.every > 1:
        paths = sorted(file for path in paths for file in path.glob("*.s"))[::options.every]
    return LitSuite(llvm / "build", [f"test/{path.relative_to(tests)}" for path in paths],
                    PLAIN_LLC)


def llc_suite(options):
    llvm = llvm_with("llvm-mc" if options.llc else "llc", options)
    files = sorted((llvm / "src/llvm/test/CodeGen/X86").glob("*.ll"))
    files = files[options.every - 1::options.every]
    return LitSuite(llvm / "build", [f"test/CodeGen/X86/{file.name}" for file in files],
                    (options.llc or llvm / "build/bin/llc").resolve())


def tcc_suite(options):
    folder = options.work / "tcc"
    if not (folder / "commands.txt").exists():
        build_workload("tcc", folder)
    return CommandSuite(folder, (folder / "commands.txt").read_text().splitlines()[::options.every])


def example_suite(options):
    example, folder = ROOT / "tests/example", options.work / "example"
    folder.mkdir(exist_ok=True)
    subprocess.run(["clang-19", "-fprofile-instr-generate", "-fcoverage-mapping",
                    *example.glob("*.c"), "-o", folder / "pebble"], check=True)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    lines = (example / "commands.txt").read_text().splitlines()
    return CommandSuite(example, [line for line in lines if line[0] != "#"][::options.every])


SUITES = {"mc": mc_suite, "llc": llc_suite, "tcc": tcc_suite, "example": example_suite}


def add_suite_options(parser):
    parser.add_argument("--suite", choices=SUITES, default="mc",
                        help="mc: five of LLVM's MC folders (the default); llc: CodeGen/X86")
    parser.add_argument("--every", type=positive, default=1, metavar="N",
                        help="only every Nth test file")
    parser.add_argument("--slots", type=positive, default=len(os.sched_getaffinity(0)),
                        help="tests or threads at a time (default: the cores)")
    parser.add_argument("--llvm", type=Path, metavar="DIR",
                        help="a folder that workloads/llvm made (default: llvm under --work)")
    parser.add_argument("--llc", type=Path, metavar="FILE",
                        help="an instrumented llc that lies outside that folder's bin/")


def open_suite(options):
    return SUITES[options.suite](options)
