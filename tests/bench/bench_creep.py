"""Memory, descriptors, threads and files of a coordinator and a worker over 500 jobs.

Every job has a program of its own, as a nightly build does, and one failing test. Every tenth is
joined by a job that is cancelled, and by one that cannot be run. The settings are the defaults, so
the state folder grows until the 200 latest jobs are in it. It runs once, whatever --rounds says.
"""
import psutil
from farm import standing_farm
from harness import disk_use, positive, print_table, require, size
from support import COVERAGE, tool, wait_until

FUNCTIONS = 500
TESTS = 8
ROWS = 10


def add_options(parser):
    parser.add_argument("--jobs", type=positive, default=500, help="default: 500")


def build_program(folder, night):
    """Only main is compiled anew, which is enough to make it another module."""
    if not (folder / "library.o").exists():
        tool("clang-19", *COVERAGE, "-c", "-xc", "-", "-o", "library.o", cwd=folder,
             input="".join(f"int f{i}(int n) {{ return n ? n : {i}; }}\n"
                           for i in range(FUNCTIONS)))
    tool("clang-19", *COVERAGE, "library.o", "-xc", "-", "-o", "program", cwd=folder,
         input=f"int night{night}(int n) {{ return n == 1; }}\n"
               f"int main(int n, char **_) {{ return night{night}(n); }}\n")


def run_night(farm, folder, night):
    build_program(folder, night)
    doomed = [farm.client("submit", "--shared-fs", "--detach", "--commands", suite, cwd=folder)
              for suite in (("endless", "missing") if night % 10 == 0 else ())]
    summary = farm.submit("--commands", "commands", "--junit", "junit.xml", cwd=folder)
    require(summary["tests"]["passed"] == TESTS - 1 and summary["bytes"]["modules"] > 0,
            f"job {summary['job']} went wrong: {summary}")
    for job in doomed:
        farm.client("cancel", job.strip())


def footprint(farm):
    coordinator, worker = (psutil.Process(each.pid) for each in (farm.coordinator, *farm.workers))
    wait_until(lambda: not worker.children())
    return [figure for process in (coordinator, worker)
            for figure in (process.memory_info().rss, process.num_fds(), process.num_threads())] + [
        disk_use(farm.folder / "state"), len(list((farm.folder / "tmp").rglob("*")))]


def run(options):
    folder = options.scratch
    (folder / "commands").write_text("".join(f"./program{' x' * n}\n" for n in range(TESTS)))
    (folder / "endless").write_text("sleep 600\n")
    footprints = {}
    with standing_farm(options.covfarm, folder / "farm", slots=2) as farm:
        for night in range(1, options.jobs + 1):
            run_night(farm, folder, night)
            if night * ROWS % options.jobs < ROWS:
                footprints[night] = footprint(farm)
    columns = {"Coordinator's memory": size, "Its descriptors": str, "Its threads": str,
               "Worker's memory": size, "Its descriptors ": str, "Its threads ": str,
               "State folder": size, "Worker's files": str}
    print_table(["Jobs", *map(str.strip, columns)],
                [[night, *(show(figure) for show, figure in zip(columns.values(), figures))]
                 for night, figures in footprints.items()])
