"""--keep-failed, judged by running the scripts that it brings back."""
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from farm_support import held
from suite_support import build_gtest, submit_apart, write_files
from support import TIMEOUT, tool
from test_flaky import LIT_CONFIG
from test_lit import LITS
from test_released import old, old_farm, release  # noqa: F401

ODD = "it's \"$(echo odd)\" `x` \\ é\n*"


def kept(folder):
    """Each test's folder, by the test's name."""
    return {re.search("^Test: +(.*)", about.read_text(), re.M)[1]: about.parent
            for about in folder.glob("*/about.txt")}


def rerun(folder, **env):
    """From another folder, and with none of the job's environment."""
    return subprocess.run([folder / "rerun.sh"], cwd="/", env={"PATH": "/usr/bin:/bin", **env},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=TIMEOUT)


def test_a_command_comes_back_and_fails_again(covfarm, marker, tmp_path):
    test = ('echo clue > "$TMPDIR/a b"; printf "%s|%s|%s\\n" "$PWD" "$ODD" "${MY_TOKEN-none}"; '
            "exit 7")
    job = covfarm.run([f"{marker} 0; echo fine > $TMPDIR/passed", test], "-j", 1,
                      "--keep-failed", "kept 'dir'", expect=1,
                      env={"ODD": ODD, "MY_TOKEN": "hunter2", "DEPLOY_KEY": "hunter2",
                           "PROXY": "http://me:hunter2@localhost/"})
    assert "Kept:     1 failed test in kept 'dir'\n" in job.stdout
    [(name, folder)] = kept(tmp_path / "kept 'dir'").items()
    assert name == test and os.listdir(folder / "files/tmp") == ["a b"]
    assert (folder / "files/tmp/a b").read_text() == "clue\n"
    assert (folder / "output.txt").read_text().startswith(f"{tmp_path}|{ODD}|hunter2\n")
    assert "hunter2" not in (folder / "rerun.sh").read_text()
    again = rerun(folder)
    assert (again.returncode, again.stdout) == (7, f"{tmp_path}|{ODD}|none\n")
    assert (folder / "rerun/tmp/a b").exists()
    assert rerun(folder, MY_TOKEN="my own").stdout.endswith("|my own\n")


def test_without_the_option_tmpdir_is_the_users(covfarm, marker, tmp_path):
    covfarm.run([f'{marker} 0; test "$TMPDIR" = /tmp'], env={"TMPDIR": "/tmp"}, expect=0)


def test_what_is_left_out_is_named(covfarm, marker, tmp_path):
    large = ("cd $TMPDIR; truncate -s 10M a; truncate -s 11M b; echo x > small; chmod +x small; "
             "mkfifo pipe; ln -s small near; ln -s /etc far; mkdir empty; false")
    many = "cd $TMPDIR; seq 2200 | xargs touch; false"
    job = covfarm.run([f"{marker} 0", large, many], "--keep-failed", "kept", expect=1)
    assert "some files of 2 are left out" in job.stdout
    folders = kept(tmp_path / "kept")
    files = folders[large] / "files/tmp"
    assert sorted(os.listdir(files)) == ["a", "empty", "near", "small"]
    assert os.readlink(files / "near") == "small" and os.access(files / "small", os.X_OK)
    about = (folders[large] / "about.txt").read_text()
    for line in ("tmp/b: its 11534336 bytes would pass the limit of 16 MiB", "tmp/pipe: it is a",
                 "tmp/far: it is a link that leaves its folder, to /etc"):
        assert line in about
    assert len(os.listdir(folders[many] / "files/tmp")) == 1999
    assert "and 101 more" in (folders[many] / "about.txt").read_text()


def test_a_reused_folder_loses_only_the_earlier_tests(covfarm, marker, tmp_path):
    covfarm.run([f"{marker} 0", "exit 1", "exit 2"], "--keep-failed", "kept", expect=1)
    kept(tmp_path / "kept")["exit 1"].rename(tmp_path / "kept/saved")
    (tmp_path / "kept/notes").write_text("mine")
    covfarm.run([f"{marker} 0"], "--keep-failed", "kept", expect=0)
    assert sorted(os.listdir(tmp_path / "kept")) == ["notes", "saved"]


@pytest.mark.parametrize("lit", LITS)
def test_lit(covfarm, build, marker, tmp_path, lit):
    suite = write_files(tmp_path / "suite", {
        "lit.cfg": LIT_CONFIG + "config.substitutions.append(('%word', lit_config.params['w']))\n",
        "a+b.t": "# ALLOW_RETRIES: 1\n# RUN: echo %word > %t\n# RUN: sh -c 'touch $TMPDIR/x'\n"
                 "# RUN: cat %t && false\n",
        "A+B.t": f"# RUN: {marker} 0\n",
        "unit/lit.cfg": "import lit.formats\nconfig.name = 'unit'\n"
                        "config.test_format = lit.formats.GoogleTest('bin', 'Tests')\n"})
    (suite / "unit/bin").mkdir()
    (suite / "unit/bin/UnitTests").symlink_to(build_gtest(build))
    job = covfarm.job("run", "--lit", suite, "--lit-program", LITS[lit], "--param", "w=purple",
                      "--keep-failed", "kept", env={"LIT_OPTS": "--filter=."}, expect=1)
    folders = kept(tmp_path / "kept")
    assert sorted(folders) == sorted(job.summary["failed_tests"])
    folder = folders.pop("demo :: a+b.t")
    files = folder / "files"
    assert sorted(str(path.relative_to(files)) for path in files.rglob("*") if path.is_file()) == \
        ["suite/Output/a+b.t.tmp", "tmp/x"]
    assert (files / "suite/Output/a+b.t.tmp").read_text() == "purple\n"
    again = rerun(folder)
    assert again.returncode == 1 and "FAIL: demo :: a+b.t (1 of 1" in again.stdout
    assert "purple" in again.stdout
    [case] = [each for each in folders.values()
              if "two is not three" in (each / "output.txt").read_text()]
    again = rerun(case)
    assert again.returncode == 1 and "two is not three" in again.stdout
    assert "Running 1 test from" in again.stdout


def test_a_lit_test_that_times_out(covfarm, tmp_path):
    write_files(tmp_path / "suite", {
        "lit.cfg": LIT_CONFIG, "slow.t": "# RUN: echo begun > %t\n# RUN: sleep 60\n"})
    covfarm("run", "--lit", "suite", "--lit-program", LITS[22], "--timeout", 1,
            "--keep-failed", "kept")
    folder = kept(tmp_path / "kept")["demo :: slow.t"]
    assert (folder / "files/suite/Output/slow.t.tmp").read_text() == "begun\n"
    assert "--filter=" in (folder / "rerun.sh").read_text()


def test_ctest_with_its_fixture(covfarm, tmp_path):
    write_files(tmp_path / "build", {"CTestTestfile.cmake": """
add_test(up sh -c "echo ready > state")
add_test(use sh -c "cat state; echo $COLOUR; exit 4")
add_test(down rm state)
add_test(noisy echo ERROR)
set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
set_tests_properties(use PROPERTIES FIXTURES_REQUIRED f ENVIRONMENT COLOUR=red)
set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
set_tests_properties(noisy PROPERTIES FAIL_REGULAR_EXPRESSION ERROR)
"""})
    covfarm("run", "--ctest", "build", "--filter", "use|noisy",
            "--keep-failed", "kept")
    folders = kept(tmp_path / "kept")
    again = rerun(folders["use"])
    assert (again.returncode, again.stdout) == (4, "ready\nred\n")
    assert not (tmp_path / "build/state").exists()
    assert rerun(folders["noisy"]).stdout.startswith("ERROR\ncovfarm: this command exited with 0")


def test_the_other_kinds_of_suite(covfarm, build, tmp_path):
    shutil.copy("/bin/sh", tmp_path / "a=b")
    write_files(tmp_path, {
        "bad.c": "#error broken source\n",
        "compile_commands.json": json.dumps(
            [{"directory": ".", "file": "bad.c", "command": "cc -c bad.c"}]),
        "tests.jsonl": json.dumps({"name": "t", "command": [
            "./a=b", "-c", 'echo "$0" | tee made; exit 1', ODD], "private_directory": True}),
        "cases.rs": '#[test] fn bad() { panic!("broken case") }\n'})
    tool("rustc", "--test", "cases.rs", cwd=tmp_path)
    for arguments, text in [(["run", "--gtest", build_gtest(build)], "two is not three"),
                            (["run", "--compile-commands", "."], "broken source"),
                            (["run", "--rust-test", "cases"], "broken case"),
                            (["exec", "--", "sh", "-c", 'echo "$0"; false', ODD], ODD),
                            (["run", "--test-list", "tests.jsonl"], ODD)]:
        covfarm(arguments[0], "--keep-failed", "kept", *arguments[1:])
        [folder] = [each for each in kept(tmp_path / "kept").values()
                    if arguments[0] == "exec" or text in (each / "output.txt").read_text()]
        again = rerun(folder)
        assert again.returncode in (1, 101) and text in again.stdout, arguments
    for place in ("files", "rerun"):
        assert (folder / place / "work/made").read_text().startswith("it's")


def test_on_a_farm_through_a_restart(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker("--name", "node", slots=2, env={"WHERE": "node"})
    test = "echo $WHERE | tee $TMPDIR/clue; false"
    number = farm.detach([test, f"{held(tmp_path, 0)}; {marker} 0"], "--keep-failed", "unused")
    farm.await_failed(number, 1)
    farm.coordinator.stop(signal.SIGKILL)
    farm.start_coordinator()
    farm.release()
    for command in ("wait", "fetch"):
        farm.job(command, number, "--keep-failed", command, expect=1)
        folder = kept(tmp_path / command)[test]
        assert (folder / "files/tmp/clue").read_text() == rerun(folder).stdout == "node\n"
    refused = farm.client("wait", farm.detach([f"{marker} 0"]), "--keep-failed", "none", expect=2)
    assert "submitted without --keep-failed" in refused.stderr


def test_with_a_shipped_tree(farm, marker, tmp_path):
    project = write_files(tmp_path / "laptop/project", {"input": "shipped\n"})
    shutil.copy(marker, project)
    test = "./marker 0; tee $TMPDIR/copy < input; false"
    submit_apart(farm, tmp_path / "laptop", "--commands", "-", "--ship", ".", "--keep-failed",
                 "kept", input=test, cwd=project, expect=1)
    folder = kept(project / "kept")[test]
    again = rerun(folder)
    assert again.returncode == 1 and again.stdout.endswith("shipped\n")
    assert (folder / "files/tmp/copy").read_text() == "shipped\n"


def test_a_worker_of_an_earlier_release(farm, old_farm, marker):  # noqa: F811
    farm.start_coordinator()
    old_farm.start_worker()
    flaky = "test -e once || ! touch once"
    number = farm.detach([f"{marker} 0", "false", flaky], "--keep-failed", "kept", "--retries", 1)
    job = farm.job("wait", number, "--keep-failed", "kept", expect=1)
    assert "nothing of 1 more, whose workers" in job.stdout
    assert job.summary["flaky_tests"] == [flaky]
    old_farm.job("wait", number, expect=1)
