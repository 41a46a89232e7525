"""Corners in which a plausible answer would be the wrong one."""
import shutil
import stat

from farm_support import marks_in

LIT_CONFIG = ("import lit.formats\nconfig.name, config.suffixes = 's', ['.t']\n"
              "config.test_format = lit.formats.ShTest()\n")


def test_copies_of_a_program_are_both_in_the_index(covfarm, marker, tmp_path):
    for name in "pq":
        shutil.copy(marker, tmp_path / name)
    covfarm.run(["./p 1; ./q 2"], "--per-test", "index", expect=0)
    reached = covfarm("reached-by", "--per-test", "index", "--symbols", "./p 1; ./q 2", expect=0)
    assert set(reached.stdout.split()) == {"main", "mark_1", "mark_2"}


def test_a_name_may_start_like_a_comment(covfarm, marker, tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text("".join(
        f'add_test("{name}" {marker} {n})\n' for n, name in enumerate(["#1 crash", "#2", "plain"])))
    (tmp_path / "names").write_text("# chosen by hand\n#1 crash\nplain\n")
    job = covfarm.job("run", "--ctest", ".", "--tests-from", "names", "--strict", expect=0)
    assert marks_in(job.profile) == {0: 1, 2: 1}


def test_fetch_writes_only_the_outputs_that_the_command_line_names(farm, marker, tmp_path):
    farm.start_coordinator()
    farm.start_worker()
    job = farm.detach([f"{marker} 0"], "--per-test", "unused")
    (tmp_path / "covfarm.conf").write_text("[job]\noutput = mine\njunit = mine.xml\n")
    (tmp_path / "mine").write_text("today's")
    for command in "wait", "fetch":
        farm.client(command, job, "--per-test", command, expect=0)
        assert (tmp_path / command).exists() and (tmp_path / "mine").read_text() == "today's"
    assert not (tmp_path / "mine.xml").exists() and not (tmp_path / "covfarm.profdata").exists()
    farm.client("fetch", job, expect=0)
    assert marks_in(tmp_path / "mine") == {0: 1} and (tmp_path / "mine.xml").exists()


def test_a_replaced_output_keeps_its_mode(covfarm, marker, tmp_path):
    modes = {"out": 0o600, "out.xml": 0o664}
    for name, mode in modes.items():
        (tmp_path / name).touch()
        (tmp_path / name).chmod(mode)
    covfarm("run", "--commands", "-", "-o", "out", "--junit", "out.xml", input=f"{marker} 0",
            expect=0)
    assert {name: stat.S_IMODE((tmp_path / name).stat().st_mode) for name in modes} == modes


def test_suites_that_differ_in_a_later_path_are_told_apart(farm, marker, tmp_path):
    (tmp_path / "lit.cfg").write_text(LIT_CONFIG)
    for n, name in enumerate("abc"):
        (tmp_path / f"{name}.t").write_text(f"RUN: {marker} {n}{' fail' if n else ''}\n")
    farm.start_coordinator()
    farm.start_worker()
    for second in "b.t", "c.t":
        farm.job("submit", "--shared-fs", "--lit", "a.t", second, expect=1)
    again = farm.job("submit", "--shared-fs", "--lit", "a.t", "b.t", "--rerun-failed", expect=1)
    assert again.summary["failed_tests"] == ["s :: b.t"]


def test_a_second_file_for_one_option_is_a_warning(covfarm, marker, tmp_path):
    job = covfarm.run([f"{marker} 0"], "--per-test", "a", "--per-test=b", expect=0)
    assert "--per-test takes one value, so 'b' is used and 'a' is not" in job.stderr
    assert "warning" not in covfarm.run([f"{marker} 0"], "--per-test", "a", "--per-test", "a",
                                        "-j1", "-j2", expect=0).stderr
