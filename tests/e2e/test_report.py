"""covfarm report, judged by llvm-cov and genhtml."""
import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from site_support import StaticSite
from support import COVERAGE, PRODUCERS, llvm_tool, tool

SOURCES = {
    "include/limits.h": """
#define BETWEEN(a, x, b) ((a) <= (x) && (x) <= (b))
static inline int clamp(int x) { return x > 9 ? 9 : x; }
""",
    "lib/front/parse.c": """
#include "../../include/limits.h"
int parse(const char *text) {
    int value = 0;
    for (; *text; text++) {
        if (BETWEEN('0', *text, '9'))
            value = value * 10 + *text - '0';
        else
            return -1;
    }
    return clamp(value);
}
""",
    "lib/back+é (x)/emit.c": """
int emit(int value) {
    switch (value) {
    case 0:
        return 10;
    case 1:
        return 20;
    }
    return 30;
}
int never(void) {
    return 1;
}
""",
    "tools/main.c": """
int parse(const char *), emit(int);
int main(int argc, char **argv) {
    int value = parse(argv[1]);
    if (argc > 2 && value >= 0)
        emit(value);
    return 0;
}
""",
}
PARSE, EMIT, MAIN = list(SOURCES)[1:]
MEASURES = ("lines", "functions", "regions", "branches", "mcdc")
RUST = """
fn pick<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}
fn main() {
    if std::env::args().count() > 2 { pick(2.0, 1.0); }
    pick(1, 2);
}
"""


def write_sources(folder, sources=SOURCES):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def check_out(folder, *flags, sources=SOURCES, producer="clang-19"):
    """A project of its own, for tests that move or rebuild it."""
    write_sources(folder, sources)
    units = [name for name in sources if not name.endswith(".h")]
    tool(producer, *COVERAGE, "-Wl,--build-id", *flags, *units, "-o", "cc", cwd=folder)
    return folder / "cc"


@pytest.fixture
def cc(build):
    return build(SOURCES, name="cc")


def run(covfarm, program, *tests, options=(), expect=0):
    return covfarm.run([f"'{program}' {test}" for test in tests or ["1 emit"]], *options,
                       expect=expect).profile


def saved(covfarm, *arguments, **options):
    return json.loads(covfarm("report", *arguments, "--save", "-", expect=0, **options).stdout)


def names(report):
    return [Path(file["path"]).name for file in report["files"]]


def exported(profile, *words, producer="clang-19"):
    return json.loads(tool(llvm_tool("llvm-cov", producer), "export", "-instr-profile", profile,
                           *words))["data"][0]


def shares(summary):
    return {measure: (summary[measure]["covered"], summary[measure]["count"])
            for measure in MEASURES if summary.get(measure, {}).get("count")}


def table(text):
    """The rows that have figures, by their first cell."""
    return {re.split(r"  +", line)[0]: [(int(a), int(b)) for a, b in
                                        re.findall(r"(\d+)/(\d+) ", line)]
            for line in text.split("\nTotal ")[0].splitlines() if re.search(r"\d%", line)}


def changes(text):
    """The kind and the name of each changed file and function."""
    return [(line.split()[0], re.split(r"  +", line)[-1]) for line in text.splitlines()
            if re.match("(lost|new|gained|gone) ", line)]


def pages(folder):
    """The text of each source, from covfarm's pages or from llvm-cov's."""
    if (folder / "covfarm-site").exists():
        return StaticSite(folder).texts()
    return {page.name.removesuffix(".html"): html.unescape(re.sub("<[^>]*>", "", page.read_text()))
            for page in folder.rglob("*.[ch].html")}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_every_figure_is_llvm_covs(covfarm, build, tmp_path, producer):
    flags = ["-fcoverage-mcdc"] if producer in ("clang-19", "clang-22") else []
    program = build(RUST if producer == "rustc" else SOURCES, *flags, name="cc", producer=producer)
    profile = run(covfarm, program, "1 emit", "x")
    theirs = exported(profile, program, producer=producer)
    done = covfarm("report", profile, "--save", "saved.json", expect=0)
    ours = json.loads((tmp_path / "saved.json").read_text())

    assert done.stderr == "" and ("mcdc" in shares(ours["totals"])) == bool(flags)
    assert shares(ours["totals"]) == shares(theirs["totals"])
    assert table(done.stdout)["TOTAL"] == list(shares(theirs["totals"]).values())
    assert {file["path"]: shares(file["summary"]) for file in ours["files"]} == {
        file["filename"]: shares(file["summary"]) for file in theirs["files"]}
    counts = {each["name"]: [region[4] for region in each["regions"] if region[7] == 0]
              for each in theirs["functions"]}
    assert {name: share for file in ours["files"] for name, share in file["functions"].items()} == {
        name: {"covered": sum(map(bool, own)), "count": len(own)} for name, own in counts.items()}


def test_folders_sum_what_they_hold_and_limit_every_output(covfarm, cc, tmp_path):
    profile = run(covfarm, cc)
    rows = table(covfarm("report", profile, expect=0).stdout)
    assert list(rows) == ["include/", "include/limits.h", "lib/", "lib/back+é (x)/", EMIT,
                          "lib/front/", PARSE, "tools/", MAIN, "TOTAL"]
    assert rows["lib/"] == list(shares(exported(profile, cc, cc.parent / "lib")["totals"]).values())
    assert table(covfarm("report", profile, "--depth", 1, expect=0).stdout) == {
        name: rows[name] for name in ("include/", "lib/", "tools/", "TOTAL")}

    (tmp_path / "link").symlink_to(cc.parent)
    limited = covfarm("report", profile, "--only", "link/lib/", "--only", cc.parent / MAIN,
                      "--exclude", (cc.parent / EMIT).parent, "--html", "pages", "--lcov", "lcov",
                      expect=0)
    assert list(table(limited.stdout)) == ["lib/front/", PARSE, "tools/", MAIN, "TOTAL"]
    assert sorted(pages(tmp_path / "pages")) == ["main.c", "parse.c"]
    assert re.findall("SF:.*/(.*)", (tmp_path / "lcov").read_text()) == ["parse.c", "main.c"]
    assert "no source is under" in covfarm("report", profile, "--only", "link/li", expect=2).stderr
    assert "warning" not in limited.stderr
    mistyped = covfarm("report", profile, "--exclude", "link/li", expect=0)
    assert "warning: --exclude: no source is under link/li." in mistyped.stderr
    assert table(mistyped.stdout) == rows

    counted = run(covfarm, cc, options=["--only-source", cc.parent / "lib"])
    assert table(covfarm("report", counted, expect=0).stdout)["TOTAL"] == rows["lib/"]


def test_a_large_tree_fits_a_screen(covfarm, tmp_path):
    line = {"lines": {"covered": 1, "count": 2}}
    files = [{"path": f"/src/{a}/only/{b}/{c}/f.c", "summary": line}
             for a in "ab" for b in range(10) for c in range(10)]
    files.append({"path": "/src/macros/all.def", "summary": {}})
    (tmp_path / "big.json").write_text(json.dumps(
        {"report_version": 1, "incomplete": False, "files": files}))
    text = covfarm("report", "big.json", expect=0).stdout
    assert "macros" not in text
    rows = table(text)
    assert (len(rows), rows["a/only/"], rows["b/only/9/"]) == (23, [(100, 200)], [(10, 20)])
    assert len(table(covfarm("report", "big.json", "--files", expect=0).stdout)) == 423


def test_genhtml_accepts_the_lcov_file(covfarm, cc, tmp_path):
    profile = run(covfarm, cc)
    lcov = covfarm("report", profile, "--lcov", "-", expect=0).stdout
    (tmp_path / "all.info").write_text(lcov)
    printed = tool("genhtml", "--branch-coverage", "all.info", "-o", "pages", cwd=tmp_path)
    totals = shares(saved(covfarm, profile)["totals"])
    for measure in ("functions", "branches"):
        assert "({} of {} {})".format(*totals[measure], measure) in printed
    assert (tmp_path / "pages/index.html").exists()


def test_llvm_cov_gives_the_figures_on_request(covfarm, build, tmp_path):
    """With two builds of one function, llvm-cov keeps only the first."""
    source = "int main(int argc, char **argv) {\n#ifdef MORE\nif (argc > 9) argc++;\n#endif\n}"
    program = build(source, name="cc")
    more = tmp_path / "more"
    tool("clang-19", *COVERAGE, "-DMORE", "cc.c", "-o", more, cwd=program.parent)
    profile = covfarm.run([program, more], expect=0).profile
    named = [profile, "--binary", program, "--binary", more]
    theirs = shares(exported(profile, program, "-object", more)["totals"])
    assert shares(saved(covfarm, *named)["totals"]) != theirs
    assert shares(saved(covfarm, *named, "--llvm-cov", "llvm-cov-19")["totals"]) == theirs
    assert covfarm("report", *named, "--llvm-cov", "llvm-cov-19", "--lcov", "-").stdout == tool(
        "llvm-cov-19", "export", "-format=lcov", "-instr-profile", profile, program,
        "-object", more)


@pytest.mark.parametrize("producer", ["clang-14", "clang-22"])
def test_sources_and_binaries_are_found_after_a_move(covfarm, tmp_path, producer):
    old, new = tmp_path / "farm", tmp_path / "my tree"
    profile = run(covfarm, check_out(old, producer=producer))
    old.rename(new)
    (new / "tools").rename(tmp_path / "apart")
    elsewhere = {"cwd": tmp_path / "apart"}

    assert "is not there" in covfarm("report", profile, expect=2, **elsewhere).stderr
    assert "--remap" in covfarm("report", profile, "--html", "pages", expect=2).stderr
    partly = covfarm("report", profile, "--html", "pages", "--remap", f"{old}={new}", expect=0,
                     **elsewhere)
    assert "1 of 4 sources are not here" in partly.stderr
    assert "return clamp(value);" in pages(tmp_path / "apart/pages")["parse.c"]

    for writer in (["--llvm-cov", llvm_tool("llvm-cov", producer)], []):
        covfarm("report", profile, "--remap", f"{old}/tools/=apart", "--remap", f"{old}=my tree",
                "--html", "pages", "--lcov", "lcov", "--exclude", "my tree/include", *writer,
                expect=0)
        assert sorted(pages(tmp_path / "pages")) == ["emit.c", "main.c", "parse.c"]
        assert "emit(value);" in pages(tmp_path / "pages")["main.c"]
    assert re.findall("SF:(.*)", (tmp_path / "lcov").read_text()) == [
        str(tmp_path / "apart/main.c"), str(new / EMIT), str(new / PARSE)]


def test_relative_paths_start_from_the_remapped_dot(covfarm, tmp_path):
    write_sources(tmp_path / "src")
    out = tmp_path / "src/out/debug"
    out.mkdir(parents=True)
    tool("clang-19", *COVERAGE, "-fcoverage-compilation-dir=.",
         *(f"../../{name}" for name in (PARSE, EMIT, MAIN)), "-o", "cc", cwd=out)
    report = saved(covfarm, run(covfarm, out / "cc"), "--remap", ".=src/out/debug", "--only",
                   "src/lib", "--html", "pages", "--llvm-cov", "llvm-cov-19")
    assert {file["path"]: sorted(file["functions"]) for file in report["files"]} == {
        f"{tmp_path}/src/{EMIT}": ["emit", "never"], f"{tmp_path}/src/{PARSE}": ["parse"]}
    assert "case 1:" in pages(tmp_path / "pages")["emit.c"]
    index = re.search("url=(.*)'", (tmp_path / "pages/index.html").read_text())[1]
    assert "emit.c" in (tmp_path / "pages" / index).read_text()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_build_is_never_taken_for_the_jobs(covfarm, tmp_path, tmp_path_factory, build_id):
    program = check_out(tmp_path, f"-Wl,--build-id={build_id}")
    profile = run(covfarm, program)
    whole = saved(covfarm, profile)
    archive = tmp_path_factory.mktemp("archive")
    shutil.copy(program, archive)
    check_out(tmp_path, f"-Wl,--build-id={build_id}",
              sources={**SOURCES, EMIT: "int emit(int value) { return value ? 1 : 2; }"})
    assert "has been rebuilt since" in covfarm("report", profile, expect=2).stderr
    assert saved(covfarm, profile, "--search", archive) == whole


def test_a_job_is_named_in_any_way(covfarm, cc, marker, build, tmp_path, tmp_path_factory):
    pgo = build("int other; int main(void) { for (;;) return other; }", name="unmapped",
                instrument=["-fprofile-instr-generate"])
    (tmp_path / "suite").write_text(f"{cc} 1\n{marker} 0\n{pgo}\n")
    (tmp_path / "covfarm.conf").write_text("[job]\ncommands = suite\noutput = all.profdata\n"
                                           f"[report]\nremap = {cc.parent}=src\n")
    assert "covfarm report " in covfarm("run", "--summary", "all.json", expect=0).stdout
    below = tmp_path / "below"
    below.mkdir()
    done = covfarm("report", "--only", "../src", cwd=below, expect=0)
    assert "unmapped is left out" in done.stderr and f"Sources:  {tmp_path}/src/\n" in done.stdout
    (tmp_path / "covfarm.conf").unlink()
    totals = shares(exported(tmp_path / "all.profdata", cc, "-object", marker)["totals"])
    assert names(saved(covfarm, "all.profdata", "--binary", marker)) == ["marker.c"]

    shutil.copy(tmp_path / "all.profdata", tmp_path / "covfarm.profdata")
    assert shares(saved(covfarm)["totals"]) == totals

    stranger = {"env": {"XDG_STATE_HOME": tmp_path_factory.mktemp("state")}}
    assert "no binary of covfarm.profdata" in covfarm("report", expect=2, **stranger).stderr
    searched = saved(covfarm, "--search", cc.parent, "--search", marker, **stranger)
    assert shares(searched["totals"]) == totals and "no record" in searched["title"]

    for name in ("all.json", "all.profdata"):
        shutil.copy(tmp_path / name, below)
    shutil.copy(run(covfarm, cc), tmp_path / "all.profdata")
    assert shares(saved(covfarm, "below/all.json", **stranger)["totals"]) == totals
    assert "has been replaced" in covfarm("report", "all.json", expect=2).stderr


def test_only_the_latest_profiles_are_remembered(covfarm, cc):
    records = Path(covfarm.env["XDG_STATE_HOME"]) / "covfarm/profiles"
    records.mkdir(parents=True)
    for age in range(1000):
        (records / f"{age}.json").touch()
        os.utime(records / f"{age}.json", (2000 - age, 2000 - age))
    assert "1 passed" in saved(covfarm, run(covfarm, cc))["title"]
    assert len(list(records.iterdir())) == 1000 and not (records / "999.json").exists()


def test_a_wrong_llvm_cov_matters_only_if_it_is_asked_for(covfarm, build, tmp_path):
    profile = run(covfarm, build(SOURCES, "-fcoverage-mcdc", name="cc", producer="clang-22"))
    (tmp_path / "llvm-cov").symlink_to(shutil.which("llvm-cov-14"))
    covfarm("report", profile, "--html", "pages", expect=0,
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    forced = covfarm("report", profile, "--llvm-cov", "./llvm-cov", expect=2)
    assert "llvm-cov failed" in forced.stderr and "unsupported" in forced.stderr.lower()
    assert "did not print" in covfarm("report", profile, "--llvm-cov", "true", expect=2).stderr


def test_fail_under_judges_exact_shares(covfarm, tmp_path):
    summary = {"lines": {"covered": 29, "count": 100},
               "branches": {"covered": 79_999, "count": 100_000}}
    (tmp_path / "r.json").write_text(json.dumps({"report_version": 1, "incomplete": False,
                                                 "files": [{"path": "/a.c", "summary": summary}]}))
    for limits, code in ((["29"], 0), (["29.01%"], 1), (["lines=29", "branches=79.9"], 0),
                         (["branches=80", "1"], 1), (["mcdc=1"], 1), (["101"], 2), (["nan"], 2),
                         (["line=5"], 2), ([""], 2)):
        done = covfarm("report", "r.json", *(f"--fail-under={one}" for one in limits), expect=code)
        assert ("TOTAL" in done.stdout) == (code < 2) and bool(done.stderr) == (code > 0)


def test_a_comparison_names_what_gained_and_lost(covfarm, cc, tmp_path):
    before, now = run(covfarm, cc, "1 emit"), run(covfarm, cc, "1", "x")
    by_lines = covfarm("report", now, "--compare", before, expect=0).stdout
    assert changes(by_lines) == [("lost", EMIT), ("lost", MAIN), ("gained", PARSE)]
    assert "Written lines: 7 lost, 2 gained, 0 new" in by_lines
    covfarm("report", before, "--save", "before.json", expect=0)
    done = covfarm("report", now, "--compare", "before.json", expect=0)
    assert changes(done.stdout) == [("lost", EMIT), ("lost", MAIN), ("gained", PARSE),
                                    ("lost", "emit"), ("lost", "main"), ("gained", "parse")]
    old, new = (exported(each, cc)["totals"]["lines"] for each in (before, now))
    assert re.search(rf"Lines +{old['covered']}/.* {new['covered']}/.* "
                     + re.escape(f"{new['percent'] - old['percent']:+.2f}"), done.stdout)
    short = covfarm("report", now, "--compare", "before.json", "--top", 1, expect=0).stdout
    assert len(changes(short)) == 2 and "Files: 2 lost, 0 new, 1 gained, 0 gone. The" in short
    assert changes(covfarm("report", now, "--compare", now, expect=0).stdout) == []


def test_a_saved_report_is_compared_across_checkouts(covfarm, tmp_path):
    covfarm("report", run(covfarm, check_out(tmp_path / "main")), "--save", "main.json", expect=0)
    shutil.rmtree(tmp_path / "main")
    odd = "lib/<b>@a|`b`.cpp"
    sources = {**SOURCES, EMIT: SOURCES[EMIT].split("int never")[0],
               odd: "struct V { int operator|(V); }; int V::operator|(V) { return 1; }"}
    now = run(covfarm, check_out(tmp_path / "pr/7", sources=sources))
    done = covfarm("report", now, "--compare", "main.json", "--only", "pr/7/lib", "--markdown",
                   "comment.md", expect=0)
    assert f"{tmp_path}/main is taken to be {tmp_path}/pr/7" in done.stderr
    assert changes(done.stdout) == [("new", odd[4:]), ("gained", EMIT[4:]),
                                    ("new", "V::operator|(V)"), ("gone", "never")]

    page = tool("cmark-gfm", "--unsafe", "-e", "table", tmp_path / "comment.md")
    rows = [[html.unescape(cell) for cell in re.findall("<td.*?>(.*)</td>", row)]
            for row in page.split("<tr>")]
    assert ["new", "regions", "-", "0/1   0.00%", f"<code>{odd[4:]}</code>",
            "<code>V::operator|(V)</code>"] in rows
    assert page.count("<table>") == 4 and "<b>" not in page


def test_a_rust_function_stays_itself_when_its_crates_hash_changes(covfarm, build):
    old, new = (build(RUST, f"-Cmetadata={salt}", name="cc", producer="rustc") for salt in "ab")
    before, now = run(covfarm, old, "1", "1 2"), run(covfarm, new, "1")
    covfarm("report", before, "--save", "before.json", expect=0)
    assert changes(covfarm("report", now, "--compare", "before.json", expect=0).stdout) == [
        ("lost", "cc.rs"), ("lost", "cc::pick::<f64>"), ("lost", "cc::main")]


def test_an_incomplete_job_is_refused_unless_allowed(covfarm, cc, tmp_path):
    whole = run(covfarm, cc, "x")
    partial = run(covfarm, cc, "1", "", options=["--strict"], expect=3)
    (tmp_path / "cut.profraw").write_bytes(b"\x81rforpl\xff")
    covfarm("merge", whole, partial, "cut.profraw", "-o", "merged.profdata", expect=3)
    allowed = covfarm("report", partial, "--allow-incomplete", "--save", "saved.json", "--html",
                      "pages", "--markdown", "comment.md", expect=0)
    for text in (allowed.stdout, (tmp_path / "comment.md").read_text()):
        assert "INCOMPLETE" in text
    assert StaticSite(tmp_path / "pages").index["incomplete"]

    for job in ([partial], [partial.with_suffix(".json")], ["saved.json"], ["merged.profdata"],
                [whole, "--compare", partial]):
        refused = covfarm("report", *job, "--markdown", "none.md", expect=3)
        assert "--allow-incomplete" in refused.stderr and not refused.stdout
    assert "crashed" in refused.stderr and not (tmp_path / "none.md").exists()


def test_a_merge_is_as_incomplete_as_its_inputs(covfarm, cc, tmp_path):
    whole = run(covfarm, cc, "x")
    partial = run(covfarm, cc, "1", "", options=["--strict"], expect=3)
    for options, code in (([], 3), (["--failure-mode=all"], 0), (["--ignore-manifests"], 0)):
        merged = covfarm("merge", whole, partial, "-o", "sum", *options, expect=code)
        assert f"{partial} was incomplete when it was written [incomplete-input]" in merged.stderr
        assert "--allow-incomplete" in covfarm("report", "sum", expect=3).stderr
    (tmp_path / "sum").rename(tmp_path / "moved")
    assert "incomplete-input" in covfarm("merge", "moved", whole, "-o", "sum", expect=3).stderr


def test_a_merges_loss_marks_no_whole_profile_with_the_same_bytes(covfarm, cc, tmp_path):
    whole = run(covfarm, cc, "x")
    covfarm("merge", whole, "absent", "-o", "sum", expect=3)
    assert (tmp_path / "sum").read_bytes() == whole.read_bytes()
    covfarm("report", "sum", expect=3)
    covfarm("report", whole, expect=0)
    for inputs, code in ((["absent"], 3), ([], 0)):
        covfarm("merge", whole, whole, *inputs, "-o", "twice", expect=code)
        covfarm("report", "twice", "--binary", cc, expect=code)
    covfarm("merge", "twice", "absent", "-o", "sum", expect=3)
    covfarm("report", "twice", "--binary", cc, expect=0)


def test_a_strict_merge_that_lost_nothing_marks_nothing(covfarm, cc, tmp_path):
    (tmp_path / "empty.profraw").touch()
    whole = run(covfarm, cc, "x")
    covfarm("merge", "--strict", whole, whole, "empty.profraw", "-o", "sum", expect=3)
    covfarm("merge", "sum", "-o", "again", expect=0)


def test_only_save_may_replace_the_report_that_is_compared(covfarm, cc, tmp_path):
    before, now = run(covfarm, cc, "1 emit"), run(covfarm, cc, "x")
    covfarm("report", before, "--save", "main.json", expect=0)
    saved = (tmp_path / "main.json").read_text()
    for arguments in ([now, "--compare", "main.json", "--markdown"], ["main.json", "--save"]):
        assert "cannot be an output" in covfarm("report", *arguments, "main.json", expect=2).stderr
    assert (tmp_path / "main.json").read_text() == saved
    covfarm("report", now, "--compare", "main.json", "--save", "main.json", expect=0)
    assert (tmp_path / "main.json").read_text() != saved


def test_a_farms_jobs_are_reported_by_number(farm, cc):
    farm.start_coordinator()
    jobs = [farm.detach([f"{cc} {test}"]) for test in ("1", "1 emit")]
    assert "is not done" in farm.client("report", jobs[0], expect=3).stderr
    farm.start_worker()
    for job in jobs:
        farm.client("wait", job, expect=0)
    done = farm.client("report", jobs[1], "--compare", jobs[0], expect=0)
    assert "Job:      job 2 (1 passed" in done.stdout and ("gained", EMIT) in changes(done.stdout)
    assert "no job 9" in farm.client("report", 9, expect=2).stderr


def test_bad_input_is_named_and_harms_nothing(covfarm, cc, tmp_path):
    profile = run(covfarm, cc)
    content = profile.read_bytes()
    for name, text in (("empty", b""), ("cut", content[:100]), ("list", b"[]"),
                       ("later", b'{"report_version": 2}'),
                       ("damaged", b'{"report_version": 1, "files": [{"path": "a"}]}')):
        (tmp_path / name).write_bytes(text)
    for arguments, cause in [
        ([], "cannot read covfarm.profdata"),
        (["empty"], "empty"),
        (["cut"], "cut: "),
        (["list"], "neither a job's summary"),
        (["later"], "version 2"),
        (["damaged"], "damaged at its file number 1"),
        ([profile, cc], "name one job"),
        ([profile, "--remap", "/a"], "FROM=TO"),
        ([profile, "--exclude", "/"], "leaves no source"),
        ([profile, "--binary", "/bin/sh"], "no coverage mapping"),
        ([profile, "--lcov", "no/such"], "cannot write no/such"),
        ([profile, "--lcov", "-", "--save", "-"], "two outputs"),
        ([profile.with_suffix(".json"), "--save", profile.name], "cannot be an output"),
        ([profile, "--binary", cc, "--lcov", cc], "is a program to report on"),
    ]:
        assert cause in covfarm("report", *arguments, expect=2).stderr, arguments
    assert profile.read_bytes() == content
