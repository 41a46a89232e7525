"""A job is about one build of each program, whatever the workers see and their clocks say."""
import shutil

import pytest

from farm_support import MARKER, held, marks_in, once_each
from support import COVERAGE, DEFAULT_PRODUCER, function_counts, tool

# The same functions with the same hashes, so that only the file's content tells it apart.
OTHER_MARKER = MARKER.replace("atoi(argv[1])", "atoi(argv[1]) + 1")
MAKEFILE = f"""
CC = {DEFAULT_PRODUCER} {" ".join(COVERAGE)}
all: marker
marker: marker.o
check: marker helper
\t./marker 0 && ./helper 1
helper: marker.o
\t$(CC) -o $@ $^
"""


@pytest.fixture
def project(tmp_path, marker):
    (tmp_path / "project").mkdir()
    shutil.copy(marker, tmp_path / "project")
    return tmp_path / "project"


def seeing(file, at):
    return ["bwrap", "--dev-bind", "/", "/", "--bind", file, at]


def submit(farm, project, commands, *arguments, **options):
    return farm.job("submit", "--commands", "-", *arguments, cwd=project,
                    input="".join(f"{command}\n" for command in commands), **options)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("copy, reason", [("older", "is another build than the submitter's"),
                                          ("plain", "is not instrumented")])
def test_a_worker_with_another_program_is_set_aside(farm, project, build, copy, reason, build_id):
    link = f"-Wl,--build-id={build_id}"
    shutil.copy(build(MARKER, link), project / "marker")
    other = build(OTHER_MARKER, link) if copy == "older" else build(MARKER, instrument=())
    coordinator = farm.start_coordinator()
    farm.start_worker("--name", "stale", prefix=seeing(other, project / "marker"))
    job = farm.detach([f"./marker {n}" for n in range(8)], "--directory", project)
    assert coordinator.await_event("worker-set-aside")["worker"] == "stale"
    farm.start_worker()
    done = farm.job("wait", job, expect=0)
    assert marks_in(done.profile) == once_each(8)
    note = done.problems("worker-set-aside")[0]
    assert f"stale: its {project}/marker {reason}" in note["message"]


def test_a_worker_with_an_uninstrumented_library_is_set_aside(farm, project, build):
    source = "void in_library(void) {}"
    shutil.copy(build(source, "-shared", "-fPIC"), project / "lib.so")
    plain = build(source, "-shared", "-fPIC", instrument=())
    farm.start_coordinator("--patience", 0)
    farm.start_worker(prefix=seeing(plain, project / "lib.so"))
    done = submit(farm, project, ["LD_PRELOAD=$LD_PRELOAD:./lib.so ./marker 0"], "--shared-fs",
                  expect=2)
    assert "lib.so is not instrumented" in done.stderr


@pytest.mark.parametrize("first, code", [("instrumented", 0), ("plain", 3)])
def test_workers_must_agree_where_the_submitter_sees_nothing(farm, project, build, tmp_path, first,
                                                             code):
    copies = {"instrumented": build(MARKER), "plain": build(MARKER, instrument=())}
    (project / "marker").write_text("")
    coordinator = farm.start_coordinator()
    farm.start_worker(prefix=seeing(copies.pop(first), project / "marker"))
    job = farm.detach(["./marker 0", f"{held(tmp_path, 1)}; ./marker 1", "./marker 2"],
                      "--directory", project)
    farm.await_passed(job, 1)
    farm.start_worker(prefix=seeing(*copies.values(), project / "marker"))
    if code == 0:
        coordinator.await_event("worker-set-aside")
    else:
        farm.await_passed(job, 2)
    farm.release()
    done = farm.job("wait", job, expect=code)
    assert bool(done.problems("mixed-builds")) == (code == 3)
    assert marks_in(done.profile) == (once_each(3) if code == 0 else {1: 1, 2: 1})


# The time of day is two minutes behind, and files' times are not. libfaketime would do the same,
# but it can deadlock with AddressSanitizer.
SLOW_CLOCK = """
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    now->tv_sec -= clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? 120 : 0;
    return result;
}
int gettimeofday(struct timeval *now, void *zone) {
    int result = syscall(SYS_gettimeofday, now, zone);
    now->tv_sec -= 120;
    return result;
}
"""


def test_a_slow_clock_leaves_nothing_out(farm, project, build):
    coordinator = farm.start_coordinator()
    slow_clock = build(SLOW_CLOCK, "-shared", "-fPIC", name="slow.so", instrument=())
    worker = farm.start_worker(env={"LD_PRELOAD": slow_clock})
    assert worker.await_event("worker-started")["time"] < coordinator.events("listening")[0]["time"]
    done = submit(farm, project, ["./marker 0", "cp marker built && ./built 1"], "--shared-fs",
                  expect=0)
    assert marks_in(done.profile) == {0: 1}
    assert [module["path"] for module in done.summary["left_out"]] == [f"{project}/built"]


@pytest.mark.parametrize("options", [(), ("--module", "marker"), ("--raw-files",)])
def test_a_program_that_is_relinked_during_the_job_is_a_loss(covfarm, project, options):
    (project / "other.c").write_text(OTHER_MARKER.replace("+ 1", "+ 2"))
    relink = f"{DEFAULT_PRODUCER} {' '.join(COVERAGE)} -w other.c -o marker"
    job = covfarm.run(["./marker 0", f"{relink} && ./marker 1"],
                      "-j", 1, *options, cwd=project, expect=3)
    assert f"{project}/marker was rebuilt" in job.problems("program-changed")[0]["message"]


def test_a_program_that_loses_its_instrumentation_during_the_job_is_a_loss(covfarm, project, build):
    plain = build(MARKER, instrument=())
    job = covfarm.run(["./marker 0", f"rm marker && cp {plain} marker && ./marker 1"], "-j", 1,
                      cwd=project, expect=3)
    assert [each["kind"] for each in job.problems()] == ["program-changed"]


def test_the_submitter_s_build_is_found_under_any_name(farm, project, build):
    shutil.copy(build(MARKER), project / "unit.test")
    farm.start_coordinator("--patience", 0)
    farm.start_worker(prefix=seeing(build(OTHER_MARKER), project / "unit.test"))
    done = submit(farm, project, ["./unit.tes? 0"], "--shared-fs", expect=3)
    assert "unit.test is another build than the submitter's" in done.stderr


def test_programs_that_make_check_links_are_a_warning_that_report_shows(covfarm, project):
    (project / "Makefile").write_text(MAKEFILE)
    (project / "marker.c").write_text(MARKER)
    tool("make", "-B", cwd=project)
    covfarm.run(["make check"], "--strict", cwd=project, expect=3)
    (project / "helper").unlink()
    first = covfarm.run(["make check"], cwd=project, expect=0)
    assert f"warning: {project}/helper was made after the job began" in first.stderr
    assert f"NOT COUNTED: {project}/helper" in covfarm("report", first.profile, expect=0).stdout
    second = covfarm.run(["make check"], "--strict", cwd=project, expect=0)
    assert marks_in(second.profile) == once_each(2) and not second.problems()
    assert "NOT COUNTED" not in covfarm("report", second.profile, expect=0).stdout


def test_a_build_tool_gets_its_object_files(farm, project):
    (project / "Makefile").write_text(MAKEFILE)
    (project / "marker.c").write_text(MARKER)
    tool("make", "-B", "all", "helper", cwd=project)
    farm.start_coordinator()
    farm.start_worker()
    done = submit(farm, project, ["cd . && make check"], "--strict", expect=0)
    assert function_counts(done.profile, "main") == [2]
