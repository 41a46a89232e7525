"""From the last delta to the finished profile, for a module of llc's size.

Beside it, llvm-profdata merges the same counts from one raw file. Without --raw the module is
generated: 190,000 functions, 510,000 counters, and names repeated in 850 source files.
"""
import hashlib
import json
import random
import struct
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Sample, interleave, measure, print_table, require, size, spread
from suites import PROFDATA
from support import profile_records, tool

FUNCTIONS, COUNTERS, SOURCE_FILES, NAMES_PER_FILE = 190_000, 510_000, 850, 2_200
RAW_MAGIC, RAW_VERSION, RECORD_SIZE = 0xff6c70726f667281, 10, 64


def add_options(parser):
    parser.add_argument("--raw", type=Path, metavar="FILE", help="a raw profile of one module")


def uleb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)


def packed_names(names, chance):
    """Each name once, and in each source file many that others have too."""
    for file in range(SOURCE_FILES):
        repeats = sorted(chance.sample(range(len(names) // 4), NAMES_PER_FILE))
        plain = b"\1".join(names[file::SOURCE_FILES] + [names[i] for i in repeats])
        packed = zlib.compress(plain, 1)
        yield uleb(len(plain)) + uleb(len(packed)) + packed


def generate(path):
    chance = random.Random(1)
    words = [f"{len(word)}{word}" for word in (chance.randbytes(6).hex() for _ in range(200))]
    # Functions that were never emitted have a name and no record.
    names = [f"_ZN4llvm{''.join(chance.choices(words, k=chance.randint(2, 16)))}E{i}".encode()
             for i in range(FUNCTIONS * 3 // 2)]
    starts = [0, *sorted(chance.sample(range(1, COUNTERS), FUNCTIONS - 1)), COUNTERS]
    records = b"".join(
        hashlib.md5(name).digest()[:8]
        + struct.pack("<Qq24xI12x", chance.getrandbits(24), 8 * starts[i] - RECORD_SIZE * i,
                      starts[i + 1] - starts[i])
        for i, name in enumerate(names[:FUNCTIONS]))
    counts = [int(2 ** (30 * chance.random())) * (chance.random() < 0.6) for _ in range(COUNTERS)]
    packed = b"".join(packed_names(names, chance))
    header = (RAW_MAGIC, RAW_VERSION, 0, FUNCTIONS, 0, COUNTERS, 0, 0, 0, len(packed), *[0] * 5, 2)
    path.write_bytes(struct.pack("<16Q", *header) + records + struct.pack(f"<{COUNTERS}Q", *counts)
                     + packed + bytes(-len(packed) % 8))


def run(options):
    raw = options.raw or options.work / "llc-sized.profraw"
    if not options.raw and not raw.exists():
        with ProcessPoolExecutor(1) as apart:  # or every child's peak memory would start at ours
            apart.submit(generate, raw).result()
    tool("cmake", "--build", options.covfarm.parent, "--target", "time_reduce")
    timer = options.covfarm.parent / "tests/time_reduce"
    stock, ours = options.scratch / "stock.profdata", options.scratch / "covfarm.profdata"

    def time_reduce():
        steps = json.loads(tool(timer, raw, ours))
        return Sample(seconds=steps["reduce"] + steps["sync"], largest_process=steps["memory"],
                      extra=steps)

    samples = interleave({"stock": lambda: measure([PROFDATA, "merge", "-o", stock, raw]),
                          "covfarm": time_reduce}, options.rounds)
    require(profile_records(ours) == profile_records(stock), "the results differ")

    def row(label, way, seconds):
        return [label, spread(map(seconds, samples[way]), 3),
                size(max(each.largest_process for each in samples[way]))]

    print(f"{size(raw.stat().st_size)} raw, {size(ours.stat().st_size)} indexed. The results have "
          "the same records.\n")
    print_table(["Step", "Seconds", "Peak memory of the process"], [
        row(f"`{PROFDATA} merge`", "stock", lambda each: each.seconds),
        row("covfarm, while tests run", "covfarm", lambda each: each.extra["prepare"]),
        row("covfarm, last delta to finished file", "covfarm", lambda each: each.extra["reduce"]),
        row("The same, until the file is on disk", "covfarm", lambda each: each.seconds)])
