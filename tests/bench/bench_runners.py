"""Runs real projects of Automake, Meson, Cargo and pytest, and holds the results to their runners'.

Each way starts from a fresh copy of the project's sources, as Debian has them, at the same path.
The stock way builds, runs the project's own runner and merges with llvm-profdata. covfarm must give
every test the same verdict, and every function the same counters.
"""
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

from harness import interleave, measure, print_table, require, spread
from suite_support import documented, verdict_of
from suites import HERE
from support import COVERAGE, llvm_tool, profile_records

COMPILER = "clang-19"
C_FLAGS = {"CC": COMPILER, "CFLAGS": f"-O1 -w {' '.join(COVERAGE)}", "LDFLAGS": COVERAGE[0]}
RUST_FLAGS = {"RUSTFLAGS": "-Cinstrument-coverage", "RUSTDOCFLAGS": "-Cinstrument-coverage"}
PYTHON = "/usr/bin/python3"


def junit_verdicts(path):
    return [(case, verdict_of(case)) for case in ElementTree.parse(path).iter("testcase")]


def automake_verdicts(tree):
    words = {"PASS": "passed", "XFAIL": "passed", "SKIP": "skipped"}
    return {str(file.relative_to(tree).with_suffix("")):
            words.get(re.search(r":global-test-result: (\w+)", file.read_text())[1], "failed")
            for file in tree.rglob("*.trs")}


def meson_verdicts(tree):
    words = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
    results = map(json.loads, (tree / "build/meson-logs/testlog.json").read_text().splitlines())
    return {result["name"]: words.get(result["result"], "failed") for result in results}


def cargo_verdicts(tree):
    words = {"ok": "passed", "ignored": "skipped"}
    return {name: words.get(word, "failed") for name, word in re.findall(
        r"^test (.*?)(?: - compile| - should panic)? \.\.\. (\w+)",
        (tree / "said").read_text(), re.M)}


def pytest_verdicts(tree):
    return {f"{case.get('classname')}.{case.get('name')}": verdict
            for case, verdict in junit_verdicts(tree / "own.xml")}


@dataclass
class Project:
    package: str
    configure: str  # shell commands, as are the next three; both ways start with these
    stock_build: str
    stock_test: str
    covfarm: str  # ends with a `covfarm run` or `covfarm exec`, to which more options are added
    stock_verdicts: Callable[[Path], dict]
    stock_name: Callable[[str], str] = str  # of a test that covfarm names so
    stock_env: dict = field(default_factory=dict)
    producer: str = COMPILER
    on_import: tuple = ()  # the functions that run once in each process of the runner
    wraps: bool = False  # covfarm is given `stock_test` to run, and the verdicts are the runner's


def projects():
    plugin, recipe = documented("test-list.md", "pytest")
    chosen = {
        "automake": Project(
            "libtasn1-6", "./configure --disable-static --disable-doc --disable-valgrind-tests",
            "make -j2 && make -j2 check TESTS=", "make -k -j2 check", "covfarm run --automake .",
            automake_verdicts, lambda name: name.removesuffix(".sh")),
        "meson": Project(
            "fribidi", "meson setup build -Ddocs=false", "meson compile -C build",
            "meson test -C build", "covfarm run --meson build", meson_verdicts),
        "cargo": Project(
            "rust-autocfg", "true", "cargo test --no-run", "cargo test --no-fail-fast > said",
            "covfarm run --cargo .", cargo_verdicts, lambda name: name.partition(" :: ")[2],
            stock_env=RUST_FLAGS, producer="rustc"),
        "pytest": Project(
            "python-crcmod",
            f"{PYTHON} setup.py build --build-lib . &&"
            " printf '[pytest]\\ntestpaths = crcmod\\npython_files = test.py\\n' > pytest.ini &&"
            f" cat > covfarm_plugin.py <<'END'\n{plugin}END",
            "true", f"{PYTHON} -m pytest --junit-xml own.xml",
            recipe.replace("python3", PYTHON).partition(" -o ")[0], pytest_verdicts,
            lambda name: re.sub(r"/|\.py::|::", ".", name), on_import=("PyInit__crcfunext",)),
    }
    wrapped = replace(chosen["pytest"], covfarm="covfarm exec", on_import=(), wraps=True)
    return {**chosen, "pytest-exec": wrapped}


def add_options(parser):
    parser.add_argument("--runners", nargs="+", choices=list(projects()), default=list(projects()))


class Comparison:
    def __init__(self, project, options):
        self.project = project
        self.options = options
        self.tree = options.scratch / project.package
        self.results = {}  # by way: the verdicts and the profile's records
        self.sources = options.work / "sources" / project.package
        if not list(self.sources.glob("*.orig.tar.*")):
            subprocess.run([HERE / "workloads/debian-source", project.package, self.sources],
                           stdout=sys.stderr, check=True)
        self.archive, = (file for file in self.sources.glob("*.orig.tar.*")
                         if file.suffix != ".asc")

    def shell(self, *scripts, **env):
        """Tests may fail, as long as they do so both ways: the results are checked afterwards."""
        env = {**C_FLAGS, "LLVM_PROFILE_FILE": os.devnull, "XDG_STATE_HOME": self.tree / ".state",
               "PATH": f"{self.options.covfarm.parent}:{os.environ['PATH']}", **env}
        return measure(*(["sh", "-ec", script] for script in scripts), cwd=self.tree, env=env)

    def start_afresh(self):
        shutil.rmtree(self.tree, ignore_errors=True)
        self.tree.mkdir()
        measure(["tar", "-xf", self.archive, "--strip-components=1"], cwd=self.tree)
        self.shell(self.project.configure)

    def records(self):
        return profile_records(self.tree / "all.profdata", self.project.producer)[1]

    def run_stock(self):
        project = self.project
        self.start_afresh()
        sample = self.shell(
            project.stock_build,
            f'LLVM_PROFILE_FILE="$PWD/raw/%p-%m.profraw" {project.stock_test} || true',
            f"{llvm_tool('llvm-profdata', project.producer)} merge raw -o all.profdata",
            **project.stock_env)
        self.keep("stock", project.stock_verdicts(self.tree), self.records())
        return sample

    def run_covfarm(self):
        project = self.project
        self.start_afresh()
        command = f"-- {project.stock_test}" if project.wraps else ""
        sample = self.shell(f"{project.covfarm} --strict -o all.profdata --junit all.xml {command}"
                            " || test $? = 1")
        require(not list(self.tree.rglob("*.profraw")), "covfarm left a raw profile")
        verdicts = project.stock_verdicts(self.tree) if project.wraps else {
            project.stock_name(case.get("name")): verdict
            for case, verdict in junit_verdicts(self.tree / "all.xml")}
        self.keep("covfarm", verdicts, self.records())
        return sample

    def keep(self, way, verdicts, records):
        """Compares with the other way's latest results."""
        self.results[way] = verdicts, records
        if len(self.results) < 2:
            return
        (own_verdicts, own_records), (verdicts, records) = map(self.results.get,
                                                               ("stock", "covfarm"))
        expected = {key: ([count * len(verdicts) for count in counters], rest)
                    if key[0] in self.project.on_import else (counters, rest)
                    for key, (counters, rest) in own_records.items()}
        for what, own, ours in (("verdicts", own_verdicts, verdicts),
                                ("counters", expected, records)):
            differing = [f"{key}: {own.get(key)} by the stock tools, {ours.get(key)} by covfarm"
                         for key in sorted({*own, *ours}) if own.get(key) != ours.get(key)]
            require(not differing, f"{self.project.package}: {len(differing)} {what} differ:\n"
                    + "\n".join(differing[:20]))
        require("passed" in verdicts.values(), f"{self.project.package}: no test passed")


def run(options):
    rows = []
    for runner in options.runners:
        comparison = Comparison(projects()[runner], options)
        samples = interleave({"stock": comparison.run_stock, "covfarm": comparison.run_covfarm},
                             options.rounds)
        verdicts, records = comparison.results["covfarm"]
        rows.append([
            runner, comparison.archive.name.partition(".orig")[0].replace("_", " "),
            ", ".join(str(list(verdicts.values()).count(verdict))
                      for verdict in ("passed", "failed", "skipped")),
            len(records), *(spread((each.seconds for each in samples[way]), 1) for way in samples),
            spread(ours.seconds / own.seconds for own, ours in zip(*samples.values()))])
    print_table(["Runner", "Project", "Passed, failed, skipped", "Functions", "Stock seconds",
                 "covfarm seconds", "Ratio"], rows)
