"""Each kind of suite reuses a test until its own inputs change. tests/unit/test_inputs.c has the
rules for single files."""
import json

from suite_support import build_gtest, write_files
from support import COVERAGE, tool

LIT = "/usr/lib/llvm-19/build/utils/lit/lit.py"
READER = """#include <stdio.h>
int main(int argc, char **argv) { return argc > 1 && !fopen(argv[1], "r"); }
"""


class Suite:
    def __init__(self, covfarm, *arguments):
        self.covfarm = covfarm
        self.arguments = ("run", *arguments, "--reusable", "--bundle", "kept.covfarm")
        self.total = covfarm.job(*self.arguments, expect=0).summary["tests"]["total"]

    def assert_runs(self, count, reason="", **options):
        """Reuses the last job."""
        job = self.covfarm.job(*self.arguments, "--reuse", "./kept.covfarm", expect=0, **options)
        assert self.total - job.summary["tests"]["reused"] == count, job.output
        assert reason in job.output


def test_lit(covfarm, build, tmp_path):
    config = f"""import lit.formats, helper
class Format(lit.formats.ShTest):
    def execute(self, test, lit_config):
        test.config.substitutions.append(("%found", found))
        return super().execute(test, lit_config)
found = open("{tmp_path}/found").read()
config.name, config.suffixes, config.test_format = "s", [".t"], Format()
config.test_exec_root = "{tmp_path}/out"
config.substitutions.append(("%reader", "{build(READER)}"))
"""
    suite = write_files(tmp_path / "suite", {
        "lit.cfg": f"import sys; sys.path.append('{tmp_path}')\n{config}", "in": "1",
        "a.t": "RUN: %reader %S/in", "b.t": "RUN: echo %found > %t\nRUN: %reader %t",
        "sub/c.t": "RUN: %reader"})
    write_files(tmp_path, {"found": "1", "helper.py": ""})
    suite = Suite(covfarm, "--lit", suite, "--lit-program", LIT)
    suite.assert_runs(0)
    write_files(tmp_path, {"suite/in": "2"})
    suite.assert_runs(1, "suite/in changed")
    write_files(tmp_path, {"suite/sub/lit.local.cfg": "config.available_features.add('x')"})
    suite.assert_runs(1, "the suite's configuration changed")
    write_files(tmp_path, {"found": "2"})
    suite.assert_runs(3, "the suite's configuration changed")
    write_files(tmp_path, {"helper.py": "x = 1"})
    suite.assert_runs(3, "the suite's runner changed")


def test_gtest_and_the_environment(covfarm, build):
    suite = Suite(covfarm, "--gtest", build_gtest(build), "--filter", "[Pp]ass")
    assert suite.total > 0
    suite.assert_runs(0, env={"GITHUB_RUN_ID": 7})
    suite.assert_runs(suite.total, "the environment variable TZ changed", env={"TZ": "UTC7"})


def test_rust(covfarm, build, tmp_path):
    program = build('#[test] fn reads() { std::fs::read("in").unwrap(); }\n#[test] fn idles() {}',
                    "--test", producer="rustc")
    write_files(tmp_path, {"in": "1"})
    suite = Suite(covfarm, "--rust-test", program)
    write_files(tmp_path, {"in": "2"})
    suite.assert_runs(1, "/in changed")


def test_compile_commands(covfarm, build, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\n{build(READER)} && exec gcc "$@"\n')
    compiler.chmod(0o755)
    entries = [{"directory": str(tmp_path), "file": f"{name}.c", "command": f"cc @{name} {name}.c"}
               for name in "ab"]
    write_files(tmp_path, {"compile_commands.json": json.dumps(entries), "a": "-c -Inear -Ifar",
                           "b": "-c", "a.c": "#include <a.h>\n", "b.c": "", "near/other.h": "",
                           "far/a.h": ""})
    suite = Suite(covfarm, "--compile-commands", tmp_path, "--compiler", compiler)
    write_files(tmp_path, {"near/a.h": ""})
    suite.assert_runs(1, "near/a.h appeared")
    write_files(tmp_path, {"b": "-c -O1"})
    suite.assert_runs(1, "the command changed")


def test_automake(covfarm, tmp_path):
    source = write_files(tmp_path / "source", {
        "configure.ac": "AC_INIT([s], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\n"
                        "AC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = reader\nLOG_COMPILER = $(SHELL)\nTESTS = a b\n",
        "reader.c": READER, "a": "./reader in", "b": "./reader", "in": "1"})
    tool("autoreconf", "-i", cwd=source)
    tool("./configure", "CC=clang-19", f"CFLAGS={' '.join(COVERAGE)}", cwd=source)
    suite = Suite(covfarm, "--automake", source)
    (source / "b.log").unlink()
    write_files(source, {"in": "2"})
    suite.assert_runs(1, "source/in changed")
