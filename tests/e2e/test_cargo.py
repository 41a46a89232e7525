"""--cargo, and the environment of --rust-test, judged by `cargo test`."""
import re
import shutil

import pytest

from suite_support import run_suite, submit_apart, write_files
from support import profile_records, reference_run, tool

# `shapes` is the top package. `outside` is its dependency from a registry, which vendor/ replaces.
WORKSPACE = {
    "Cargo.toml": """
        [workspace]
        members = ["macros"]
        [package]
        name = "shapes"
        version = "1.2.3-beta.4+five"
        edition = "2024"
        authors = ["A", "B"]
        description = "Some shapes"
        [dependencies]
        outside = "1"
        [[bin]]
        name = "my-tool"
        path = "src/main.rs"
        test = false
        """,
    ".cargo/config.toml": """
        build.rustflags = ["--cfg", "from_config", "--check-cfg", "cfg(from_config)"]
        env.FROM_CONFIG = "set"
        source.crates-io.replace-with = "vendored"
        source.vendored.directory = "vendor"
        """,
    "vendor/outside/Cargo.toml": '[package]\nname = "outside"\nversion = "1.0.0"\n',
    "vendor/outside/.cargo-checksum.json": '{"files": {}}',
    "vendor/outside/src/lib.rs": "pub fn foreign() {}",
    "src/main.rs": "fn main() { shapes::square(); }",
    "src/lib.rs": """/// ```
        /// shapes::square(); shapes::generic(1u8);
        /// ```
        /// ```should_panic
        /// shapes::square(); panic!();
        /// ```
        /// ```ignore
        /// shapes::square();
        /// ```
        pub fn square() { outside::foreign(); }
        /// ```
        /// shapes::square(); assert!(false, "two is not three");
        /// ```
        pub fn generic<T>(_: T) {}
        #[test] fn passes() { square(); assert!(cfg!(from_config)); }
        #[test] fn fails() { square(); panic!(); }
        #[test] #[ignore] fn ignored() {}
        """,
    "tests/it.rs": """
        use std::{env, fs, process::Command};
        #[test] fn runs_the_tool() {
            let tool = env::var("CARGO_BIN_EXE_my-tool").unwrap();
            assert!(Command::new(tool).status().unwrap().success());
            let seen: String = env::vars().map(|(k, v)| format!("{k}={v}\\0")).collect();
            fs::write("seen", seen).unwrap();
        }""",
    "macros/Cargo.toml": '[package]\nname = "macros"\nversion = "1.0.0"\nedition = "2021"\n'
                         "[lib]\nproc-macro = true\n",
    "macros/src/lib.rs": """
        use proc_macro::TokenStream;
        fn helper() {}
        #[proc_macro] pub fn same(input: TokenStream) -> TokenStream { input }
        #[test] fn helps() { helper(); }
        """,
}
VERDICTS = {
    "shapes :: passes": "passed", "shapes :: fails": "failed", "shapes :: ignored": "skipped",
    "shapes/tests/it :: runs_the_tool": "passed", "macros :: helps": "passed",
    "shapes/doc :: src/lib.rs - square (line 1)": "passed",
    "shapes/doc :: src/lib.rs - square (line 4)": "passed",
    "shapes/doc :: src/lib.rs - square (line 7)": "skipped",
    "shapes/doc :: src/lib.rs - generic (line 11)": "failed",
}
FLAGS = "-Cinstrument-coverage --cfg from_config"


@pytest.fixture
def workspace(tmp_path):
    return write_files(tmp_path / "laptop/work spacé", WORKSPACE)


def calls_by_function(profile):
    """Summed over the builds of each function, whose symbols differ by their hashes."""
    calls = {}
    for (symbol, _), (counters, _) in profile_records(profile, "rustc")[1].items():
        for name in ("square", "generic", "helper", "foreign"):
            if f"{len(name)}{name}" in symbol:
                calls[name] = calls.get(name, 0) + counters[0]
    return calls


def seen(workspace, *prefixes):
    items = (workspace / "seen").read_text().split("\0")
    return {item for item in items if item.startswith(prefixes)}


def test_a_fresh_workspace_is_built_and_reported(covfarm, workspace):
    job = run_suite(covfarm, "--cargo", workspace, "--strict", expect=1)
    assert job.verdicts == VERDICTS and "two is not three" in job.output
    assert calls_by_function(job.profile) == {"square": 6, "generic": 1, "helper": 1}
    assert seen(workspace, "FROM_CONFIG") and not list(workspace.rglob("*.profraw"))
    assert not (workspace / "target/debug").exists()
    covfarm("report", job.profile, "--lcov", "all.info", expect=0)
    files = re.findall(r"^SF:(.*)", (covfarm.folder / "all.info").read_text(), re.M)
    assert {file.removeprefix(f"{workspace}/") for file in files} == {
        "src/lib.rs", "src/main.rs", "tests/it.rs", "macros/src/lib.rs"}


def test_a_build_with_coverage_runs_as_under_cargo(covfarm, workspace):
    env = {"RUSTFLAGS": FLAGS, "RUSTDOCFLAGS": FLAGS}
    raw = reference_run(["cargo test --workspace --no-fail-fast > said"], workspace, env)
    results = re.findall(r"^test (.*?)(?: - should panic)? \.\.\. (\w+)",
                         (workspace / "said").read_text(), re.M)
    words = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
    assert {name: words[word] for name, word in results} == {
        name.partition(" :: ")[2]: verdict for name, verdict in VERDICTS.items()}
    variables = seen(workspace, "CARGO", "LD_LIBRARY_PATH", "FROM_CONFIG")
    of_manifest = seen(workspace, "CARGO_PKG", "CARGO_BIN", "CARGO_MANIFEST")

    job = run_suite(covfarm, "--cargo", workspace, env=env, expect=1)
    assert job.verdicts == VERDICTS and "Compiling" not in job.stderr
    assert {"foreign": 6, **calls_by_function(job.profile)} == calls_by_function(raw)
    assert "foreign" not in calls_by_function(job.profile)
    assert {item for item in variables - seen(workspace, "")
            if not item.startswith("CARGO_HOME=")} == set()

    programs = [module["path"] for module in job.summary["modules"]
                if re.search(r"/deps/(it|macros)-", module["path"])]
    (workspace / "seen").unlink()
    job = covfarm.job("run", "--rust-test", *programs, expect=0)
    assert job.summary["tests"]["passed"] == 2
    assert seen(workspace, "CARGO_PKG", "CARGO_BIN", "CARGO_MANIFEST") == of_manifest


def test_submit_ships_the_workspace_and_its_build(farm, workspace):
    job = submit_apart(farm, workspace.parent, "--cargo", workspace,
                       "--filter", "tool|helps|line 1.$",
                       env={"CARGO_TARGET_DIR": workspace.parent / "out"}, expect=0)
    of_the_system = tool("rustc", "--print=target-libdir").startswith("/usr/")
    assert of_the_system or re.search(r"shipping .*libstd-\w+\.so", job.stderr)
    assert calls_by_function(job.profile) == {"square": 2, "generic": 1, "helper": 1}
    assert "lib.rs" in farm.covfarm("report", job.profile, expect=0).stdout


def test_what_cannot_be_run_is_refused(covfarm, workspace):
    def refusal(folder, *arguments):
        return covfarm("run", "--cargo", folder, *arguments, expect=2).stderr

    assert "has no Cargo.toml" in refusal(workspace / "src")
    assert "CARGO_TARGET_DIR" in refusal(workspace, "--cargo-arg=--target-dir=x")
    assert "would pass 'helps'" in refusal(workspace / "macros", "--cargo-arg=helps")
    shutil.copy(workspace / "Cargo.toml", workspace / "macros/src/lib.rs")
    assert "macros/src/lib.rs:2" in refusal(workspace / "macros")
