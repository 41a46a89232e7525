"""--reusable and --reuse as their users meet them. test_reuse_edits.py has the random edits, and
test_reuse_inputs.py each kind of suite."""
import shutil
import signal

import pytest

from farm_support import MARKER, held, marks_in, once_each
from support import assert_same_profile, function_counts, reference_run

RELOCATIONS = "-Wl,--emit-relocs"
TESTS = [f"./marker {number}" for number in range(6)]
KEEP = ("--reusable", "--bundle", "a.bundle")


def edit_mark(number):
    """The same control flow, so the compiler's own function hash does not change."""
    return MARKER.replace(f"mark_{number}(void) {{}}", f"mark_{number}(void) {{ srand(1); }}")


@pytest.fixture
def install(build, tmp_path):
    def install(source=MARKER, flags=(RELOCATIONS,), **options):
        (tmp_path / "marker").unlink(missing_ok=True)
        shutil.copy(build(source, *flags, name="marker", **options), tmp_path / "marker")
    install()
    return install


def reasons(job):
    return {each["reason"]: each["tests"] for each in job.summary["reuse"]["ran"]}


def submit(farm, tests, *arguments, **options):
    (farm.folder / "tests.txt").write_text("\n".join(tests))
    return farm.job("submit", "--commands", "tests.txt", *arguments, **options)


def test_an_edit_runs_its_tests_and_every_output_is_a_full_jobs(covfarm, install, tmp_path):
    covfarm.run(TESTS, *KEEP, expect=0)
    install(edit_mark(2))
    job = covfarm.run(TESTS, "--reuse", "a.bundle", "--bundle", "a.bundle", "--per-test", "index",
                      "--junit", "junit.xml", expect=0)
    assert job.summary["tests"]["reused"] == 5
    assert reasons(job) == {"the code of mark_2 changed": ["./marker 2"]}
    assert "Reused:   5 of 6 tests, from a.bundle\n" in job.stdout
    assert "1 ran because the code of mark_2 changed\n" in job.stdout
    assert (tmp_path / "junit.xml").read_text().count("Reused from an earlier job") == 5

    full = covfarm.run(TESTS, "--bundle", "full.bundle", "--per-test", "full.index", expect=0)
    assert job.profile.read_bytes() == full.profile.read_bytes()
    assert job.summary["modules"] == full.summary["modules"]
    assert (tmp_path / "index").read_bytes() == (tmp_path / "full.index").read_bytes()
    report = covfarm("report", "a.bundle", "--lcov", "a.info", expect=0)
    covfarm("report", "full.bundle", "--lcov", "full.info", expect=0)
    assert (tmp_path / "a.info").read_text() == (tmp_path / "full.info").read_text()
    assert "5 reused from an earlier job" in report.output

    assert reasons(covfarm.run(TESTS, "--reuse", "a.bundle", expect=0)) == {}


def test_only_a_clean_pass_is_reused(covfarm, install):
    tests = ["./marker 0", "./marker 1 fail", "./marker 2; test -e once || { touch once; false; }",
             "./marker 3", "./marker 4"]
    covfarm.run(tests, *KEEP, "--retries", 1, expect=1)
    job = covfarm.run([*tests, "./marker 5"], "--reuse", "a.bundle", "--always-run", "3$", expect=1)
    assert reasons(job) == {
        "in the earlier job the test failed": [tests[1]],
        "in the earlier job the test needed more than one attempt": [tests[2]],
        "the name matches --always-run": [tests[3]],
        "the earlier job had no test of that name": ["./marker 5"]}
    assert marks_in(job.profile) == once_each(6)
    job = covfarm.run(tests[:1], "--reuse", "a.bundle", "--abrupt-exits", "all", expect=0)
    assert list(reasons(job)) == ["the options for what counts changed"]


def test_a_build_without_the_flag_is_named_and_reused_only_while_unchanged(covfarm, install):
    install(flags=())
    [note] = covfarm.run(TESTS, *KEEP, expect=0).problems("no-fingerprints")
    assert RELOCATIONS in note["message"]
    assert reasons(covfarm.run(TESTS, "--reuse", "a.bundle", expect=0)) == {}
    install(edit_mark(2), flags=())
    [(reason, tests)] = reasons(covfarm.run(TESTS, "--reuse", "a.bundle", expect=0)).items()
    assert RELOCATIONS in reason and tests == TESTS


def test_code_that_runs_only_after_the_profile_is_written(covfarm, install):
    source = """#include <unistd.h>
        void late(void) { %s }
        void (*volatile hook)(void);
        __attribute__((destructor)) void end(void) { if (hook) hook(); }
        int main(int argc, char **argv) { if (argc > 1) hook = late; }"""
    tests = ["./marker", "./marker hooked"]
    install(source % "getpid();")
    assert function_counts(covfarm.run(tests, *KEEP, expect=0).profile, "late") == [0]
    install(source % "getpid(); getpid();")
    job = covfarm.run(tests, "--reuse", "a.bundle", expect=0)
    assert reasons(job) == {"the code of late changed": [tests[1]]}


def test_a_process_that_ends_in_a_destructor_is_not_reused(covfarm, install):
    install("""#include <unistd.h>
        int ending;
        __attribute__((destructor)) void end(void) {
            if (ending > 2 ? !fork() : ending > 1) _exit(0);
        }
        int main(int argc, char **argv) { ending = argc; }""")
    tests = ["./marker", "./marker exits", "./marker forks too"]
    covfarm.run(tests, *KEEP, expect=0)
    [(reason, ran)] = reasons(covfarm.run(tests, "--reuse", "a.bundle", expect=0)).items()
    assert "ended in a destructor" in reason and ran == tests[1:]


def test_a_test_that_needs_an_unloaded_library_is_not_reused(covfarm, install, build, tmp_path):
    library = build("int answer(void) { return 0; }", RELOCATIONS, "-shared", "-fPIC", name="a.so")
    shutil.copy(library, tmp_path / "a.so")
    install("""#include <dlfcn.h>
        int main(int argc, char **argv) {
            void *library = dlopen("./a.so", RTLD_NOW);
            return !library || (argc > 1 && dlclose(library));
        }""")
    tests = ["./marker", "./marker unloads"]
    covfarm.run(tests, *KEEP, expect=0)
    [(reason, ran)] = reasons(covfarm.run(tests, "--reuse", "a.bundle", expect=0)).items()
    assert "unloaded a counted library" in reason and ran == tests[1:]


@pytest.mark.parametrize("swap", ["cp edited new; mv new marker", "mv edited marker"])
def test_a_program_that_is_replaced_during_the_job_is_not_reused(covfarm, install, tmp_path, swap):
    install(edit_mark(2))
    (tmp_path / "marker").rename(tmp_path / "edited")
    install()
    covfarm.run(["./marker 2"], *KEEP, expect=0)
    job = covfarm.run([swap, "./marker 2"], "--reuse", "a.bundle", "-j1")
    assert job.summary["tests"]["reused"] == 0
    assert reasons(job)[f"{tmp_path}/marker changed during the job"] == ["./marker 2"]


def test_a_module_that_counted_earlier_can_be_left_out(covfarm, install, build):
    other = build("int main(void) { return 0; }", RELOCATIONS, name="other")
    tests = [*TESTS, str(other), "env -u LD_PRELOAD ./marker 0"]
    covfarm.run(tests, *KEEP, expect=0)
    job = covfarm.run(tests, "--reuse", "a.bundle", "--exclude-module", "marker", expect=0)
    assert [module["path"] for module in job.summary["modules"]] == [str(other)]


def test_the_reader_of_another_tests_output_runs_in_every_later_job(covfarm, install):
    tests = ["./marker 0; echo 1 > out", "until test -s out; do :; done; ./marker 1"]
    covfarm.run(tests, *KEEP, "-j", 2, expect=0)
    for _ in range(2):
        job = covfarm.run(tests, "--reuse", "a.bundle", "--bundle", "a.bundle", expect=0)
        [(reason, ran)] = reasons(job).items()
        assert "written during the job" in reason and ran == tests[1:]


def test_a_narrower_job_keeps_the_bundle_that_it_reuses(covfarm, install, tmp_path):
    covfarm.run(TESTS, *KEEP, expect=0)
    full = (tmp_path / "a.bundle").read_bytes()
    covfarm.run(TESTS, "--reuse", "a.bundle", "--bundle", "a.bundle", "--filter", "2$", expect=0)
    assert (tmp_path / "a.bundle.earlier").read_bytes() == full


def test_explain_runs_nothing_and_writes_nothing(covfarm, install, tmp_path):
    tests = [*TESTS, "touch ran; false"]
    covfarm.run(tests, *KEEP, expect=1)
    (tmp_path / "ran").unlink()
    before = (tmp_path / "a.bundle").read_bytes()
    install(edit_mark(2))
    job = covfarm.run(tests, "--reuse", "a.bundle", "--bundle", "a.bundle", "--explain", expect=0)
    assert job.stdout == ("touch ran; false\tin the earlier job the test failed\n"
                          "./marker 2\tthe code of mark_2 changed\n")
    assert "5 of 7 tests" in job.stderr
    assert not (tmp_path / "ran").exists() and not job.profile.exists()
    assert (tmp_path / "a.bundle").read_bytes() == before
    one = covfarm.run(tests, "--reuse", "a.bundle", "--explain", "--filter", "marker 3", expect=0)
    assert one.stdout == "" and "1 of 1 tests" in one.stderr


def test_the_check_names_what_tracing_cannot_see(covfarm, install):
    """An ignored variable stands for the clock."""
    tests = ["./marker 0", "./marker $MARK", "./marker 1 && test $MARK = 2"]
    ignoring = ("--reuse-ignore-env", "MARK")
    covfarm.run(tests, *KEEP, *ignoring, env={"MARK": 2}, expect=0)
    checking = ("--reuse", "a.bundle", "--reuse-check", 100, *ignoring)
    same = covfarm.run(tests, *checking, env={"MARK": 2}, expect=0)
    assert (same.summary["reuse"]["checked"], same.summary["tests"]["reused"]) == (3, 0)

    job = covfarm.run(tests, *checking, env={"MARK": 3}, expect=3)
    losses = {each["test"]: each["message"] for each in job.problems("reuse-mismatch")}
    assert set(losses) == set(tests[1:])
    assert "other code of mark_" in losses[tests[1]] and "gave FAIL" in losses[tests[2]]
    assert marks_in(job.profile) == {0: 1, 1: 1, 3: 1}  # the repeats do not count


def test_shards_reuse_their_joined_bundles(covfarm, install, tmp_path):
    for shard in (1, 2):
        covfarm.run(TESTS, "--shard", f"{shard}/2", "--reusable", "--bundle", f"{shard}.bundle",
                    expect=0)
    covfarm("report", "1.bundle", "2.bundle", "--bundle", "both.bundle", expect=0)
    tests = ["./marker 00", *TESTS]  # which moves every test to the other shard
    one = covfarm.run(tests, "--shard", "1/2", "--reuse", "both.bundle", expect=0)
    two = covfarm.run(tests, "--shard", "2/2", "--reuse", "1.bundle", "--reuse", "2.bundle",
                      expect=0)
    assert one.summary["tests"]["reused"] + two.summary["tests"]["reused"] == 6
    assert_same_profile([one.profile, two.profile], reference_run(tests, tmp_path))


def test_a_damaged_bundle_makes_tests_run(covfarm, install, tmp_path):
    covfarm.run(TESTS[:1], *KEEP, expect=0)
    bundle = bytearray((tmp_path / "a.bundle").read_bytes())
    bundle[bundle.index(b"\x28\xb5\x2f\xfd") + 20] ^= 1  # in the first zstd frame
    (tmp_path / "a.bundle").write_bytes(bundle)
    job = covfarm.run(TESTS[:1], "--reuse", "a.bundle", expect=0)
    assert list(reasons(job)) == ["what the earlier job kept is gone or damaged"]
    assert marks_in(job.profile) == once_each(1)


def test_bad_options(covfarm, install):
    covfarm.run(TESTS[:1], "--bundle", "plain.bundle", expect=0)
    for arguments, words in [
            (["--reusable"], "needs --bundle"), (["--explain"], "needs --reuse"),
            (["--reuse", "plain.bundle"], "with --reusable"), (["--reuse", "absent"], "absent"),
            (["--reuse", "commands.txt"], "not a bundle"), ([*KEEP, "--audit"], "--audit"),
            (["--reuse-check", "101"], "from 0 to 100")]:
        assert words in covfarm.run(TESTS, *arguments, expect=2).stderr


def test_a_farm_reuses_a_label_in_a_shipped_tree(farm, install, tmp_path):
    (tmp_path / "tree").mkdir()
    farm.start_coordinator()
    farm.start_worker()
    farm.start_worker()
    tests = [f"tree/marker {number}" for number in range(6)]

    def night(source, *arguments):
        install(source)
        shutil.move(tmp_path / "marker", tmp_path / "tree/marker")
        return submit(farm, tests, "--ship", "tree", *arguments, expect=0)

    night(MARKER, "--reusable", "--label", "nightly", "--no-sources")
    job = night(edit_mark(2), "--reuse", "nightly", "--bundle", "patch.bundle")
    assert reasons(job) == {"the code of mark_2 changed": ["tree/marker 2"]}
    assert farm.status(2)["tests"]["reused"] == 5
    night(MARKER, "--reuse", "nightly", "--label", "nightly", "--filter", "0$")
    assert night(MARKER, "--reuse", "latest", "--explain").stdout.startswith("tree/marker 2\t")
    assert night(MARKER, "--reuse", "nightly").summary["reuse"]["from"] == "job 1"
    for earlier in ("2", "patch.bundle"):
        job = night(edit_mark(2), "--reuse", earlier)
        assert reasons(job) == {} and marks_in(job.profile) == once_each(6)


def test_reused_tests_count_once_through_a_lost_worker_and_a_restart(farm, install, tmp_path):
    farm.start_coordinator("--lease", 3)
    worker = farm.start_worker(slots=2)
    submit(farm, TESTS, "--shared-fs", "--reusable", expect=0)
    job = farm.detach([*TESTS, f"{held(tmp_path, 6)}; ./marker 6"], "--reuse", "1")
    farm.await_start(6)
    farm.await_passed(job, 1)
    worker.stop(signal.SIGKILL)
    farm.coordinator.stop(signal.SIGKILL)
    farm.release()
    farm.start_coordinator("--lease", 3)
    farm.start_worker()
    done = farm.job("wait", job, expect=0)
    assert done.summary["tests"]["reused"] == 6 and marks_in(done.profile) == once_each(7)
