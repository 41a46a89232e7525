"""The bundle that a job writes and a farm keeps, and what says which job a result is of."""
import json
import os
import shutil
import signal
import sqlite3
import struct
import zlib
from contextlib import closing

import pytest

from farm_support import held
from http_support import Site
from support import COVERAGE, tool

SOURCES = {
    "lib/work.c": "int work(int x) {\n    if (x > 1)\n        return 2;\n    return 1;\n}\n"
                  "static inline int unused(void) { return 3; }\n",
    "lib/rest.c": "".join(f"int rest_{n}(int x) {{ return x > {n * 7919 % 1000} ? {n} : x; }}\n"
                          for n in range(400)),
    "main.c": "int atoi(const char *), work(int);\n"
              "int main(int argc, char **argv) {\n    return !work(atoi(argv[1]));\n}\n",
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        (folder / "lib").mkdir(parents=True)
        for name, text in SOURCES.items():
            (folder / name).write_text(text)
        (folder / "tests").write_text("./program 1\n./program 2\n")
        self.build()

    def build(self, *flags):
        tool("clang-19", *COVERAGE, *SOURCES, *flags, "-o", "program", cwd=self.folder)

    def edit(self):
        (self.folder / "lib/work.c").write_text("// moved\n" + SOURCES["lib/work.c"])
        self.build()

    def submit(self, farm, *options, expect=0):
        return farm.job("submit", "--commands", "tests", *options, cwd=self.folder, expect=expect)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def blocks_in(bundle):
    """The content of each block."""
    data = bundle.read_bytes()
    [count] = struct.unpack_from("<I", data, 20)
    place, blocks = 24 + count * 32 + 16, []
    for size, packed in struct.iter_unpack("<16xQQ", data[24:24 + count * 32]):
        part = data[place:place + packed]
        blocks.append(part if size == packed else zlib.decompress(part))
        place += packed
    return blocks


def texts_in(bundle):
    return {name for name, text in SOURCES.items() if text.encode() in blocks_in(bundle)}


def lcov(covfarm, *arguments, **options):
    return covfarm("report", *arguments, "--lcov", "-", expect=0, **options).stdout


def stored(farm, sql):
    with closing(sqlite3.connect(farm.state / "state.db")) as connection, connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("options", [[], ["--only-source", "project/lib"]])
def test_a_run_gives_the_figures_of_its_profile_without_the_build(covfarm, project, options):
    job = covfarm.run(["project/program 1", "project/program 2"], "--bundle", "b", "--per-test",
                      "index", *options, expect=0)
    expected = lcov(covfarm, job.profile)
    shutil.rmtree(project.folder)
    assert lcov(covfarm, "b") == expected and ("main.c" in expected) == (not options)
    assert texts_in(covfarm.folder / "b") == set(SOURCES) - ({"main.c"} if options else set())
    assert covfarm("tests-for", "--per-test", "b", "work.c:3").stdout == "project/program 2\n"
    assert job.problems() == []


def test_exec_writes_one_too(covfarm, project):
    covfarm("exec", "--bundle", "../b", "--label", "a", "--", "sh", "-c",
            "./program 1; echo >> main.c", cwd=project.folder, expect=0)
    assert texts_in(covfarm.folder / "b") == set(SOURCES)


def test_it_has_each_verdict_with_its_attempts(covfarm, project):
    flaky = "project/program 1; test -e once || ! touch once"
    covfarm.run([flaky, "false"], "--retries", 2, "--bundle", "b", expect=1)
    [tests] = [block for block in blocks_in(covfarm.folder / "b")
               if block.startswith(flaky.encode())]
    first, _, second = tests.partition(b"false\0")
    assert (first[len(flaky) + 1], first[-1]) == (1, 2)  # passed, at the second attempt
    assert (second[0], second[-1]) == (2, 3)


def test_sources_are_those_of_the_start_or_are_named(covfarm, project):
    edit = "echo '// later' >> project/lib/work.c"
    job = covfarm.run([f"{edit}; project/program 1"], "--bundle", "b", expect=0)
    assert texts_in(covfarm.folder / "b") == set(SOURCES) and job.problems() == []

    (project.folder / "lib/work.c").write_text(SOURCES["lib/work.c"])
    project.build()
    (covfarm.folder / "elsewhere").mkdir()  # from which the program is not seen beforehand
    (covfarm.folder / "elsewhere/tests").write_text(f"cd ..; {edit}; project/program 1\n")
    job = covfarm.job("run", "--commands", "tests", "--bundle", "../b",
                      cwd=covfarm.folder / "elsewhere", expect=0)
    assert texts_in(covfarm.folder / "b") == set(SOURCES) - {"lib/work.c"}
    assert "edited after the job began" in job.problems("no-source")[0]["message"]


def test_a_program_without_a_mapping_costs_no_profile(covfarm, project, build):
    unmapped = build("int main(void) { return 0; }", instrument=["-fprofile-instr-generate"])
    job = covfarm.run([unmapped, "project/program 1"], "--bundle", "b", expect=0)
    assert str(unmapped) in job.problems("no-mapping")[0]["message"]
    assert "NOT COUNTED" in covfarm("report", "b", expect=0).stderr
    job = covfarm.run([unmapped], "--bundle", "none", expect=3)
    assert "has no coverage mapping" in job.stderr and not (covfarm.folder / "none").exists()
    assert job.profile.exists() and job.summary["complete"]


def test_shards_join_with_their_tests(covfarm, project):
    commands = [f"project/program {n}" for n in range(4)]
    covfarm.run(commands, "--bundle", "whole", expect=0)
    for shard in (1, 2):
        covfarm.run(commands, "--shard", f"{shard}/2", "--bundle", f"{shard}.bundle",
                    "--per-test", f"{shard}.index", expect=0)
    joined = covfarm("report", "1.bundle", "2.bundle", "--bundle", "both", expect=0)
    assert "4 passed" in joined.stdout and lcov(covfarm, "both") == lcov(covfarm, "whole")
    reaching = covfarm("tests-for", "--per-test", "both", "work.c:3", expect=0).stdout
    assert sorted(reaching.splitlines()) == commands[2:]


def test_chosen_tests_do_not_destroy_the_bundle_that_chose_them(covfarm, project):
    commands = ["project/program 1", "project/program 2"]
    covfarm.run(commands, "--bundle", "b", "--per-test", "index", expect=0)
    whole = (covfarm.folder / "b").read_bytes()
    covfarm.run(commands, "--bundle", "b", "--filter", "2", expect=0)
    assert (covfarm.folder / "b.earlier").read_bytes() == whole


def test_a_farm_keeps_each_night_and_stores_what_changed(covfarm, farm, project):
    site = Site(farm, "--keep-jobs", 2)
    farm.start_worker()
    size = "SELECT sum(length(data)) FROM blocks"
    first = project.submit(farm)
    expected = lcov(covfarm, first.profile)
    [(one_night,)] = stored(farm, size)
    project.edit()
    project.submit(farm, "--shared-fs", "--bundle", "../second")
    [(two_nights,)] = stored(farm, size)
    assert two_nights - one_night < one_night / 4
    assert stored(farm, "SELECT * FROM job_modules WHERE is_mapping") == []

    project.folder.rename(covfarm.folder / "away")
    access = ("--access", farm.client_access)
    assert lcov(covfarm, 1, *access) == expected != lcov(covfarm, 2, *access)
    farm.client("report", 2, "--compare", 1, expect=0)
    farm.client("fetch", 1, "--bundle", "first", expect=0)
    assert texts_in(covfarm.folder / "first") == set(SOURCES)
    second = (covfarm.folder / "second").read_bytes()
    assert site.request("/v1/jobs/2/artifacts/coverage.bundle").body == second

    (covfarm.folder / "away").rename(project.folder)
    project.submit(farm)  # and the first job expires
    old_text = SOURCES["lib/work.c"].encode()
    farm.await_workers(1)
    kept = [data if len(data) == plain else zlib.decompress(data)
            for data, plain in stored(farm, "SELECT data, size FROM blocks")]
    assert old_text not in kept and b"// moved\n" + old_text in kept

    assert "warning" not in covfarm("backup", "--state", farm.state, "backup", expect=0).stderr
    farm.coordinator.stop(signal.SIGTERM)
    shutil.rmtree(farm.state)
    covfarm("restore", "--state", farm.state, "backup", expect=0)
    farm.start_coordinator()
    farm.client("fetch", 2, "--bundle", "restored", expect=0)
    assert (covfarm.folder / "restored").read_bytes() == second


def test_a_farms_jobs_join_and_an_earlier_one_needs_no_build(covfarm, farm, project):
    farm.start_coordinator()
    farm.start_worker()
    access = ("--access", farm.client_access)
    both = project.submit(farm, "--per-test", "../both.index")
    project.submit(farm, "--filter", "1$")
    project.submit(farm, "--filter", "2$", "--label", "second")
    assert lcov(covfarm, 2, "second", *access) == lcov(covfarm, both.profile)
    assert "twice" in farm.client("report", 3, "latest", expect=2).stderr

    (project.folder / "tests").write_text("./program 1\n")
    project.edit()
    project.submit(farm, "--per-test", "../one.index")
    for option in (("--per-test", "one.index"), ("--binary", project.folder / "program")):
        text = farm.client("report", 4, *option, "--compare", 1, expect=0).stdout
        assert "work.c:4" in text and "./program 2" in text


def test_the_project_file_can_ask_for_a_bundle(covfarm, project):
    (project.folder / "covfarm.conf").write_text(
        "[job]\ncommands = tests\nbundle = night.bundle\n[report]\nbundle = copy.bundle\n")
    covfarm("run", cwd=project.folder / "lib", expect=0)
    assert texts_in(project.folder / "night.bundle") == set(SOURCES)
    covfarm("report", "night.bundle", cwd=project.folder, expect=0)
    assert texts_in(project.folder / "copy.bundle") == set(SOURCES)


def test_a_damaged_block_is_refused_and_the_next_job_repairs_it(farm, project):
    farm.start_coordinator()
    farm.start_worker()
    project.submit(farm)
    stored(farm, "UPDATE blocks SET data = zeroblob(length(data)) WHERE size = "
           f"{len(SOURCES['lib/rest.c'])}")
    assert "bundle of job 1 is damaged" in farm.client("report", 1, expect=3).stderr
    farm.job("fetch", 1, expect=0)
    project.submit(farm)
    farm.client("fetch", 1, "--bundle", "b", expect=0)
    assert texts_in(farm.folder / "b") == set(SOURCES)


def test_a_restart_loses_no_mapping(covfarm, farm, project):
    farm.start_coordinator()
    farm.start_worker(slots=2)
    job = farm.detach(["project/program 1", held(farm.folder, 0)])
    farm.await_passed(job, 1)
    farm.coordinator.stop(signal.SIGKILL)
    project.edit()
    farm.start_coordinator()
    farm.release()
    farm.job("wait", job, "--bundle", "b", expect=0)
    assert texts_in(farm.folder / "b") == set(SOURCES)


@pytest.mark.parametrize("who", ["coordinator", "submit"])
def test_sources_can_stay_off_the_farm(covfarm, farm, project, who):
    farm.start_coordinator(*["--no-sources"] * (who == "coordinator"))
    farm.start_worker()
    job = project.submit(farm, "--shared-fs", "--bundle", "../here",
                         *["--no-sources"] * (who == "submit"))
    assert texts_in(farm.folder / "here") == set(SOURCES) and job.problems() == []
    sizes = {size for size, in stored(farm, "SELECT size FROM blocks")}
    assert len(SOURCES["lib/rest.c"]) not in sizes
    project.edit()
    farm.client("fetch", 1, "--bundle", "later", expect=0)
    assert texts_in(farm.folder / "later") == set(SOURCES) - {"lib/work.c"}
    assert lcov(covfarm, "later") == lcov(covfarm, "here")


def test_labels_and_latest_name_jobs(farm, project):
    farm.start_coordinator()
    farm.start_worker()
    assert "has no recent job" in farm.client("status", "latest", expect=2).stderr
    assert project.submit(farm, "--label", "release/19.x").summary["label"] == "release/19.x"
    project.submit(farm, "--label", "other", "--owner", "ci")
    waiting = farm.detach([held(farm.folder, 0)], "--label", "release/19.x")
    assert farm.status("latest")["id"] == farm.status("release/19.x")["id"] == waiting
    assert "label other" in farm.client("status", expect=0).stdout
    assert "no job with the label" in farm.client("cancel", "other", expect=2).stderr
    farm.client("cancel", "release/19.x", expect=0)
    farm.client("wait", "latest", expect=3)
    assert farm.job("fetch", "release/19.x", expect=0).summary["job"] == 1
    (farm.folder / "covfarm.conf").write_text("[report]\ncompare = release/19.x\n")
    said = farm.client("report", "other", expect=0).stderr
    assert "'other' is job 2" in said and "'release/19.x' is job 1" in said
    assert "no file typo" in farm.client("report", "typo", expect=2).stderr
    for label in ("7", "latest", "a.bundle", "", "a\nb", "x" * 101):
        assert "label" in project.submit(farm, f"--label={label}", expect=2).stderr


def test_the_summary_has_the_commit_and_what_narrows_the_job(covfarm, project):
    def summary(*options):
        return covfarm.job("run", "--commands", "tests", *options, cwd=project.folder,
                           expect=0).summary

    whole = summary()
    assert [whole[key] for key in ("narrowed_by", "commit", "clean", "label")] == [{}] + [None] * 3
    git = ("git", "-C", project.folder, "-c", "user.name=A", "-c", "user.email=a@example.com")
    for words in (["init"], ["add", "main.c"], ["commit", "-m", "Start"]):
        tool(*git, *words)
    clean = summary("--label", "a")
    assert (clean["commit"], clean["clean"]) == (tool(*git, "rev-parse", "HEAD").strip(), True)
    (project.folder / "main.c").write_text("\n")
    assert summary("--label", "a")["clean"] is False

    (project.folder / "chosen").write_text("./program 2\n./program 1\n")
    assert summary("--tests-from", "chosen", "--filter", "prog", "--filter-out", "3", "--shard",
                   "1/2", "--module", "*", "--exclude-module", "*/b", "--only-source",
                   "lib")["narrowed_by"] == {
        "tests-from": ["./program 1", "./program 2"], "filter": "prog", "filter-out": "3",
        "shard": "1/2", "module": ["*"], "exclude-module": ["*/b"],
        "only-source": [str(project.folder / "lib")]}


def sources_of(covfarm, *arguments):
    return {line[3:] for line in lcov(covfarm, *arguments).splitlines() if line[:3] == "SF:"}


def test_equal_profiles_keep_their_own_jobs(covfarm, tmp_path):
    profiles = {}
    for name in ("a", "b"):
        project = Project(tmp_path / name)
        project.build("-Wl,--build-id=none")
        covfarm.run([f"{name}/program 1"], expect=0).profile.rename(tmp_path / f"{name}.profdata")
        profiles[name] = (tmp_path / f"{name}.profdata").read_bytes()
    assert profiles["a"] == profiles["b"]
    for name in profiles:
        assert sources_of(covfarm, f"{name}.profdata") == {
            str(tmp_path / name / source) for source in SOURCES}
    shutil.copy(tmp_path / "a.profdata", tmp_path / "copy.profdata")
    assert "2 different jobs" in covfarm("report", "copy.profdata", expect=2).stderr
    assert lcov(covfarm, "copy.profdata", "--binary", "a/program") == lcov(covfarm, "a.profdata")


def test_merged_shards_remember_only_source(covfarm, project, tmp_path_factory):
    for shard in (1, 2):  # as on other machines
        covfarm("run", "--commands", "tests", "--shard", f"{shard}/2", "--only-source", "lib", "-o",
                f"{shard}.profdata", cwd=project.folder, expect=0,
                env={"XDG_STATE_HOME": tmp_path_factory.mktemp("state")})
    covfarm("merge", "-o", "all", "project/1.profdata", "project/2.profdata", expect=0)
    assert {os.path.basename(path) for path in sources_of(covfarm, "all")} == {"work.c", "rest.c"}
    manifest = json.loads((project.folder / "1.profdata.shard.json").read_text())
    assert manifest["only_sources"] == [str(project.folder / "lib")]
