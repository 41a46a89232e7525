"""The recipes' scripts, run as their CI system would, one job after another. Each job starts in an
empty folder, always at one path, and has only what artifacts and the farm bring it."""
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from farm_support import MARKER, marks_in, once_each
from support import COVERAGE, ROOT, TIMEOUT, tool

RECIPES = ROOT / "deploy/ci"
pytestmark = pytest.mark.usefixtures("installed")


def commit(project, addition):
    """Adds to the program's source."""
    with open(project / "marker.c", "a") as source:
        source.write(addition)
    tool("git", "add", "-A", cwd=project)
    tool("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "change",
         cwd=project)


@pytest.fixture
def project(project):
    """In git, and built from a source of its own. Its last commit adds a line that runs."""
    (project / "build-with-coverage").write_text(
        "#!/bin/sh -e\ninstall -D -t build/bin llvm-lit\ncp -r test build\n"
        f"clang-19 {' '.join(COVERAGE)} marker.c -o build/bin/marker\n")
    tool("git", "init", "-q", cwd=project)
    commit(project, MARKER)
    commit(project, "__attribute__((constructor)) void first(void) {}\n")
    return project


class Pipeline:
    def __init__(self, project, settings):
        self.project = project
        self.settings = settings
        self.work = project.with_name("work")
        self.artifacts = project.with_name("artifacts")
        self.failed = {}  # each failed job's output
        self.printed = {}  # by every job
        self.lost = None  # the job whose runner never comes
        # They would install the package, which is there already.
        shims = project.with_name("shims")
        shims.mkdir()
        for name in ("apt-get", "curl", "sudo"):
            (shims / name).symlink_to("/bin/true")
        self.env = {"PATH": f"{shims}:{os.environ['PATH']}", "HOME": project.with_name("home")}

    def clear(self):
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()

    def check_out(self):
        shutil.copytree(self.project, self.work, dirs_exist_ok=True)

    def shell(self, job, script, env):
        done = subprocess.run(["bash", "-ec", script.replace("--idle-exit 60", "--idle-exit 3")],
                              cwd=self.work, env={**self.env, **env}, text=True, timeout=TIMEOUT,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.printed[job] = self.printed.get(job, "") + done.stdout
        if done.returncode:
            self.failed[job] = done.stdout


class GitHub(Pipeline):
    def run(self, recipe):
        workflow = yaml.safe_load((RECIPES / f"github-{recipe}.yml").read_text())
        self.context = {"vars.COVFARM_DEB": "covfarm.deb",
                        **{f"secrets.{name}": file.read_text()
                           for name, file in self.settings.items()}}
        for name, job in workflow["jobs"].items():
            matrix = job.get("strategy", {}).get("matrix", {"none": [1]})
            (key, numbers), = matrix.items()
            for number in numbers:
                self.context[f"matrix.{key}"] = number
                if f"{name} {number}" != self.lost:
                    self.run_job(f"{name} {number}", job, workflow["env"] | job.get("env", {}))
            for key, value in job.get("outputs", {}).items():
                self.context[f"needs.{name}.outputs.{key}"] = self.expand(value)
        return self.artifacts / "coverage/coverage.profdata"

    def markdown(self):
        return self.work.with_name("summary")

    def assert_points_at(self, line):
        assert f"::warning file=marker.c,line={line}," in "".join(self.printed.values())
        assert f"`marker.c:{line}`" in self.markdown().read_text()

    def expand(self, value):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: str(self.context[found[1]]), str(value))

    def run_job(self, name, job, env):
        self.clear()
        outputs = self.work.with_name("outputs")
        for step in job["steps"]:
            conditions = {None: name not in self.failed, "cancelled()": False,
                          "${{ !cancelled() }}": True}
            if not conditions[step.get("if")]:
                continue
            if "uses" in step:
                action = re.fullmatch("actions/(.*)@.*", step["uses"])[1].replace("-", "_")
                getattr(self, action)({key: self.expand(value)
                                       for key, value in step.get("with", {}).items()})
                continue
            outputs.write_text("")
            variables = {**env, **step.get("env", {}), "GITHUB_OUTPUT": outputs,
                         "GITHUB_STEP_SUMMARY": self.markdown()}
            self.shell(name, step["run"],
                       {key: self.expand(value) for key, value in variables.items()})
            for key, value in re.findall("(.*)=(.*)", outputs.read_text()):
                self.context[f"steps.{step['id']}.outputs.{key}"] = value

    def checkout(self, _):
        self.check_out()

    def upload_artifact(self, inputs):
        artifact = self.artifacts / inputs["name"]
        artifact.mkdir(parents=True)
        for path in (self.work / line for line in inputs["path"].split()):
            for file in path.iterdir() if path.is_dir() else filter(Path.exists, [path]):
                shutil.copyfile(file, artifact / file.name)

    def download_artifact(self, inputs):
        for artifact in self.artifacts.glob(inputs.get("name") or inputs["pattern"]):
            shutil.copytree(artifact, self.work / inputs.get("path", "."), dirs_exist_ok=True)


class GitLab(Pipeline):
    def run(self, recipe):
        jobs = yaml.safe_load((RECIPES / f"gitlab-{recipe}.yml").read_text())
        before = jobs.pop("default")["before_script"]
        jobs.pop("stages", None)
        for name, job in jobs.items():
            total = job.get("parallel", 1)
            for number in range(1, total + 1):
                if f"{name} {number}" == self.lost:
                    continue
                self.prepare(job)
                self.shell(f"{name} {number}", "\n".join(before + job["script"]),
                           {**self.settings, "CI_NODE_INDEX": str(number),
                            "CI_NODE_TOTAL": str(total)})
                self.keep(name, number, job.get("artifacts", {}))
        self.last = job
        return self.artifacts / ("merge" if recipe == "shards" else "collect") / "coverage.profdata"

    def markdown(self):
        return self.work / "coverage.md"

    def assert_points_at(self, line):
        report = self.work / self.last["artifacts"]["reports"]["coverage_report"]["path"]
        assert ElementTree.parse(report).find(
            f".//class[@filename='marker.c']/lines/line[@number='{line}']").get("hits") == "0"
        assert re.search(self.last["coverage"].strip("/"), "".join(self.printed.values()), re.M)

    def prepare(self, job):
        self.clear()
        if job.get("variables", {}).get("GIT_STRATEGY") != "none":
            self.check_out()
        for name in job.get("needs", job.get("dependencies", [])):
            tool("cp", "-a", f"{self.artifacts / name}/.", self.work)

    def keep(self, name, number, artifacts):
        (self.artifacts / name).mkdir(parents=True, exist_ok=True)
        if f"{name} {number}" not in self.failed or artifacts.get("when") == "always":
            for path in filter(Path.exists, (self.work / p for p in artifacts.get("paths", []))):
                tool("cp", "-a", path, self.artifacts / name)


@pytest.mark.parametrize("workflow", sorted(file.name for file in RECIPES.glob("github-*.yml")))
def test_actionlint_finds_no_fault(workflow):
    checked = subprocess.run(["actionlint", RECIPES / workflow], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("system", [GitHub, GitLab])
class TestRecipes:
    def test_a_failed_test_fails_its_shard_but_counts(self, system, project):
        (project / "test/0.test").write_text("RUN: %marker 0 fails\n")
        pipeline = system(project, {})
        assert marks_in(pipeline.run("shards")) == once_each(16)
        assert list(pipeline.failed) == ["shard 1"], pipeline.failed

    def test_a_lost_shard_fails_the_merge(self, system, project):
        pipeline = system(project, {})
        pipeline.lost = "shard 3"
        assert not pipeline.run("shards").exists()
        assert list(pipeline.failed) == ["merge 1"], pipeline.failed
        assert "missing: 3;" in pipeline.failed["merge 1"]

    def test_a_farm_needs_no_disk_and_misses_no_worker(self, system, project, farm):
        farm.start_coordinator()
        pipeline = system(project, {"COVFARM_CLIENT_ACCESS": farm.client_access,
                                    "COVFARM_WORKER_ACCESS": farm.worker_access})
        pipeline.lost = "worker 1"
        profile = pipeline.run("farm")
        assert pipeline.failed == {}
        assert marks_in(profile) == once_each(16)
        assert re.search(r"PATCH`?\W+1/1 100", pipeline.markdown().read_text())

    def test_a_patch_without_a_test_fails_and_is_pointed_at(self, system, project):
        commit(project, "void untested(void) {}\n")
        pipeline = system(project, {})
        assert pipeline.run("shards").with_suffix(".bundle").exists()
        assert list(pipeline.failed) == ["merge 1"], pipeline.failed
        assert "patch: 0 of 1 are covered" in pipeline.failed["merge 1"]
        pipeline.assert_points_at(MARKER.count("\n") + 2)
