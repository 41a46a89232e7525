"""The farm's trend of line coverage: which jobs share a series, and what outlives them."""
import json
import signal
import sqlite3
from contextlib import closing
from urllib.parse import quote

from http_support import FOLDERS_PROGRAM, Site
from support import tool, wait_until


def lines_by_llvm_cov(program, profile, folder):
    export = tool("llvm-cov-19", "export", "--summary-only", f"--instr-profile={profile}", program)
    counts = [file["summary"]["lines"] for file in json.loads(export)["data"][0]["files"]
              if file["filename"].startswith(f"{folder}/")]
    return {"reached": sum(each["covered"] for each in counts),
            "total": sum(each["count"] for each in counts)}


def jobs_by_series(site):
    return sorted([point["job"] for point in site.api(f"series/{each['id']}")["points"]]
                  for each in site.api("series")["series"])


def test_each_folders_lines_outlive_their_jobs(farm, build):
    program = build(FOLDERS_PROGRAM, producer="clang-19")
    site = Site(farm, "--keep-jobs", 1)
    farm.start_worker()
    nights = [farm.job("wait", farm.detach([f"{program} {word}" for word in words],
                                           "--label", "night"), expect=0)
              for words in (["a"], ["a", "bb"], ["a", "bb", "ccc"])]
    wait_until(lambda: site.request("/v1/jobs/2").status == 404)
    assert farm.coordinator.stop(signal.SIGTERM) == 0
    site = Site(farm, "--keep-jobs", 1)

    (series,) = site.api("series")["series"]
    assert series.items() >= {"label": "night", "variant": None, "mixed": False, "jobs": 3}.items()
    root = program.parent
    for folder in (root, root / "lib", root / "lib/é & co", root / "lib2", root / "li"):
        trend = site.api(f"series/{series['id']}?folder={quote(str(folder))}")
        assert trend == site.api(f"jobs/3/series?folder={quote(str(folder))}/")
        assert [point["lines"] for point in trend["points"]] == [
            lines_by_llvm_cov(program, night.profile, folder) for night in nights]
    whole = site.api("jobs/3/series")
    assert [point["expired"] for point in whole["points"]] == [True, True, False]
    reached = [point["lines"]["reached"] for point in whole["points"]]
    assert 0 < reached[0] < reached[1] < reached[2]
    assert site.api("jobs/3?with=lines")["lines"] == whole["points"][-1]["lines"]
    assert {f"{root}/lib/", f"{root}/lib/é & co/"} < {each["path"] for each in whole["folders"]}
    assert "no series 'none'" in site.request("/v1/series/none").error


def test_only_like_jobs_share_a_series(farm, build, tmp_path):
    program = build(FOLDERS_PROGRAM, producer="clang-19")
    site = Site(farm)
    farm.start_worker()
    one, two = f"{program} a\n", f"{program} bb\n"
    (tmp_path / "suite").write_text(one + two)
    night = ["--commands", "suite", "--label", "night"]

    def listed(word):
        return json.dumps({"name": word, "command": [str(program), word]})

    for options, piped in [
        (night, None), (night, None),
        ([*night, "--only-source", program.parent / "lib"], None),
        ([*night, "--module", program.name], None),
        ([*night, "--filter", "bb$"], None),
        (["--commands", "suite"], None),
        (["--commands", "-"], one + two), (["--commands", "-"], two + one),
        (["--commands", "-"], one),
        (["--test-list", "-"], listed("a")), (["--test-list", "-"], listed("bb")),
    ]:
        done = farm.job("submit", "--shared-fs", *options, input=piped, expect=0)
    wait_until(lambda: len(site.api("series")["series"]) == 9)
    assert jobs_by_series(site) == [[1, 2], [3], [4], [5], [6], [7, 8], [9], [10], [11]]
    assert site.api("series")["series"][0]["latest_job"] == 2, "the nightly is offered first"
    assert site.api("jobs/5/series")["series"]["variant"] == "--filter bb$"
    assert site.api("jobs/3?with=lines")["lines"] == lines_by_llvm_cov(
        program, farm.job("fetch", 1, expect=0).profile, program.parent / "lib")
    assert site.api("jobs/11?with=lines")["lines"] == lines_by_llvm_cov(program, done.profile, "")
    by_suite = site.api(f"trend?suite={quote(str(tmp_path / 'suite'))}")["points"]
    assert [point["job"] for point in by_suite if not point["partial"]] == [1, 2, 6]


def test_the_points_of_an_earlier_release_get_what_is_left_of_their_jobs(farm, marker):
    site = Site(farm, "--keep-jobs", 2)
    farm.start_worker()
    for _ in range(3):
        farm.job("wait", farm.detach([f"{marker} 0"], "--label", "night"), expect=0)
    wait_until(lambda: site.request("/v1/jobs/1").status == 404)
    by_suite, points = site.api("trend"), site.api("jobs/3/series")["points"]
    assert farm.coordinator.stop(signal.SIGTERM) == 0
    with closing(sqlite3.connect(farm.state / "state.db")) as store:  # as its migration leaves it
        store.executescript("DELETE FROM trend_lines; UPDATE trend SET label = '', series = NULL,"
                            "variant = NULL, complete = NULL, commit_id = NULL")

    site = Site(farm, "--keep-jobs", 2)
    assert site.api("jobs/3/series")["points"] == points[1:]
    assert site.api("trend") == by_suite
    (mixed,) = (each for each in site.api("series")["series"] if each["mixed"])
    (point,) = site.api(f"series/{mixed['id']}")["points"]
    assert (point["job"], point["lines"], point["reach"]) == (1, None, points[0]["reach"])
