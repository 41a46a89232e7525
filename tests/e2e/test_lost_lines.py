"""report --compare, line by line."""
import shutil

import pytest

from report_support import FILES, SHAPES, Project, places, rows_after

TOOL = "int main(int argc, char **argv) {\n    if (argc == 1)\n        return 0;\n" + (
    "    argc++;\n" * 20) + "}\n"


@pytest.fixture
def project(covfarm, tmp_path):
    return Project(covfarm, tmp_path / "monday")


def test_lost_lines_are_followed_to_where_they_are_now(covfarm, project, tmp_path):
    before = project.bundle()
    shutil.rmtree(project.folder)
    edited = ("int volume(int size) {\n    return size * size * size;\n}\n" + SHAPES).replace(
        "\n", "\r\n")
    files = {**FILES, "lib/figures.c": edited, "test/pentagon": "5 1"}
    del files["lib/shapes.c"], files["test/triangle"]
    later = Project(covfarm, tmp_path / "tuesday", files)
    now = later.bundle()
    shutil.rmtree(later.folder)

    text = covfarm("report", now, "--compare", before, expect=0).stdout
    assert "Written lines: 3 lost, 0 gained, 3 new without a test." in text
    assert rows_after("no longer run", text) == [
        ["lib/figures.c:7-10", "3", "out/cc test/triangle (removed)", "area"]]
    assert rows_after("New lines without a test", text) == [["lib/figures.c:1-3", "3", "volume"]]
    assert "Tests added (1): out/cc test/pentagon\n" in text
    assert "Tests removed (1): out/cc test/triangle\n" in text

    back = project.saved(before, "--compare", now, "--fail-on-drop", 0, cwd=tmp_path)["comparison"]
    assert back["lost"] == back["untested"] == back["dropped"] == []
    for points, code in (("33.4", 0), ("33.3", 1)):  # 15 of 15, then 12 of 18
        done = covfarm("report", now, "--compare", before, "--fail-on-drop", points, expect=code)
        assert ("fell from 100.00% to 66.67%" in done.stderr) == bool(code)
    marks = covfarm("report", now, "--compare", before, "--annotations", "-", expect=0).stdout
    assert marks.startswith("::warning file=tuesday/lib/figures.c,line=7,endLine=10,title=Cover")


def test_a_program_that_no_test_runs_is_a_drop_and_a_deleted_source_is_none(project, tmp_path):
    project.write({"tools/poor.c": TOOL})
    before = project.bundle(more=["out/poor"])
    project.report(before, "--save", tmp_path / "saved")
    now = project.bundle()
    for earlier, name in ((before, "out/poor"), (tmp_path / "saved", "tools/poor.c")):
        done = project.report(now, "--compare", earlier, "--fail-on-drop", 5, expect=1)
        assert f"3 lines that ran only in them count as lost: {project.folder}/{name}\n" in (
            done.stdout)
        assert "fell from 46.15% to 38.46%" in done.stderr  # the job's own total is 100%

    project.write({"lib/extra.c": "__attribute__((constructor)) void extra(void) {\n}\n"})
    assert project.saved(now, "--compare", project.bundle(), "--fail-on-drop", 0)[
        "comparison"]["dropped"] == []


def test_two_profiles_are_followed_only_in_the_text_of_their_build(project, tmp_path):
    project.build()
    before = project.run()
    project.write({"test/triangle": None})
    lost = project.saved(project.run(), "--compare", before)["comparison"]["lost"]
    assert places(lost) == ["shapes.c:4-7 area"] and "tests" not in lost[0]

    shutil.copytree(project.folder / "out", tmp_path / "kept")
    project.write({"lib/shapes.c": "\n\n" + SHAPES.replace("== 3", "== 3 && size")})
    project.build()
    text = project.report(project.run(), "--compare", before, "--search", tmp_path / "kept").stdout
    assert f"is not known: {project.folder}/lib/shapes.c\n" in text
    assert "Written lines: 0 lost" in text and "Functions: 1 lost" in text


def test_a_job_with_fewer_tests_is_compared_like_with_like(project, tmp_path):
    project.write({"tools/poor.c": TOOL})
    whole = project.bundle(more=["out/poor"])
    (tmp_path / "chosen").write_text("out/cc test/triangle\n")
    chosen = ["--tests-from", tmp_path / "chosen"]
    same = project.bundle(*chosen)
    found = project.saved(same, "--compare", whole, "--fail-on-drop", 0)["comparison"]
    assert found["by_tests"] and found["lines_before"] == found["lines_now"]
    assert found["lost"] == found["dropped"] == found["removed_tests"] == []

    project.write({"test/triangle": "4 1"})
    worse = project.bundle(*chosen)
    text = project.report(worse, "--compare", whole, "--fail-on-drop", 0, expect=1).stdout
    assert rows_after("no longer run", text) == [
        ["lib/shapes.c:4-7", "3", "out/cc test/triangle", "area"]]
    assert not project.saved(worse, "--compare", same)["comparison"]["by_tests"]

    project.report(whole, "--save", tmp_path / "saved")
    limited = project.bundle("--only-source", project.folder / "lib")
    for now, before, option in ((same, whole.with_suffix(".profdata"), "--tests-from"),
                                (same, tmp_path / "saved", "--tests-from"),
                                (whole, same, "--tests-from"), (limited, whole, "--only-source")):
        refused = project.report(now, "--compare", before, expect=2)
        assert f"differ in {option}," in refused.stderr and not refused.stdout
        assert f"may be none: {option}" in project.report(
            now, "--compare", before, "--allow-narrowed").stdout

    shards = [project.bundle("--shard", f"{number}/2") for number in (1, 2)]
    assert not project.saved(*shards, "--compare", whole)["comparison"]["by_tests"]
    assert project.saved(shards[0], "--compare", whole)["comparison"]["by_tests"]
