"""No escape sequence of a test's name or output reaches the terminal."""
import contextlib
import os
import pty

TITLE = "\033]0;a title\007"
NOISE = r"printf '\033[2J\033[31mred\033[0m\rover\n'"
KILLS_ITSELF = "#include <signal.h>\nint main(void) { return raise(SIGKILL); }"


def on_a_terminal(covfarm, *arguments):
    ours, theirs = pty.openpty()
    process = covfarm.start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # reading fails once the other end is closed
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    covfarm.finish(process)
    assert b"\033" not in shown and b"a title" not in shown, shown
    return shown.decode()


def test_failures_flaky_tests_and_problems_are_plain(covfarm, build, marker):
    failing = f"{NOISE}; false # {TITLE}one"
    flaky = f"test -e once || {{ touch once; {NOISE}; false; }} # {TITLE}two"
    killed = f"{build(KILLS_ITSELF)}; {marker} 0 # {TITLE}three"
    job = covfarm.run([failing, flaky, killed], "--retries", 1, expect=1)
    assert "\033" not in job.output and "a title" not in job.output
    assert job.stdout.count(")\nred\nover\n") == 2
    assert ("# two (failed, then passed at attempt 2)\n"
            "          | red\n          | over\n") in job.stdout
    assert f"Failed:   {NOISE}; false # one\n" in job.stdout
    assert "# three': " in job.stderr
    assert job.summary["failed_tests"] == [failing]


def test_answers_are_exact_in_a_pipe_and_plain_on_a_terminal(covfarm, marker, tmp_path):
    covfarm.env["TERM"] = "dumb"  # so that covfarm draws no progress line
    read = tmp_path / f"in{TITLE}put"
    read.write_text("before")
    test = f"{marker} 0 < '{read}'"
    covfarm.run([test], "--reusable", "--per-test", "index", "--bundle", "base.bundle", expect=0)
    read.write_text("after it")
    reuse = ["run", "--commands", "commands.txt", "--reuse", "base.bundle"]
    for command in ["tests-for", "--per-test", "index", "main"], [*reuse, "--explain"]:
        assert covfarm(*command, expect=0).stdout.startswith(test)
        assert test.replace(TITLE, "") in on_a_terminal(covfarm, *command)
    assert "input changed" in on_a_terminal(covfarm, *reuse)
    assert "input" in on_a_terminal(covfarm, "reached-by", "--per-test", "index", read)
    (tmp_path / "commands.txt").write_text(f"{NOISE}; {test}; false\n")
    assert "input" in on_a_terminal(covfarm, "doctor", "--commands", "commands.txt")
