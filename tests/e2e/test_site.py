"""The coverage browser's documents and files, without a browser."""
import gzip
import html
import json
import re
import stat
from urllib.parse import unquote, urlsplit

from http_support import Site
from lcov_support import JUDGE, read_lcov
from report_support import MAIN, SHAPES, Project
from site_support import StaticSite, by_line, members
from support import COVERAGE, tool

SOURCES = {
    "limits.h": """\
#define LOW(x) ((x) < 0 ? 0 : (x))
#define CLAMP(x) ((x) > 99 ? 99 : LOW(x))
template <class T> T twice(T value) {
    if (sizeof(T) + value > 20)
        return value;
    return value + value;
}
""",
    "main.cpp": """\
#include "limits.h"
extern "C" int atoi(const char *);
int unused() {
    return twice('a');
}
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    int size = argc > 5 ? atoi(argv[5]) : CLAMP(n);
    if (n % 2 && argc > 1)
        size += twice(1);
    if (n == 17)
        size += twice(30L);
    return size < 0;
}
"""}


def write_site(covfarm, *arguments, **options):
    covfarm("report", *arguments, "--html", covfarm.folder / "pages", expect=0, **options)
    return StaticSite(covfarm.folder / "pages")


def test_the_documents_agree_with_llvm_cov_and_with_the_index(covfarm, build):
    program = build(SOURCES, "-fcoverage-mcdc")
    tests = [f"{program} {number}" for number in range(10, 74)]
    job = covfarm.run(tests, "--per-test", "index", "--bundle", "bundle", expect=0)
    site = write_site(covfarm, "bundle")
    assert site.texts() == SOURCES

    judged = ["-instr-profile", job.profile, program]
    lcov = read_lcov(tool(JUDGE, "export", "-format=lcov", *judged).splitlines())
    export = json.loads(tool(JUDGE, "export", *judged))["data"][0]
    for file, theirs in zip(site.index["files"], export["files"], strict=True):
        assert site.index["root"] + file["path"] == theirs["filename"]
        for measure in ("lines", "functions", "regions", "branches", "mcdc"):
            share = theirs["summary"][measure]
            assert file[measure] == [share["covered"], share["count"]]
        assert by_line(site.of_file("files", file["path"])["lines"]) == lcov[
            theirs["filename"]]["lines"]

    main = site.of_file("files", "main.cpp")
    assert sorted(row[:6] for row in main["branches"] if not row[6]) == sorted(
        row[:6] for row in export["files"][1]["branches"])
    assert main["missed"] == [[8, 27, 40]]
    assert main["conditions"] == [[9, 9, 9, 14, 1, 0], [9, 18, 9, 26, 0, 0]]
    (clamp,) = main["macros"]
    assert (clamp["at"], clamp["count"], clamp["defined_at"], clamp["defined_in"]) == (
        [8, 43, 8, 48], 64, 2, [0])
    assert [2, 30, 2, 32, 0] in clamp["regions"] and clamp["macros"][0]["defined_at"] == 1

    header = site.of_file("files", "limits.h")
    ((name, *figures),) = header["functions"]
    assert name.startswith("twice<…>(") and figures == [3, 7, 33, 4, 5, 3, 2]
    small, large, idle = header["instances"][0]
    assert [(each["name"], each["calls"]) for each in (small, large, idle)] == [
        ("twice<int>(int)", 32), ("twice<long>(long)", 1), ("twice<char>(char)", 0)]
    assert (by_line(small["lines"])[5], by_line(large["lines"])[5]) == (0, 1)
    assert site.document("functions")["files"] == [header["functions"], main["functions"]]

    listed = site.document("tests")["tests"]
    assert {(test["verdict"], test["attempts"]) for test in listed} == {("passed", 1)}
    reach = [[] for _ in listed]
    for number, path in enumerate(site.paths):
        found = site.document(f"line-tests/{number}")
        lines = {line: members(found["sets"][place])
                 for line, place in by_line(found["lines"]).items()}
        for line in {"limits.h": (5, 6), "main.cpp": (4, 7, 10, 12)}[path]:
            assert [listed[test]["name"] for test in lines.get(line, [])] == sorted(
                covfarm("tests-for", "--per-test", "index", f"{path}:{line}").stdout.splitlines())
        for test, files in enumerate(reach):
            own = [len(each) == 1 for each in lines.values() if test in each]
            files += [[number, len(own), sum(own)]] if own else []
    assert site.document("reach/0")["tests"] + site.document("reach/1")["tests"] == reach
    assert site.document("reach-totals")["tests"] == [
        [sum(row[part] for row in files) for part in (1, 2)] for files in reach]

    kept = {name: site.content(name) for name in site.names() if name not in ("index", "tests")}
    plain = write_site(covfarm, job.profile, "--per-test", "index")
    assert {name: plain.content(name) for name in kept} == kept
    narrow = write_site(covfarm, "bundle", "--exclude-macro", "CLAMP", "--only", "*/main.cpp")
    assert not any(row[6] for row in narrow.of_file("files", "main.cpp")["branches"])


def test_a_reused_folder_has_only_the_latest_pages_and_all_may_read_them(covfarm, tmp_path):
    """With a path that climbs, and a name that means something in an address."""
    source = tmp_path / "a#b?%41 'c/main.c"
    source.parent.mkdir()
    source.write_text("int main(void) { return 0; }\n")
    out, pages = tmp_path / "out", tmp_path / "pages"
    out.mkdir()
    tool("clang-19", *COVERAGE, "-fcoverage-compilation-dir=.", f"../{source.parent.name}/main.c",
         "-o", "program", cwd=out)
    job = [covfarm.run([out / "program"], expect=0).profile, "--remap", f".={out}"]
    (pages / "up").mkdir(parents=True)
    own = {pages / "CNAME", pages / "up", pages / "up/mine.html"}
    for file in own - {pages / "up"}:
        file.write_text("<!doctype html>")

    def write(*options):
        covfarm("report", *job, "--html", pages, *options, umask=0o022, expect=0)
        written = set(pages.rglob("*")) - own
        assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o644, 0o755}
        assert all(path.exists() for path in own)
        return written

    first = write()
    second = write()
    assert len(first) == len(second) and StaticSite(pages).texts() == {"main.c": source.read_text()}

    theirs = write("--llvm-cov", JUDGE)
    assert theirs & second == {pages / "index.html"} and not (pages / "covfarm-site").exists()
    links = [(page.parent / unquote(urlsplit(html.unescape(link)).path)).resolve()
             for page in theirs if page.suffix == ".html"
             for link in re.findall("(?:href|src)='((?!#|http:|javascript:)[^']*)'",
                                    page.read_text())]
    assert {link.name for link in links} == {"style.css", "control.js", "main.c.html"}
    assert all(link.is_file() for link in links)
    assert len(write()) == len(first)


def test_a_damaged_bundle_leaves_the_earlier_site(covfarm, build, tmp_path):
    covfarm.run([f"{build(SOURCES, '-fcoverage-mcdc')} 1"], "--bundle", "bundle", expect=0)
    write_site(covfarm, "bundle")
    before = set((tmp_path / "pages").rglob("*"))
    content = (tmp_path / "bundle").read_bytes()
    for place in range(len(content) - 1, len(content) - 500, -100):
        (tmp_path / "bad").write_bytes(
            content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1:])
        assert "damaged" in covfarm("report", "bad", "--html", "pages", expect=3).stderr
        assert set((tmp_path / "pages").rglob("*")) == before


def test_a_link_in_place_of_the_sites_folder_is_refused(covfarm, marker, tmp_path):
    for name in ("pages", "mine"):
        (tmp_path / name).mkdir()
    (tmp_path / "mine/notes").touch()
    (tmp_path / "pages/covfarm-site").symlink_to("../mine")
    profile = covfarm.run([f"{marker} 0"], expect=0).profile
    assert "is a link" in covfarm("report", profile, "--html", "pages", expect=2).stderr
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes"]


def test_a_piped_patch_has_its_removed_lines(covfarm, tmp_path):
    project = Project(covfarm, tmp_path / "project")
    project.write({"lib/shapes.c": "/* é */\n" + SHAPES.replace("sides * size", "size * sides")})
    site = write_site(covfarm, project.bundle(), "--diff", "-", input=project.git("diff"),
                      cwd=project.folder)
    (file,) = site.document("patch")["files"]
    assert file["added"] == [[1, 1], [12, 12]]
    assert file["removed"] == [[12, ["    return sides * size;"]]]


def test_two_jobs_give_the_patch_that_git_gives(covfarm, tmp_path):
    project = Project(covfarm, tmp_path / "project")
    before = project.bundle()
    main = MAIN.replace("    return", "    if (argc > 5) /*\r\n*/ return 1;\n    return")
    project.write({"main.c": main, "lib/new.c": "int fresh(void) {\n    return 1;\n}\n",
                   "lib/shapes.c": None,
                   "lib/forms.c": SHAPES.replace("sides * size", "size * sides")})
    project.git("add", "-A")
    now = project.bundle()

    def lines_of(*options):
        patch = write_site(covfarm, now, *options, cwd=project.folder).document("patch")
        files = {file["path"].rpartition("/")[2]: file["added"] for file in patch["files"]}
        return files, patch["lines"], patch["missed"], patch["one_way"]

    of_git = lines_of("--diff", "HEAD")
    assert of_git[0] == {"forms.c": [[11, 11]], "new.c": [[1, 3]], "main.c": [[6, 7]]}
    assert lines_of("--compare", before) == of_git

    project.report(before, "--save", "saved.json")
    (note, _) = write_site(covfarm, now, "--compare", project.folder / "saved.json").document(
        "patch")["notes"]
    assert "NOT SHOWN" in note["words"] and f"{project.folder}/main.c" in note["names"]


def test_a_coordinator_serves_the_documents_of_the_static_site(covfarm, farm, build, tmp_path):
    server = Site(farm)
    padded = {**SOURCES, "limits.h": SOURCES["limits.h"] + "// room\n" * 10_000}
    program = build(padded)
    tests = [f"{program} {number}" for number in (16, 17)]
    first = farm.detach(tests, "--per-test", "index")
    assert "it is not finished" in server.request(f"/v1/jobs/{first}/coverage/index").error
    farm.start_worker()
    fewer = farm.detach(tests[:1])
    bare = farm.detach(tests, "--no-sources", "--only-source", program.parent / "main.cpp")
    for job in (first, fewer, bare):
        farm.job("wait", job, expect=0)

    site = write_site(covfarm, fewer, "--access", farm.client_access, "--compare", first)
    assert [place["tests"] for place in site.document("comparison")["lost"]] == [[tests[1]]] * 3
    for name in site.names():
        served = server.request(f"/v1/jobs/{fewer}/coverage/{name}?compare={first}")
        assert (served.status, served.body) == (200, site.content(name)), name

    text = f"v1/jobs/{first}/coverage/texts/0"
    packed = server.request(f"/{text}", encoding="gzip, br")
    assert [packed.headers[f"Content-{name}"] for name in ("Encoding", "Type")] == [
        "gzip", "text/plain"]
    assert gzip.decompress(packed.body).decode() == padded["limits.h"]
    assert server.request(f"/v1/jobs/{bare}/coverage/texts/0").body == b"", "it is on this machine"

    for path, status, cause in (
            (f"/v1/jobs/{first}/coverage/files/2", 404, "no document 'files/2'"),
            (f"/v1/jobs/{first}/coverage/files/-1", 404, "no document"),
            (f"/v1/jobs/{first}/coverage/comparison", 404, "no document"),
            (f"/v1/jobs/{fewer}/coverage/line-tests/0", 404, "no document"),
            ("/v1/jobs/99/coverage/index", 404, "no job 99"),
            (f"/v1/jobs/{first}/coverage/comparison?compare=99", 404, "no job 99"),
            (f"/v1/jobs/{first}/coverage/comparison?compare=x", 400, "compare takes"),
            (f"/v1/jobs/{bare}/coverage/comparison?compare={first}", 409, "--only-source"),
            (f"/jobs/{first}/coverage", 404, "with a slash"),
            (f"/jobs/{first}/coverage/covfarm-site/absent.js", 404, "nothing at")):
        refused = server.request(path)
        assert refused.status == status and cause in refused.error, path
    assert server.api(f"jobs/{bare}/coverage/comparison?compare={first}&allow_narrowed=1")["notes"]
    for path in (f"/{text}", f"/jobs/{first}/coverage/"):
        assert server.request(path, authorization=None).status == 401
        assert server.request(path).status == 200
