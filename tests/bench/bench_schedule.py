"""Uneven tests on 64 slots: the first run, the second with recorded times, and xargs.

The tests sleep, so that a small machine can stand in for eight large ones. Their times are
log-normal, as a compiler suite's roughly are. The ideal is their sum divided by the slots, so it
allows nothing for starting processes, listing or writing the profile. Starting the shortest tests
on all slots at once takes more cores than a small machine has; a larger --median leaves that out.
"""
import random
import shutil
import time

from farm import standing_farm
from harness import positive, print_table, spread
from suites import CommandSuite
from support import COVERAGE, tool

SIGMA = 1.5
NAP = """#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) { return usleep(1000 * atoi(argv[1])); }
"""


def add_options(parser):
    parser.add_argument("--workers", type=positive, default=8, help="default: 8")
    parser.add_argument("--slots", type=positive, default=8, help="of each worker (default: 8)")
    parser.add_argument("--ideal", type=positive, default=60, metavar="SECONDS",
                        help="how much work there is for each slot (default: 60)")
    parser.add_argument("--median", type=positive, default=250, metavar="MS",
                        help="of the tests' times (default: 250)")


def uneven_times(slots, ideal_ms, median_ms):
    """In milliseconds. None is over half the ideal, so a perfect packing is within reach."""
    chance, times, left = random.Random(1), [], slots * ideal_ms
    while left > 0:
        times.append(min(round(median_ms * chance.lognormvariate(0, SIGMA)), ideal_ms // 2, left))
        left -= times[-1]
    return times


def run_twice(suite, options):
    folder = options.scratch / "farm"
    arguments = suite.covfarm_arguments(options.scratch)
    with standing_farm(options.covfarm, folder, options.slots, options.workers) as farm:
        for _ in range(2):
            start = time.monotonic()
            farm.client("submit", "--shared-fs", *arguments, cwd=suite.folder,
                        timeout=10 * options.ideal)
            yield time.monotonic() - start
    shutil.rmtree(folder)


def run(options):
    slots = options.workers * options.slots
    times = uneven_times(slots, 1000 * options.ideal, options.median)
    tool("clang-19", *COVERAGE, "-xc", "-", "-o", options.scratch / "nap", input=NAP)
    suite = CommandSuite(options.scratch, [f"exec ./nap {ms} {n}" for n, ms in enumerate(times)])
    rounds = [(suite.run_plainly(options.scratch, slots,
                                 env={"LLVM_PROFILE_FILE": "/dev/null"}).seconds,
               *run_twice(suite, options)) for _ in range(options.rounds)]
    print(f"{len(times):,} tests of up to {max(times) / 1000:.1f} s on {slots} slots. The ideal is "
          f"{options.ideal} s. covfarm's times run from the submission to the fetched profile.\n")
    ways = (f"`xargs -P{slots}`, discarding profiles", "covfarm, first run", "covfarm, second run")
    print_table(["Way", "Seconds", "Times the ideal"],
                [[way, spread(own), spread((each / options.ideal for each in own), 3)]
                 for way, own in zip(ways, zip(*rounds))])
