"""What reuse costs and saves on llc's tests, beside the floor that throws the profiles away.

Each round times the ways one after another. The machine's speed drifts by more than the targets'
margins, so the ways also run at the same time as the floor: they share whatever the machine does,
and their CPU times can be compared to 1%. A short way is repeated for as long as the floor runs.
"""
import functools
import json
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness import interleave, measure, print_table, require, size, spread
from llvm_edits import Edit, ScratchBuild
from suites import HERE, add_suite_options, open_suite

WAYS = {
    "floor": "The floor: `LLVM_PROFILE_FILE=/dev/null`",
    "plain": "A plain job",
    "bundle": "With `--bundle`",
    "reusable": "With `--reusable --bundle`",
    "unchanged": "`--reuse`, nothing changed",
    "unchanged-bundle": "The same, writing the next reusable bundle",
    "edited": "`--reuse`, after the edit",
    "edited-bundle": "The same, writing the next reusable bundle",
}
FUNCTION = "void moveToTop(unsigned RegNo, MachineBasicBlock::iterator I) {"  # 4% of tests run it
EDIT = Edit("A new statement", "X86FloatingPoint.cpp", FUNCTION,
            FUNCTION + " if (StackTop > 9) return;")
FULL_WAYS = ("floor", "plain", "bundle", "reusable")


def add_options(parser):
    add_suite_options(parser)
    parser.set_defaults(suite="llc", every=4)


def run_way(way, suite, options):
    folder = options.scratch / way
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if way == "floor":
        return suite.run_plainly(folder, options.slots, env={"LLVM_PROFILE_FILE": "/dev/null"})
    reuses = way not in FULL_WAYS
    has_bundle = way.endswith(("bundle", "reusable"))
    arguments = [*["--bundle", folder / "out.bundle"] * has_bundle,
                 *["--reusable"] * (way == "reusable"),
                 *["--reuse", options.scratch / "first.bundle"] * reuses]
    # Only a job that reuses finds the caches that an earlier one filled.
    home = options.scratch / "home" if reuses else folder
    sample = measure([HERE / "wait-for-all", options.covfarm, "run", "-j", options.slots,
                      *suite.covfarm_arguments(folder), "-o", folder / "out.profdata",
                      "--summary", folder / "summary.json", *arguments],
                     cwd=suite.folder, env={"XDG_CACHE_HOME": home, "XDG_STATE_HOME": home},
                     accept=(0, 1))
    summary = json.loads((folder / "summary.json").read_text())
    sample.extra = {
        "tests": {key: summary["tests"][key] for key in ("passed", "failed", "skipped")},
        "reused": summary["tests"]["reused"], "ran": summary.get("reuse", {}).get("ran"),
        "bundle": (folder / "out.bundle").stat().st_size if has_bundle else 0}
    return sample


@contextmanager
def edit_in_place(suite, options):
    original = suite.llc.with_name("original")
    suite.llc.rename(original)
    shutil.copy(options.edited, suite.llc)
    yield
    original.rename(suite.llc)
    run_way("unchanged", suite, options)  # the rename has made the cached fingerprints stale


def run_edited(way, suite, options):
    """The edited llc is a new file each time, as after a build."""
    with edit_in_place(suite, options):
        return run_way(way, suite, options)


def run_together(ways):
    with ThreadPoolExecutor(len(FULL_WAYS)) as pool:
        return dict(zip(FULL_WAYS, pool.map(lambda way: ways[way](), FULL_WAYS)))


def repeat_beside_floor(way, suite, options):
    """Returns the way's mean CPU time over the floor's."""
    times = []
    with ThreadPoolExecutor(1) as pool:
        floor = pool.submit(run_way, "floor", suite, options)
        while not floor.done():
            if way == "edited":
                suite.llc.touch()  # so that its fingerprints are not in the cache
            times.append(run_way(way, suite, options).cpu_seconds)
    return statistics.mean(times) / floor.result().cpu_seconds


def print_ways(samples, shared):
    def ratios(own, field):
        return spread((getattr(each, field) / getattr(floor, field)
                       for each, floor in zip(own, samples["floor"])), 3)

    print_table(
        ["Way", "Reused", "Seconds", "Over the floor", "CPU time over the floor's",
         "The same, run beside the floor", "Bundle"],
        [[WAYS[way], own[0].extra.get("reused", ""), spread(each.seconds for each in own),
          ratios(own, "seconds"), ratios(own, "cpu_seconds"),
          f"{shared[way]:.3f}" if way in shared else "", size(own[0].extra.get("bundle", 0))]
         for way, own in samples.items()])
    tests = sum(samples["floor"][0].extra["tests"].values())
    more = samples["reusable"][0].extra["bundle"] - samples["bundle"][0].extra["bundle"]
    print(f"{tests} tests. `--reusable` adds {size(more / tests)} for each. After the edit:\n")
    for group in samples["edited"][0].extra["ran"]:
        print(f"- {len(group['tests'])} ran because {group['reason']}")


def run(options):
    suite = open_suite(options)
    build = ScratchBuild(suite.folder, options.scratch, "llc")
    (options.scratch / "bin").mkdir()
    suite = replace(suite, llc=Path(shutil.copy(build.program, options.scratch / "bin/llc")))
    build.apply(EDIT)
    options.edited = build.program
    ways = {way: functools.partial(run_edited if "edited" in way else run_way, way, suite, options)
            for way in WAYS}
    together = run_together(ways)
    shutil.copy(options.scratch / "reusable/out.bundle", options.scratch / "first.bundle")
    shared = {way: own.cpu_seconds / together["floor"].cpu_seconds for way, own in together.items()}
    ways["unchanged"]()
    shared["unchanged"] = repeat_beside_floor("unchanged", suite, options)
    with edit_in_place(suite, options):
        shared["edited"] = repeat_beside_floor("edited", suite, options)
    samples = interleave(ways, options.rounds, once=["bundle"])
    tests = together["floor"].extra["tests"]
    for way, own in samples.items():
        for each in own:
            require(each.extra["tests"] == tests, f"'{way}' had {each.extra['tests']}, not {tests}")
    print_ways(samples, shared)
