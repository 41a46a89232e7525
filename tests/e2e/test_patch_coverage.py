"""report --diff, and the formats for CI systems."""
import gzip
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from report_support import SHAPES, Project, places, rows_after
from support import tool

PATCHED = SHAPES.replace("    return size * size;\n", """\
    if (sides == 5) {
        size *= size;

        return size * 17 / 10;
    }
    if (sides == 6)
        return size * size * 26 / 10;
    /* a square */
    return size * size * 1;
""")
CHANGE = {"lib/shapes.c": PATCHED, "test/hexagon": "6 1"}
MISSED = ["shapes.c:9-12 area"]


@pytest.fixture
def project(covfarm, tmp_path):
    return Project(covfarm, tmp_path / "my tree é")


@pytest.fixture
def patched(project):
    """The bundle of a commit with CHANGE."""
    project.write(CHANGE)
    project.commit()
    return project.bundle()


def test_the_changed_lines_are_judged_as_llvm_cov_counts_them(project, patched):
    profile = patched.with_suffix(".profdata")
    lcov = tool("llvm-cov-22", "export", "-format=lcov", "-instr-profile", profile, "out/cc",
                "lib/shapes.c", cwd=project.folder)
    counts = [int(count) for line, count in re.findall(r"DA:(\d+),(\d+)\n", lcov)
              if 8 <= int(line) <= 16]
    patch = project.saved(patched, "--diff", "HEAD~")["patch"]
    assert patch["lines"] == {"covered": sum(map(bool, counts)), "count": len(counts)}
    assert patch["lines"] == {"covered": 4, "count": 7} and places(patch["missed"]) == MISSED
    assert patch["own_tests"] == ["out/cc test/hexagon"] and patch["own_lines"]["covered"] == 3
    assert project.saved(profile, "--per-test", patched.with_suffix(".index"), "--diff", "HEAD~",
                         cwd=project.folder / "lib")["patch"] == patch
    assert "own_tests" not in project.saved(profile, "--diff", "HEAD~")["patch"]

    text = project.report(patched, "--diff", "HEAD~").stdout
    assert rows_after("that no test ran", text) == [["lib/shapes.c:9-12", "3", "area"]]
    assert rows_after("only one way", text) == [["lib/shapes.c:8:9", "never true", "area"]]
    assert rows_after("only other tests", text) == [["lib/shapes.c:16", "1", "area"]]

    for limit, code in (("patch=57.1", 0), ("patch=57.2", 1)):
        done = project.report(patched, "--diff", "HEAD~", "--fail-under", limit, expect=code)
        assert ("patch: 4 of 7 are covered" in done.stderr) == bool(code)
    for nothing in (["--diff", "HEAD"], ["--diff", "HEAD~", "--exclude", "lib"]):
        assert "No new or changed line" in project.report(
            patched, *nothing, "--fail-under", "patch=100").stdout


def test_a_bundle_and_a_diff_need_no_checkout(project, patched, tmp_path):
    diff = project.git("diff", "HEAD~")
    older = project.git("diff", "HEAD", "HEAD~")
    shutil.rmtree(project.folder)
    (tmp_path / "dos.diff").write_bytes(b"\xef\xbb\xbf" + diff.replace("\n", "\r\n").encode())
    for words, text in ((["dos.diff"], None), (["-"], diff)):
        patch = project.saved(patched, "--diff", *words, cwd=tmp_path, input=text)["patch"]
        assert places(patch["missed"]) == MISSED and patch["own_tests"] == ["out/cc test/hexagon"]
    refused = project.report(patched, "--diff", "-", cwd=tmp_path, input=older, expect=2)
    assert re.search("line 8 of .*/lib/shapes.c is not what the diff puts there", refused.stderr)


def test_a_series_and_a_rename_count_only_what_they_change(project, tmp_path):
    project.write(CHANGE)
    project.commit()
    project.write({"lib/shapes.c": None,
                   "src/figures.c": "\n\n" + PATCHED.replace("size * 1;", "size * 1 * 1;")})
    project.commit()
    bundle = project.bundle()
    (tmp_path / "series").write_text(project.git("format-patch", "--stdout", "HEAD~2"))
    (tmp_path / "rename").write_text(project.git("diff", "-M", "HEAD~"))
    for diff, count, missed in (("HEAD~", 1, []), (tmp_path / "rename", 1, []),
                                (tmp_path / "series", 7, ["figures.c:11-14 area"])):
        patch = project.saved(bundle, "--diff", diff)["patch"]
        assert (patch["lines"]["count"], places(patch["missed"])) == (count, missed), diff


def test_what_the_patch_coverage_cannot_see_is_named(project):
    project.write({"tools/unused.c": "int main() { return 0; }\n"})
    project.git("add", "tools")
    project.write({"lib/fresh.c": "int fresh() { return 0; }\n"})
    project.build()
    profile = project.run()
    project.write({"lib/shapes.c": PATCHED})
    text = project.report(profile, "--diff", "HEAD").stdout
    assert "has code from them: tools/unused.c\n" in text
    assert "NOT in the patch: lib/fresh.c\n" in text
    assert "may not have been built: lib/shapes.c\n" in text
    assert "tools/unused.c" in project.report(profile, "--diff", "HEAD", "--save", "-").stderr


def test_the_formats_for_ci(project, tmp_path):
    odd = "lib/<a>&\"b\",c:%.c"
    project.write({**CHANGE, odd: "int odd(void) {\n    return 1;\n}\n"})
    project.commit()
    bundle = project.bundle()
    outputs = {f"--{name}": tmp_path / name for name in ("markdown", "cobertura", "lcov", "save")}
    printed = project.report(bundle, "--diff", "HEAD~", "--annotations", "-",
                             *(word for pair in outputs.items() for word in pair)).stdout
    assert printed.splitlines() == [
        "::warning file=lib/<a>&\"b\"%2Cc%3A%25.c,line=1,endLine=3,title=Not covered::"
        "No test runs these lines, in odd",
        "::warning file=lib/shapes.c,line=9,endLine=12,title=Not covered::"
        "No test runs these lines, in area",
        "::notice file=lib/shapes.c,line=8,endLine=8,col=9,title=Branch taken one way::"
        "This condition is never true, in area"]

    page = tool("cmark-gfm", "--unsafe", "-e", "table", tmp_path / "markdown")
    assert page.startswith("<h3>Patch coverage: 40.00% (4 of 10 lines)</h3>") and "<a>" not in page
    assert re.search(r"<details>.*<code>TOTAL</code>.*</table>\s*</details>", page, re.S)

    top = ElementTree.parse(tmp_path / "cobertura").getroot()
    ours = {f"{top.findtext('sources/source')}/{each.get('filename')}": {
        line.get("number"): line.get("hits") for line in each.iterfind("lines/line")}
        for each in top.iterfind("packages/package/classes/class")}
    assert ours == {record.split("\n")[0]: dict(re.findall(r"\nDA:(\d+),(\d+)", record))
                    for record in (tmp_path / "lcov").read_text().split("SF:")[1:]}
    hits = [count != "0" for lines in ours.values() for count in lines.values()]
    assert (top.get("lines-covered"), top.get("lines-valid"), top.get("line-rate")) == (
        str(sum(hits)), str(len(hits)), f"{sum(hits) / len(hits):.4f}")
    shapes = top.find(".//package[@name='lib']//class[@filename='lib/shapes.c']")
    assert shapes.find("lines/line[@number='8']").get("condition-coverage") == "50% (1/2)"
    assert [each.get("name") for each in shapes.iter("method")] == ["area", "perimeter"]

    project.report(bundle, "--diff", "HEAD~",
                   *(f"{option}={path}.gz" for option, path in outputs.items()))
    for path in outputs.values():
        plain, packed = path.read_bytes(), gzip.decompress(path.with_suffix(".gz").read_bytes())
        assert re.sub(rb'timestamp="\d+"', b"", plain) == re.sub(rb'timestamp="\d+"', b"", packed)
    assert "Files: 0 lost" in project.report(bundle, "--compare", tmp_path / "save.gz").stdout
    (tmp_path / "cut.gz").write_bytes((tmp_path / "save.gz").read_bytes()[:-3])
    assert "cut short" in project.report(tmp_path / "cut.gz", expect=2).stderr


def test_a_large_patch_fits_a_comment(project, tmp_path):
    project.write({"lib/many.c": "".join(f"int {'f' * 90}{number}(void) {{ return 0; }}\n"
                                         for number in range(3000))})
    project.commit()
    project.report(project.bundle(), "--diff", "HEAD~", "--top", 0, "--never-ran", "--markdown",
                   tmp_path / "comment", "--save", tmp_path / "all.json.gz")
    comment = (tmp_path / "comment").read_text()
    assert 30_000 < len(comment) <= 65_536 and "left out, to fit a comment" in comment
    assert "`PATCH`" in comment and "`TOTAL`" in comment
    whole = json.loads(gzip.decompress((tmp_path / "all.json.gz").read_bytes()))
    assert len(whole["patch"]["missed"]) == 3000


def test_bad_requests_are_named(project, patched, tmp_path):
    project.report(patched, "--save", tmp_path / "saved")
    (tmp_path / "diff").write_text(project.git("diff", "HEAD~"))
    for arguments, cause in [
        ([patched, "--diff", "no-such"], "neither a file nor a revision"),
        ([patched, "--diff", "main.c"], "no unified diff"),
        ([patched, "--fail-under", "patch=1"], "goes with --diff"),
        ([patched, "--fail-on-drop", "1"], "goes with --compare"),
        ([patched, "--compare", patched, "--fail-on-drop", "-1"], "points from 0 to 100"),
        ([patched, "--annotations", "-"], "goes with --diff or --compare"),
        ([patched, "--bundle", "b.gz"], "compressed already"),
        ([patched, "--exclude-macro", "a,b"], "one macro's name"),
        ([patched, "--diff", tmp_path / "diff", "--markdown", tmp_path / "diff"], "is the diff"),
        ([tmp_path / "saved", "--diff", "HEAD~"], "--diff needs a profile or a bundle"),
    ]:
        assert cause in project.report(*arguments, expect=2).stderr, arguments
