"""What a release stored still opens, and its clients and workers still work with today's farm.

Each release is built from the repository's history, once, under build-test/.
"""
import json
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from farm_support import Farm, held, marks_in, once_each
from http_support import Site
from site_support import StaticSite
from support import ROOT, Builder, Covfarm, tool

RELEASES = ["6c2c0f6"]
FIRST_WITH_BUNDLES = "3d0d1af"


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    def build_in(folder):
        tool("git", "-C", ROOT, "archive", "-o", folder / "source.tar", request.param)
        tool("tar", "-xf", "source.tar", cwd=folder)
        tool("cmake", "-G", "Ninja", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug",
             "-DCMAKE_C_FLAGS_DEBUG=-O0", cwd=folder)
        tool("cmake", "--build", "build", "--target", "covfarm", cwd=folder, timeout=600)

    (ROOT / "build-test").mkdir(exist_ok=True)
    return Builder(ROOT / "build-test/releases").once(request.param, build_in) / "build/covfarm"


@pytest.fixture
def old(release, covfarm, tmp_path_factory):
    """The release, with the same working folder, caches and state as today's covfarm."""
    runner = Covfarm(covfarm.folder, tmp_path_factory.mktemp("old"), release)
    runner.env = covfarm.env
    runner.jobs = 100  # so that the two name their outputs differently
    yield runner
    runner.close()


@pytest.fixture
def old_farm(old, farm):
    """The release's commands, on the same state folder and port as `farm`."""
    same = Farm(old)
    same.port = farm.port
    yield same
    print(same.logs())


@pytest.fixture
def project(tmp_path, marker):
    (tmp_path / "project").mkdir()
    shutil.copy(marker, tmp_path / "project")
    (tmp_path / "project/tests").write_text("".join(f"./marker {n}\n" for n in range(4)))
    return tmp_path / "project"


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


def assert_has_all_of(new, old):
    """Every key is still there, with the same type of value."""
    assert type(new) is type(old)
    for key in old if isinstance(old, dict) else ():
        assert_has_all_of(new[key], old[key])
    if isinstance(old, list) and old:
        assert_has_all_of(new[0], old[0])


@pytest.mark.parametrize("finisher", ["its own worker", "today's worker"])
def test_a_state_folder_with_an_open_job(farm, old_farm, marker, tmp_path, finisher):
    old_farm.start_coordinator()
    worker = old_farm.start_worker(slots=2)
    finished = old_farm.detach([f"{marker} 0", f"{marker} 1 fail"])
    before = old_farm.job("wait", finished, "--junit", "before.xml", expect=1)
    job = old_farm.detach([f"{held(tmp_path, 0)}; {marker} 0"]
                          + [f"{marker} {n}" for n in range(1, 6)], "--per-test", "index")
    old_farm.await_passed(job, 5)
    old_farm.covfarm("credential", "add", "ci", "--role", "client", "--state", farm.state,
                     "-o", "ci.access", expect=0)
    if finisher == "today's worker":
        worker.stop(signal.SIGTERM)
    old_farm.coordinator.stop(signal.SIGKILL)
    shutil.copy(farm.worker_access, tmp_path / "worker.access")
    farm.client_access, farm.worker_access = tmp_path / "ci.access", tmp_path / "worker.access"
    times = query(farm.state / "times.db", "SELECT suite, times FROM suites")

    farm.start_coordinator()
    assert farm.status(job)["tests"]["passed"] == 5
    if finisher == "today's worker":
        farm.start_worker()
    farm.release()
    done = farm.job("wait", job, "--per-test", "index", expect=0)
    assert marks_in(done.profile) == once_each(6)
    reaching = farm.covfarm("tests-for", "--per-test", "index", "mark_3", expect=0)
    assert reaching.stdout == f"{marker} 3\n"
    after = farm.job("fetch", finished, "--junit", "after.xml", expect=1)
    assert after.profile.read_bytes() == before.profile.read_bytes()
    assert (tmp_path / "after.xml").read_text() == (tmp_path / "before.xml").read_text()
    assert after.summary["failed_tests"] == before.summary["failed_tests"] != []
    assert set(query(farm.state / "times.db", "SELECT suite, times FROM suites")) > set(times)
    assert not farm.coordinator.events("history-unusable")


@pytest.mark.parametrize("release", [FIRST_WITH_BUNDLES], indirect=True)
def test_a_bundle_and_a_state_folder_with_bundles(covfarm, old, farm, old_farm, marker, tmp_path):
    def night(on, *marks):
        return on.detach([f"{marker} {mark}" for mark in marks], "--label", "night", "--per-test",
                         "index")

    old_farm.start_coordinator()
    old_farm.start_worker()
    first = night(old_farm, 0, 1, "2 fail")
    old_farm.job("wait", first, "--bundle", "then", expect=1)
    old_farm.coordinator.stop(signal.SIGTERM)
    covfarm("report", "then", "--html", "pages", expect=0)
    pages = StaticSite(tmp_path / "pages")
    assert covfarm("report", "then", "--lcov", "-", expect=0).stdout == old(
        "report", "then", "--lcov", "-", expect=0).stdout != ""

    site = Site(farm)
    farm.job("fetch", first, "--bundle", "now", expect=1)
    assert (tmp_path / "now").read_bytes() == (tmp_path / "then").read_bytes()
    for name in set(pages.names()) - {"index"}:
        assert site.request(f"/v1/jobs/{first}/coverage/{name}").body == pages.content(name), name
    second = farm.job("wait", night(farm, 0, "2 fail"), "--bundle", "later", expect=1)
    assert second.summary["previous_verdicts"] == {f"{marker} 2 fail": "failed"}
    assert [point["lines"]["reached"] for point in site.api("jobs/2/series")["points"]] == [
        json.loads(old("report", bundle, "--save", "-", expect=0).stdout)["totals"]["lines"][
            "covered"] for bundle in ("then", "later")]
    (lost,) = site.api(f"jobs/2/coverage/comparison?compare={first}")["lost"]
    assert lost["tests"] == [f"{marker} 1"]


def test_its_client_and_worker_with_todays_coordinator(farm, old_farm, project):
    farm.start_coordinator()
    old_farm.start_worker()
    shipped = old_farm.job("submit", "--commands", "tests", "--per-test", "index", "--audit",
                           cwd=project, expect=0)
    assert marks_in(shipped.profile) == once_each(4) and shipped.summary["audited"]
    by_todays_client = farm.job("submit", "--shared-fs", "--commands", "tests", cwd=project,
                                expect=0)
    assert by_todays_client.profile.read_bytes() == shipped.profile.read_bytes()
    assert old_farm.job("fetch", 2, expect=0).profile.read_bytes() == shipped.profile.read_bytes()
    job = old_farm.detach([held(farm.folder, 0)])
    old_farm.client("cancel", job, expect=0)
    old_farm.client("wait", job, expect=3)
    assert_has_all_of(farm.status(), old_farm.status())


def test_its_worker_sends_no_mapping_and_the_job_says_so(farm, old_farm, project):
    farm.start_coordinator()
    old_farm.start_worker()
    done = farm.job("submit", "--commands", "tests", "--bundle", "b", cwd=project, expect=3)
    assert "earlier release" in done.stderr and done.problems("no-mapping")
    assert marks_in(done.profile) == once_each(4) and done.summary["complete"]
    assert "4 passed" in farm.client("report", 1, expect=0).stdout  # from the profile


def test_its_client_with_todays_worker(farm, old_farm, project):
    farm.start_coordinator()
    farm.start_worker()
    for files in ([], ["--shared-fs"]):
        done = old_farm.job("submit", "--commands", "tests", *files, cwd=project, expect=0)
        assert marks_in(done.profile) == once_each(4)


def test_shipping_caches(farm, old_farm, project, tmp_path):
    old_farm.start_coordinator()
    worker = old_farm.start_worker("--cache", "cache")
    for _ in range(2):  # a file that was written a moment ago is not remembered the first time
        old_farm.job("submit", "--commands", "tests", cwd=project, expect=0)
    worker.stop(signal.SIGTERM)
    old_farm.coordinator.stop(signal.SIGTERM)
    [copy] = (tmp_path / "cache").glob("**/marker")
    cached = copy.stat()

    farm.start_coordinator()
    farm.start_worker("--cache", "cache")
    [stamps] = (farm.covfarm.home / "cache_home/covfarm/stamps").iterdir()
    remembered = stamps.read_bytes()
    done = farm.job("submit", "--commands", "tests", cwd=project, expect=0)
    assert marks_in(done.profile) == once_each(4)
    assert "the farm has it all" in done.stderr
    assert list((tmp_path / "cache").glob("**/marker")) == [copy]
    assert copy.stat().st_ctime_ns == cached.st_ctime_ns
    assert stamps.read_bytes() == remembered


def test_an_index_a_saved_report_and_a_summary(covfarm, old, project):
    ran = old.job("run", "--commands", "tests", "--per-test", "index", cwd=project, expect=0)
    old("report", ran.profile, "--save", "saved.json", cwd=project, expect=0)
    for question in (("tests-for", "--per-test", "index", "marker.c"),
                     ("reached-by", "--per-test", "index", "./marker 2"),
                     ("report", "saved.json"),
                     ("report", ran.profile),  # known from the record that the release kept
                     ("report", ran.profile.with_suffix(".json")),
                     ("report", ran.profile, "--compare", "saved.json")):
        then = old(*question, cwd=project, expect=0).stdout
        assert covfarm(*question, cwd=project, expect=0).stdout == then != ""
    today = covfarm.job("run", "--commands", "tests", cwd=project, expect=0)
    assert_has_all_of(today.summary, ran.summary)
    covfarm("report", today.profile, "--save", "today.json", cwd=project, expect=0)
    assert_has_all_of(*(json.loads((project / name).read_text())
                        for name in ("today.json", "saved.json")))


def test_shard_manifests(covfarm, old, project):
    (project / "shards").mkdir()
    old("run", "--commands", "tests", "--shard", "1/2", "-o", "shards/1", cwd=project, expect=0)
    assert "[missing-shard]" in covfarm("merge", "-o", "all", "shards", cwd=project,
                                        expect=3).stderr
    covfarm("run", "--commands", "tests", "--shard", "2/2", "-o", "shards/2", cwd=project, expect=0)
    covfarm("merge", "-o", "all", "--shards", 2, "shards", cwd=project, expect=0)
    assert marks_in(project / "all") == once_each(4)


def test_every_command_and_option_is_still_there(covfarm, old):
    listed = old("--help", expect=0).stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in (line.split()[0] for line in listed.splitlines()):
        then, now = ({word.partition("=")[0] for word in each(command, "--help").stdout.split()
                      if word.startswith("--")} for each in (old, covfarm))
        assert then <= now, command
    assert "tests-for" in listed
