"""One suite, to the finished profile: discarding profiles, LLVM's two ways, and covfarm.

The floor writes its profiles to /dev/null. "pool" is %4m and "pid" is %p, each followed by
llvm-profdata merge. Each round of covfarm starts with an empty cache. Last, a standing
coordinator and worker run the suite twice.
"""
import functools
import json
import shlex
import shutil
import statistics

from farm import standing_farm
from harness import interleave, measure, positive, print_table, require, size, spread
from suites import PROFDATA, add_suite_options, open_suite

WAYS = {
    "floor": "The floor: `LLVM_PROFILE_FILE=/dev/null`",
    "pool": "`%4m`, then `llvm-profdata merge`",
    "pid": "`%p`, then `llvm-profdata merge`",
    "covfarm": "`covfarm run`",
}


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS),
                        help="the floor always runs")
    parser.add_argument("--once", nargs="+", choices=WAYS, default=[],
                        help="ways too slow for more than one round")
    parser.add_argument("--workers", type=positive, default=1, help="they share the slots")
    parser.add_argument("--covfarm-options", type=shlex.split, default=[], metavar="WORDS")


def raw_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.profraw")}


def run_stock(way, suite, options, watched, env):
    raw = watched / "raw"
    pattern = {"floor": "/dev/null", "pool": raw / "%4m.profraw", "pid": raw / "%p.profraw"}[way]
    merge = [PROFDATA, "merge", "-j", options.slots, "-o", options.scratch / "out.profdata", raw]
    sample = suite.run_plainly(options.scratch, options.slots, *([] if way == "floor" else [merge]),
                               watch=watched, env={**env, "LLVM_PROFILE_FILE": pattern})
    require(bool(raw_files(watched)) == (way != "floor"), f"'{way}' ignored {pattern}")
    return sample


def run_covfarm(suite, options, watched, env):
    summary_file = options.scratch / "summary.json"
    sample = measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch),
                      "--workers", options.workers, "-j", options.slots // options.workers,
                      "-o", options.scratch / "out.profdata", "--summary", summary_file,
                      *options.covfarm_options],
                     cwd=suite.folder, watch=watched, env=env, accept=(0, 1))
    summary = json.loads(summary_file.read_text())
    tests = {key: summary["tests"][key] for key in ("passed", "failed", "skipped")}
    sample.extra = {"tests": tests, **summary["bytes"]}
    return sample


def run_way(way, suite, options):
    watched = options.scratch / "w"
    watched.mkdir()
    env = dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"), watched)
    before = raw_files(suite.folder)
    if way == "covfarm":
        sample = run_covfarm(suite, options, watched, env)
    else:
        sample = run_stock(way, suite, options, watched, env)
    require(raw_files(suite.folder) == before, f"'{way}' wrote raw profiles under {suite.folder}")
    if way != "floor":
        finished = (options.scratch / "out.profdata").stat().st_ctime
        sample.extra["tail"] = finished - options.stamp.stat().st_mtime
        require(0 <= sample.extra["tail"] < sample.seconds, f"'{way}' stamped no test's end")
    shutil.rmtree(watched)
    return sample


def print_ways(samples):
    print_table(
        ["Way", "Rounds", "Seconds", "Over the floor", "After the last test", "CPU seconds",
         "Peak disk", "Peak memory"],
        [[WAYS[way], len(own), spread(each.seconds for each in own),
          spread((each.seconds / floor.seconds for each, floor in zip(own, samples["floor"])), 3),
          "" if way == "floor" else spread(each.extra["tail"] for each in own),
          f"{statistics.median(each.cpu_seconds for each in own):.1f}",
          size(max(each.disk for each in own)), size(max(each.tree_memory for each in own))]
         for way, own in samples.items()])
    print("Times are medians with their range; ratios are taken within each round. Disk leaves out"
          " the finished profile and a spool in memory. Memory is sampled, over all processes.\n")


def print_covfarm(own):
    def peak(key):
        return max(each.extra[key] for each in own)

    tests = sum(own[0].extra["tests"].values())
    print_table(["`covfarm run`, in its worst round", "Size"], [
        ["Deltas", size(peak("deltas"))],
        ["Deltas for each test", size(peak("deltas") / tests)],
        ["Modules", size(peak("modules"))],
        ["Spool", size(peak("spool_peak"))]])


def print_standing_farm(suite, options, tests):
    """Its processes outlive the jobs, so the kernel's record of their peaks can be read."""
    with standing_farm(options.covfarm, options.scratch / "farm", options.slots) as farm:
        jobs = [farm.submit(*suite.covfarm_arguments(options.scratch), *options.covfarm_options,
                            cwd=suite.folder) for _ in range(2)]
        memory = farm.peak_memory()
    for job in jobs:
        require(tests.items() <= job["tests"].items(), f"the farm had {job['tests']}, not {tests}")
    print_table(["A standing coordinator and worker", "Size"], [
        ["Modules sent for the first job", size(jobs[0]["bytes"]["modules"])],
        ["Modules sent for the second job", size(jobs[1]["bytes"]["modules"])],
        *([f"Peak memory of {part}", size(peak)] for part, peak in memory.items())])


def run(options):
    require(options.slots % options.workers == 0, "--workers must divide --slots")
    require("floor" not in options.once, "the floor must run in every round")
    options.stamp = options.scratch / "last-test-ended"
    options.stamp.touch()
    suite = open_suite(options).stamping(options.stamp)
    ways = {way: functools.partial(run_way, way, suite, options)
            for way in WAYS if way in ("floor", *options.ways)}
    tests = ways["floor"]().extra["tests"]  # also warms the page cache and lit's test times
    samples = interleave(ways, options.rounds, options.once)
    for way, own in samples.items():
        for each in own:
            require(each.extra["tests"] == tests, f"'{way}' had {each.extra['tests']}, not {tests}")
    print(f"{sum(tests.values())} tests on {options.slots} slots; in every run",
          ", ".join(f"{count} {verdict}" for verdict, count in tests.items()) + ".\n")
    print_ways(samples)
    if "covfarm" in samples:
        print_covfarm(samples["covfarm"])
        print_standing_farm(suite, options, tests)
