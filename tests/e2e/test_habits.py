"""A laptop's habits: covfarm.conf, rerunning what failed, and a lid that closes."""
import json
import signal

import pytest

from farm_support import held, marks_in, once_each


@pytest.fixture
def project(tmp_path, marker):
    """Test 1 and test 3 fail until the file `fixed` exists."""
    folder = tmp_path / "mý project"
    (folder / "deep").mkdir(parents=True)
    (folder / "the list").write_text("".join(
        f"test -e 'the list' && {marker} {n}" + (" && test -e fixed\n" if n % 2 else "\n")
        for n in range(4)))
    return folder


def test_the_file_is_enough_from_any_folder(covfarm, project):
    lines = ["# usual options", "[job]", "commands =  the list ;", "output=out.profdata",
             r"filter-out = \b3\s&", "strict = true", "audit = false", "retries = 1",
             "[run]", "retries = 0", "[submit]", "priority = 3"]
    (project / "covfarm.conf").write_text("\n".join(lines))
    ran = covfarm("run", cwd=project / "deep", expect=1)
    assert str(project / "covfarm.conf") in ran.stderr and "attempt 2" not in ran.stdout
    assert marks_in(project / "out.profdata") == once_each(3)


def test_a_summary_to_rerun_is_a_path_from_the_file(covfarm, project):
    covfarm("run", "--commands", "the list", "--summary", "s.json", cwd=project, expect=1)
    (project / "fixed").touch()
    (project / "covfarm.conf").write_text(
        "[job]\ncommands = the list\noutput = again\nrerun-failed = s.json\n")
    covfarm("run", cwd=project / "deep", expect=0)
    assert marks_in(project / "again") == {1: 1, 3: 1}


def test_the_command_line_wins(covfarm, project, marker):
    (project / "covfarm.conf").write_text(
        "[job]\nlit = absent\nlit-program = ./absent\nparam = a=b\n"
        "output = theirs\nenv = A=1;B=2\n")
    (project / "deep/own").write_text(f'test -e own && test "$A$B" = 3 && {marker} 0\n')
    covfarm("run", "--commands", "own", "-o", "mine", "--env=B=3", cwd=project / "deep", expect=0)
    assert marks_in(project / "deep/mine") == once_each(1) and not (project / "theirs").exists()
    assert "name a suite" in covfarm("run", "--no-config", cwd=project, expect=2).stderr
    assert "mý project/absent" in covfarm("run", "--config", project / "covfarm.conf",
                                          expect=2).stderr


def test_the_search_ends_at_a_repository_or_an_open_folder(covfarm, project):
    (project / "covfarm.conf").write_text("not read")
    project.chmod(0o777)
    assert "name a suite" in covfarm("run", cwd=project / "deep", expect=2).stderr
    project.chmod(0o755)
    assert "not read" in covfarm("run", cwd=project / "deep", expect=2).stderr
    (project / "deep/.git").mkdir()
    assert "name a suite" in covfarm("run", cwd=project / "deep", expect=2).stderr


def test_run_reruns_what_its_summary_lists_as_failed(covfarm, project):
    def run(*arguments, expect):
        return covfarm("run", "--commands", "the list", *arguments, cwd=project, expect=expect)

    assert "--summary" in run("--rerun-failed", expect=2).stderr
    run("--summary", "s.json", expect=1)
    (project / "fixed").touch()
    run("--rerun-failed", "--summary", "s.json", expect=0)
    assert marks_in(project / "covfarm.profdata") == {1: 1, 3: 1}
    assert marks_in(project / "covfarm.profdata.earlier") == once_each(4)
    assert "no test failed" in run("--rerun-failed", "s.json", expect=2).stderr
    assert "cannot read" in run("--rerun-failed", "the list", expect=2).stderr


def test_plain_submit_wait_and_rerun_on_a_farm(farm, project, marker):
    farm.start_coordinator()
    farm.start_worker()
    (project / "covfarm.conf").write_text(
        f"[farm]\naccess = {farm.client_access}\n[submit]\nshared-fs = true\n"
        "[job]\ncommands = the list\nsummary = s.json\noutput = out\n")

    def client(*arguments, expect):
        return farm.covfarm(*arguments, cwd=project, expect=expect)

    assert "no recent job" in client("wait", expect=2).stderr
    assert client("submit", "--detach", expect=0).stdout == "1\n"
    client("wait", expect=1)
    assert marks_in(project / "out") == once_each(4)
    farm.client("wait", farm.detach([f"{marker} 9"]), expect=0)
    (project / "fixed").touch()
    client("submit", "--rerun-failed", "--detach", expect=0)
    client("wait", expect=0)
    assert marks_in(project / "out") == {1: 1, 3: 1}
    assert marks_in(project / "out.earlier") == once_each(4)
    client("submit", "--rerun-failed", "1", expect=0)
    assert marks_in(project / "out") == {1: 1, 3: 1}
    assert json.loads((project / "s.json").read_text())["tests"]["total"] == 2
    assert "no test failed" in client("submit", "--rerun-failed", expect=2).stderr


def test_your_latest_job_is_found_behind_those_of_others(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker()
    (tmp_path / "list").write_text(f"{marker} 0\n{marker} 1 fails\n")
    farm.job("submit", "--shared-fs", "--commands", "list", expect=1)
    for _ in range(20):
        other = farm.detach(["true"], "--owner", "nightly")
        farm.client("cancel", other, expect=0)
    farm.client("wait", other, expect=3)
    assert farm.job("wait", expect=1).summary["job"] == 1
    again = farm.job("submit", "--shared-fs", "--commands", "list", "--rerun-failed", expect=1)
    assert marks_in(again.profile) == {1: 1}
    refused = farm.client("fetch", 1, "-o", farm.client_access, expect=2)
    assert "is the access file" in refused.stderr


@pytest.mark.parametrize("lid", [signal.SIGSTOP, signal.SIGHUP, signal.SIGKILL])
def test_the_job_goes_on_while_the_lid_is_closed(farm, marker, tmp_path, lid):
    farm.start_coordinator()
    farm.start_worker()
    (tmp_path / "list").write_text(f"{held(tmp_path, 0)}; {marker} 0\n{marker} 1\n")
    submit = farm.covfarm.start("submit", "--access", farm.client_access, "--shared-fs",
                                "--commands", "list", "-o", "first")
    farm.await_start(0)
    submit.send_signal(lid)
    farm.release()
    assert marks_in(farm.job("wait", expect=0).profile) == once_each(2)
    if lid == signal.SIGSTOP:
        submit.send_signal(signal.SIGCONT)
        farm.covfarm.finish(submit, expect=0)
        assert marks_in(tmp_path / "first") == once_each(2)
