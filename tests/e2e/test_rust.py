"""--rust-test, judged by each program's own run."""
import re
import subprocess

from suite_support import run_suite, write_files
from support import TIMEOUT, function_counts, tool

RUST = """
#[no_mangle] pub fn reached() {}
#[test] fn passes() { reached(); }
#[test] fn passes_too() { reached(); }
#[test] fn fails() { reached(); panic!("two is not three"); }
#[test] fn returns_an_error() -> Result<(), u8> { Err(1) }
#[test] #[ignore = "slow"] fn ignored() { reached(); }
#[test] #[should_panic(expected = "boom")] fn panics() { panic!("boom"); }
#[test] #[should_panic] fn does_not_panic() {}
#[test] fn exits() { if std::env::var("LEAVE").is_ok() { std::process::exit(0); } }
mod inner { #[test] fn passes() { super::reached(); } #[test] fn é() {} }
"""

# Each test needs its own package's folder. The outer package has no test.
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["in ner"]\n'
                  '[package]\nname = "outer"\nversion = "1.0.0"\n',
    "src/lib.rs": "",
    "in ner/Cargo.toml": '[package]\nname = "inner"\nversion = "1.0.0"\n'
                         '[[test]]\nname = "own"\nharness = false\n',
    "in ner/data": "",
    "in ner/src/lib.rs": """
        #[no_mangle] pub fn reached() { std::fs::read("data").unwrap(); }
        #[test] fn reads() {
            reached();
            assert_eq!(std::env::var("CARGO_MANIFEST_DIR").unwrap(), env!("CARGO_MANIFEST_DIR"));
        }""",
    "in ner/tests/own.rs": """
        extern crate inner;
        fn main() {
            inner::reached();
            assert!(std::env::var("BREAK").is_err(), "it went wrong");
        }""",
}


def build_rust(build):
    return build(RUST, "--test", producer="rustc", name="unit")


def own_run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True,
                          timeout=TIMEOUT).stdout


def test_rust_verdicts_equal_the_programs_own(covfarm, build, tmp_path):
    program = build_rust(build)
    job = run_suite(covfarm, "--rust-test", program, expect=1)
    words = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
    lines = re.findall(r"^test (\S+).* \.\.\. (\w+)", own_run(tmp_path, program), re.MULTILINE)
    assert job.verdicts == {name: words[word] for name, word in lines}
    assert set(job.verdicts.values()) == {"passed", "failed", "skipped"}
    assert function_counts(job.profile, "reached", "rustc") == [4]
    assert "two is not three" in job.output


def test_a_cargo_workspace_runs_as_under_cargo(covfarm, tmp_path):
    workspace = write_files(tmp_path / "work space", WORKSPACE)
    env = {**covfarm.env, "RUSTFLAGS": "-Cinstrument-coverage", "LLVM_PROFILE_FILE": "/dev/null"}
    report = tool("cargo", "test", "--offline", "--workspace", "--tests", "--message-format=json",
                  cwd=workspace, env=env)
    programs = re.findall(r'"executable":"([^"]*/deps/[^"]*)"', report)
    assert len(programs) == 3
    job = run_suite(covfarm, "--rust-test", *programs, "--strict", expect=0)
    assert sorted(re.sub(r"-\w+", "", name) for name in job.verdicts) == ["inner :: reads", "own"]
    assert [module["processes"] for module in job.summary["modules"]] == [1, 1]
    job = run_suite(covfarm, "--rust-test", *programs, "--filter", "^own", expect=1,
                    env={"BREAK": 1})
    assert "it went wrong" in job.output


def test_a_case_that_exits_early_has_not_passed(covfarm, build):
    job = covfarm.job("run", "--rust-test", build_rust(build), "--filter", "exits",
                      env={"LEAVE": 1}, expect=1)
    assert "without reporting on this test" in job.output


def test_a_program_that_cannot_list_is_refused(covfarm, tmp_path):
    (tmp_path / "broken").write_text("#!/bin/sh\necho cannot load libfoo >&2; exit 127\n")
    assert "Permission denied" in covfarm.job("run", "--rust-test", "broken", expect=2).stderr
    (tmp_path / "broken").chmod(0o755)
    assert "cannot load libfoo" in covfarm.job("run", "--rust-test", "broken", expect=2).stderr
