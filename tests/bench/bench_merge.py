"""covfarm merge beside llvm-profdata merge, on one raw file for each process of a suite.

The stock tool runs once. Both find the files in the page cache, as far as they fit.
"""
from pathlib import Path

from harness import interleave, measure, print_table, require, size, spread
from suites import PROFDATA, add_suite_options, open_suite
from support import profile_records


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--raw", type=Path, metavar="DIR",
                        help="merge this folder; if it does not exist, fill it and keep it")


def run(options):
    raw = (options.raw or options.scratch / "raw").resolve()
    if not raw.exists():
        open_suite(options).run_plainly(options.scratch, options.slots,
                                        env={"LLVM_PROFILE_FILE": raw / "%p.profraw"})
    files = list(raw.rglob("*.profraw"))
    require(files, f"{raw} holds no raw profile")
    measure(["sh", "-c", 'find "$0" -type f -exec cat {} + > /dev/null', raw])

    def merge(program, output):
        return lambda: measure([program, "merge", "-j", options.slots, "-o", output, raw])

    stock, ours = options.scratch / "stock.profdata", options.scratch / "covfarm.profdata"
    ways = {PROFDATA: merge(PROFDATA, stock), "covfarm": merge(options.covfarm, ours)}
    samples = interleave(ways, options.rounds, once=[PROFDATA])
    same_bytes = ours.read_bytes() == stock.read_bytes()
    require(same_bytes or profile_records(ours) == profile_records(stock), "the results differ")

    print(f"{len(files):,} files, {size(sum(file.stat().st_size for file in files))}, on "
          f"{options.slots} threads. The results have the same "
          f"{'bytes' if same_bytes else 'records'}.\n")
    print_table(["Tool", "Rounds", "Seconds", "Times as fast", "CPU seconds", "Peak memory"],
                [[f"`{name} merge`", len(own), spread(each.seconds for each in own),
                  spread((samples[PROFDATA][0].seconds / each.seconds for each in own), 1),
                  spread(each.cpu_seconds for each in own),
                  size(max(each.largest_process for each in own))]
                 for name, own in samples.items()])
