"""`covfarm exec`: any runner, in the foreground."""
import fcntl
import json
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from farm_support import MARKER, held, marks_in, once_each
from support import (COVERAGE, DEFAULT_PRODUCER, assert_same_profile, function_counts,
                     reference_run, wait_until)

OUTPUTS = ("-o", "out.profdata", "--summary", "out.json")


def execute(covfarm, script, *options, **how):
    return covfarm("exec", *OUTPUTS, *options, "--", "sh", "-c", script, **how)


def start(covfarm, script, **how):
    """Returns once the script has passed `held`'s first line."""
    process = covfarm.start("exec", *OUTPUTS, "--", "sh", "-c", script, **how)
    wait_until((covfarm.folder / "started.0").exists)
    return process


def summary(covfarm):
    return json.loads((covfarm.folder / "out.json").read_text())


def test_a_first_make_check_counts_what_it_builds_and_deletes(covfarm, tmp_path):
    (tmp_path / "marker.c").write_text(MARKER)
    (tmp_path / "other.c").write_text("void alone(void) {} int main(void) { alone(); }")
    compiler = " ".join([DEFAULT_PRODUCER, *COVERAGE])
    (tmp_path / "Makefile").write_text(
        f"check:\n\t{compiler} marker.c -o marker && ./marker 0 && ./marker 1 && rm marker\n"
        f"\t{compiler} -static other.c -o other && ./other && rm other\n")
    done = covfarm("exec", *OUTPUTS, "--junit", "out.xml", "--strict", "--", "make", "-s", "check",
                   expect=0)
    assert done.stdout == "" and "(complete)" in done.stderr
    assert not list(tmp_path.glob("*.profraw"))
    assert summary(covfarm)["suite"] == "make -s check" and summary(covfarm)["left_out"] == []
    assert 'name="make -s check"' in (tmp_path / "out.xml").read_text()
    assert_same_profile(tmp_path / "out.profdata", reference_run(["make check"], tmp_path))


def test_the_command_has_its_own_input_output_and_descriptors(covfarm, marker, tmp_path):
    (tmp_path / "inner é").mkdir()
    reader, writer = os.pipe()
    process = covfarm.start(
        "exec", *OUTPUTS, "--directory", "inner é", "--env", "WORD=given", "--", "bash", "-c",
        f'echo "ready $WORD ${{PWD##*/}} $(umask)"; read -r n; {marker} "$n"; echo lent >&{writer}',
        stdin=subprocess.PIPE, pass_fds=[writer], umask=0o027)
    assert process.stdout.readline() == "ready given inner é 0027\n"  # before it has ended
    assert covfarm.finish(process, expect=0, input="7\n").stdout == ""
    assert os.read(reader, 100) == b"lent\n"
    assert marks_in(tmp_path / "out.profdata") == {7: 1}
    os.close(reader)
    os.close(writer)


def test_exit_codes_are_a_job_s(covfarm, marker, tmp_path):
    assert "exit status 9" in execute(covfarm, f"{marker} 0; exit 9", expect=1).stderr
    assert summary(covfarm)["complete"] and marks_in(tmp_path / "out.profdata") == once_each(1)
    execute(covfarm, "true", expect=3)
    assert [each["kind"] for each in summary(covfarm)["problems"]] == ["nothing-counted"]
    assert "no program absent" in covfarm("exec", "--", "absent", expect=2).stderr
    assert "after '--'" in covfarm("exec", "make", "check", expect=2).stderr
    assert "--filter" in covfarm("exec", "--filter", "x", "--", "true", expect=2).stderr
    (tmp_path / "bare").write_text(f"{marker} 3\n")
    (tmp_path / "bare").chmod(0o755)
    covfarm("exec", "--", "./bare", "--help", expect=0)
    assert marks_in(tmp_path / "covfarm.profdata") == {3: 1}


def test_it_takes_what_applies_from_the_project_s_file(covfarm, marker, tmp_path):
    (tmp_path / "covfarm.conf").write_text(
        "[job]\ncommands = absent.txt\ntimeout = 0.001\noutput = usual\nsparse = true\n")
    covfarm("exec", "--", marker, 2, expect=0)
    assert function_counts(tmp_path / "usual", "mark_2") == [1]
    assert function_counts(tmp_path / "usual", "mark_3") is None


@pytest.mark.parametrize("trap, code", [("", 3), ("trap 'touch go' INT;", 0)])
def test_ctrl_c_on_the_terminal_is_for_the_command(covfarm, marker, tmp_path, trap, code):
    (tmp_path / "out.profdata").write_text("last night's")
    screen, terminal = pty.openpty()
    process = start(
        covfarm, f"{trap} test -t 1 && : </dev/tty && {marker} 0; {held(tmp_path, 0)}; {marker} 1",
        stdin=terminal, stdout=terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.write(screen, b"\x03")
    covfarm.finish(process, expect=code)
    if code:
        assert (tmp_path / "out.profdata").read_text() == "last night's"
        assert marks_in(tmp_path / "out.profdata.partial") == once_each(1)
    else:
        assert marks_in(tmp_path / "out.profdata") == once_each(2)
    os.close(screen)
    os.close(terminal)


def test_sigterm_is_passed_on_and_the_counts_so_far_are_kept(covfarm, marker, tmp_path):
    process = start(covfarm, f"{marker} 0; {held(tmp_path, 0)}")
    process.terminate()
    assert "interrupted" in covfarm.finish(process, expect=3).stderr
    assert marks_in(tmp_path / "out.profdata") == once_each(1)


def test_what_the_command_leaves_running_is_ended(covfarm, marker, tmp_path):
    execute(covfarm, f"{marker} 0; setsid sleep 600 & echo $! > pid", expect=0)
    [note] = summary(covfarm)["problems"]
    assert note["kind"] == "left-running" and note["message"].endswith("sleep")
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_it_can_be_a_container_s_first_process(covfarm, marker, tmp_path):
    covfarm("exec", "--", marker, 4, expect=0,
            prefix=["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"])
    assert marks_in(tmp_path / "covfarm.profdata") == {4: 1}


def test_children_from_before_are_left_alone(covfarm, marker):
    done = covfarm("exec", "--", marker, 0, expect=0,
                   prefix=["bash", "-c", 'exec "$@" 2> >(cat)', "-"])
    assert "(complete)" in done.stdout and "left processes" not in done.stdout


@pytest.mark.parametrize("option, kind, code", [(("--only-source", "/"), "unresolved-profile", 3),
                                                (("--per-test", "index"), "no-lines", 0)])
def test_one_build_is_never_read_with_another_s_mapping(covfarm, build, option, kind, code):
    """The first build waits, and exits only when the second has taken its place."""
    waits = build('#include <stdio.h>\nint main(void) { fopen("running", "w"); getchar(); }')
    other = build("void other(void) {} int main(void) { other(); }")
    execute(covfarm, f"""
        cp {waits} x; mkfifo hold; ./x < hold & exec 3> hold
        until test -e running; do sleep 0.05; done
        rm x; cp {other} x; exec 3>&-; wait; ./x""", *option, expect=code)
    [problem] = summary(covfarm)["problems"]
    assert problem["kind"] == kind and "replaced" in problem["message"]


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            yield child
            yield from descendants(child)


def collector_of(process):
    return [pid for pid in descendants(process.pid)
            if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"\0executor\0")][-1]


def test_a_command_whose_counts_are_lost_is_ended_and_not_run_again(covfarm, marker, tmp_path):
    process = start(covfarm, f"{marker} 0; {held(tmp_path, 0)}")
    os.kill(collector_of(process), signal.SIGKILL)
    assert "not run twice" in covfarm.finish(process, expect=3).stderr
    assert len((tmp_path / "started.0").read_text().split()) == 1


# The first child outlives its parent, which leaves by _exit. It writes only after the others have
# come and gone, and its counts hold the parent's `before_fork`.
FORKS = r"""
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void before_fork(void) {}
void in_child(void) {}
int main(int argc, char **argv) {
    if (argc == 1) {
        before_fork();
        if (fork())
            _exit(0);
        while (access("go", F_OK))
            usleep(10000);
        return 0;
    }
    for (int i = atoi(argv[1]); i > 0; i--) {
        if (!fork()) {
            in_child();
            if (i == 1)
                abort();
            _exit(0);
        }
        wait(NULL);
    }
}
"""


def test_processes_that_have_ended_are_forgotten_and_still_count_once(covfarm, build, tmp_path):
    """The raw files' empty shells show that the collector has looked for ended processes."""
    forks = build(FORKS, name="forks")
    static = build(MARKER, "-static", name="static")
    spool = '"${LLVM_PROFILE_FILE%/*}"'
    execute(covfarm, f"""
        {forks}; {static} 0
        until ls {spool}/*/ | grep -q profraw; do sleep 0.05; done
        {forks} 1500
        while ls {spool}/*/ | grep -q profraw; do sleep 0.05; done
        touch go""", expect=0)
    profile = tmp_path / "out.profdata"
    assert function_counts(profile, "before_fork") == [1]
    assert function_counts(profile, "in_child") == [1499]
    assert function_counts(profile, "mark_0") == [1]
    assert [each["kind"] for each in summary(covfarm)["problems"]] == ["no-profile"]
