"""--commands, and what all kinds of suite share: selection, timeouts, retries and diagnoses."""
import pytest

from suite_support import build_probe, calls, living, run_suite

# It and its children, in sessions of their own and orphaned, ignore SIGTERM.
STUBBORN = """trap '' TERM
(setsid sleep 600 & echo $! >> pids)
setsid sleep 600 & echo $! >> pids
echo $$ >> pids; echo waiting for ever; sleep 600
"""


@pytest.fixture(autouse=True)
def probe(build, tmp_path):
    (tmp_path / "probe").symlink_to(build_probe(build))


def test_slots_that_start_at_the_same_moment_all_run_their_tests(covfarm):
    """A race at an executor's start shows in only a few jobs of a hundred."""
    for _ in range(80):
        job = covfarm.run(["./probe red", "./probe blue"], "-j", "2", expect=0)
        assert job.summary["tests"]["passed"] == 2


def test_each_line_is_a_test_with_a_name_of_its_own(covfarm, tmp_path):
    (tmp_path / "list").write_text("./probe red\n./probe blue 4\n./probe red\n")
    job = run_suite(covfarm, "--commands", "list", expect=1)
    assert job.verdicts == {
        "./probe red": "passed", "./probe blue 4": "failed", "./probe red #2": "passed"}
    assert calls(job) == (2, 0, 1)
    assert "exit status 4" in job.output


def test_a_test_gets_no_input_no_descriptors_and_default_signals(covfarm):
    covfarm.run(["./probe red", 'test -z "$(cat)"', "ls /proc/self/fd | xargs | grep -x '0 1 2 3'",
                 r"test $(grep -cE '^Sig(Blk|Ign):\s0+$' /proc/self/status) = 2"], expect=0)


def test_filters_and_a_list_of_names_all_apply(covfarm, tmp_path):
    (tmp_path / "list").write_text("".join(
        f"./probe {words}\n" for words in ("red", "red blue", "red green", "green", "red red")))
    (tmp_path / "names").write_text(
        "./probe red\n./probe red blue\n./probe green\n./probe red green\ngone\n")
    job = run_suite(covfarm, "--commands", "list", "--filter", r"\bred", "--filter-out", "blue$",
                    "--tests-from", "names", expect=0)
    assert set(job.verdicts) == {"./probe red", "./probe red green"}
    assert calls(job) == (2, 1, 0)
    assert ["'gone'" in each["message"] for each in job.problems("unknown-test")] == [True]


def test_a_timeout_asks_first_and_then_kills_the_whole_tree(covfarm, tmp_path):
    (tmp_path / "stubborn").write_text(STUBBORN)
    polite = "trap 'touch asked; exit 0' TERM; ./probe red; sleep 600 & wait"
    job = covfarm.run(["sh stubborn", polite], "--timeout", "2", "-j", "2", expect=1)
    assert job.summary["tests"]["failed"] == 2
    assert "waiting for ever" in job.output and "timed out after 2 s" in job.output
    assert (tmp_path / "asked").exists()
    assert living(tmp_path / "pids") == []
    assert calls(job) == (1, 0, 0)


def test_children_that_outlive_a_test_are_counted_or_ended(covfarm, tmp_path):
    late = "setsid sh -c \"while kill -0 $$; do sleep 0.01; done; ./probe green\" &"
    daemon = "(setsid sleep 600 & echo $! > pids); ./probe red"
    job = covfarm.run([late, daemon], "-j", "2", expect=0)
    assert calls(job) == (1, 1, 0)
    assert living(tmp_path / "pids") == []
    (left,) = job.problems("left-running")
    assert left["test"] == daemon and "sleep" in left["message"]


def test_only_the_final_attempt_counts(covfarm, tmp_path):
    flaky = "echo >> flaky; test $(wc -l < flaky) = 2 && ./probe green || ./probe red 1"
    job = covfarm.run([flaky, "echo >> broken; ./probe blue 1"], "--retries", "2", expect=1)
    assert (job.summary["tests"]["passed"], job.summary["tests"]["failed"]) == (1, 1)
    assert [len((tmp_path / name).read_text()) for name in ("flaky", "broken")] == [2, 3]
    assert calls(job) == (0, 1, 1)


def test_a_flood_of_output_keeps_its_head_and_tail(covfarm):
    job = covfarm.run(["printf 'he%s\\n' ad; head -c 50000000 /dev/zero | tr '\\0' x; "
                       "printf '\\nta%s\\n' il; ./probe red 1"], expect=1)
    assert "head\n" in job.output and "tail\n" in job.output and "bytes left out" in job.output
    assert len(job.output) < 100_000


def test_failed_links_get_one_message_whose_flag_works(covfarm, build):
    unit = build("int main(void) { return 0; }", "-c", name="unit.o",
                 instrument=["-fprofile-instr-generate", "-Xclang", "-fprofile-update=atomic"])
    user = build("void __llvm_profile_reset_counters(void);\n"
                 "void use(void) { __llvm_profile_reset_counters(); }", "-c", name="user.o")
    links = [f"clang-19 -fuse-ld={linker} {unit} {user} -o {linker}"
             for linker in ("bfd", "gold", "lld")]
    job = covfarm.run([*links, "echo undefined reference to other; ./probe red 1",
                       f"{links[0]}2 -fprofile-instr-generate"], expect=1)
    (note,) = job.problems("profile-runtime-missing")
    assert sorted(note["tests"]) == links
    assert job.output.count("add -fprofile-instr-generate") == 1
    assert job.summary["tests"]["passed"] == 1


@pytest.mark.parametrize("arguments, cause", [
    ([], "name a suite"),
    (["--commands", "absent"], "absent: No such file"),
    (["--commands", "."], "Is a directory"),
    (["--commands", "probe"], "probe"),
    (["--commands", "empty"], "no test"),
    (["--commands", "list", "stray"], "unexpected argument 'stray'"),
    (["--commands", "list", "--lit", "."], "one kind of suite"),
    (["--commands", "list", "--param", "a=b"], "--param needs --lit"),
    (["--commands", "list", "--filter", "(red"], "(red"),
    (["--commands", "list", "--filter", "purple"], "no test"),
])
def test_bad_input_names_its_cause(covfarm, tmp_path, arguments, cause):
    (tmp_path / "list").write_text("touch ran; ./probe red\n")
    (tmp_path / "empty").write_text("# nothing\n\n")
    assert cause in covfarm.job("run", *arguments, expect=2).stderr
    assert not (tmp_path / "ran").exists()
