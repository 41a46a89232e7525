"""Small programs and their raw profiles, of every kind that a compiler can be asked for."""
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support import (CLANGS, COVERAGE, DEFAULT_PRODUCER, PRODUCERS, RUST_COVERAGE, llvm_tool,
                     tool)

# No header, since those would take most of the compile time. The argument's length steers it.
CPP = """
struct Shape { virtual int area(int size) { return size; } };
struct Square : Shape { int area(int size) override { return size * size; } };
struct Tile : Shape { int area(int size) override { return size + 1; } };
static Square square;
static Tile tile;
Shape *shapes[] = {&square, &tile, &square};

static int twice(int x) { return 2 * x; }
static int halve(int x) { return x / 2; }
int (*steps[])(int) = {twice, halve};

template <typename T> T larger(T a, T b) { return a > b ? a : b; }
int never_called(int x) { return x ? 1 : 2; }
__attribute__((noinline)) int decide(int a, int b, int c) { return (a && b) || c ? 1 : 0; }

char from[64], to[64];
volatile int sink;

int main(int argc, char **argv) {
    int size = __builtin_strlen(argv[argc - 1]);
    for (int i = 0; i < 3 * size; i++) {
        sink = shapes[i % 3]->area(i) + steps[i % 4 == 0](i) + larger(i, 5);
        sink = decide(i & 1, i & 2, size > 3);
        __builtin_memcpy(to, from, (i + size) % 7);
    }
    return 0;
}
"""

RUST = """
trait Shape { fn area(&self, size: usize) -> usize; }
struct Square;
struct Tile;
impl Shape for Square { fn area(&self, size: usize) -> usize { size * size } }
impl Shape for Tile { fn area(&self, size: usize) -> usize { size + 1 } }
#[allow(dead_code)]
fn never_called(x: bool) -> u8 { if x { 1 } else { 2 } }
fn main() {
    let size = std::env::args().last().unwrap().len();
    let shapes: [&dyn Shape; 2] = [&Square, &Tile];
    for i in 0..3 * size {
        std::hint::black_box(shapes[if i % 3 == 0 { 1 } else { 0 }].area(i));
    }
}
"""

# clang 23 comes without a 32-bit runtime. This one writes what a program without value sites has,
# and takes the header and the record from the compiler's own description of them.
RUNTIME_32 = r"""
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "profile/InstrProfData.inc"
typedef void *IntPtrT;
enum {
#define VALUE_PROF_KIND(name, value, text) name = value,
#include "profile/InstrProfData.inc"
};
struct alignas(8) Record {
#define INSTR_PROF_DATA(type, llvm_type, name, value) type name;
#include "profile/InstrProfData.inc"
};
struct Header {
#define INSTR_PROF_RAW_HEADER(type, name, value) type name;
#include "profile/InstrProfData.inc"
};
#define SECTION(name) extern char __start___llvm_prf_##name[] __attribute__((weak)), \
                                  __stop___llvm_prf_##name[] __attribute__((weak))
#define START(name) __start___llvm_prf_##name
#define SIZE(name) size_t(__stop___llvm_prf_##name - START(name))
#define WRITE(name) fwrite(START(name), 1, SIZE(name), file), \
                    fwrite(zeros, 1, -SIZE(name) % 8, file)
SECTION(data); SECTION(cnts); SECTION(bits); SECTION(names);
int __llvm_profile_runtime;

__attribute__((destructor, no_profile_instrument_function)) static void write_profile() {
    char path[4096], zeros[8] = {};
    const char *pattern = getenv("LLVM_PROFILE_FILE");
    snprintf(path, sizeof path, "%.*s%d.profraw", int(strcspn(pattern, "%")), pattern, getpid());
    Header header = {INSTR_PROF_RAW_MAGIC_32, INSTR_PROF_RAW_VERSION};
    header.NumData = (SIZE(data) + 7) / sizeof(Record);
    header.NumCounters = SIZE(cnts) / 8;
    header.NumBitmapBytes = SIZE(bits);
    header.PaddingBytesAfterBitmapBytes = -SIZE(bits) % 8;
    header.NamesSize = SIZE(names);
    header.CountersDelta = uintptr_t(START(cnts)) - uintptr_t(START(data));
    header.BitmapDelta = uintptr_t(START(bits)) - uintptr_t(START(data));
    header.ValueKindLast = IPVK_Last;
    FILE *file = fopen(path, "wb");
    fwrite(&header, sizeof header, 1, file);
    WRITE(data), WRITE(cnts), WRITE(bits), WRITE(names);
    fclose(file);
}
"""
WITH_RUNTIME_32 = ("-noprofilelib", "--no-default-config", "--sysroot=/", "--gcc-toolchain=/usr",
                   "--target=i386-linux-gnu", "--gcc-triple=x86_64-linux-gnu")

ARGUMENTS = ("a", "bbb", "ccccccc")
NEWEST = ("clang-22", "clang-23")
NEWER = ("clang-19", *NEWEST)
EVERY_CLANG = (*CLANGS, "clang-23")
IR = ("-fprofile-generate", "-O1")


def llvm(*options):
    return tuple(word for option in options for word in ("-mllvm", option))


@dataclass
class Kind:
    producers: tuple
    flags: tuple
    rust_flags: tuple = ()
    pattern: str = "%p.profraw"
    correlate: str = ""  # the option that gives llvm-profdata the binary
    mark: str = ""  # what only such a profile shows, in llvm-profdata's text form


KINDS = {
    "coverage": Kind((*PRODUCERS, "clang-23"), COVERAGE, RUST_COVERAGE),
    "coverage-32": Kind(EVERY_CLANG, (*COVERAGE, "-m32")),
    "static-stripped": Kind(("clang-14", *NEWEST), (*COVERAGE, "-static", "-s")),
    "pooled": Kind(("clang-14", *NEWEST), IR, pattern="%m.profraw", mark="MemOPSize"),
    "ir": Kind((*PRODUCERS, "clang-23"), IR, ("-Cprofile-generate",),
               mark="IndirectCallTarget"),
    "ir-32": Kind(CLANGS, (*IR, "-m32"), mark="_ZL5twicei:"),
    "context-sensitive": Kind(EVERY_CLANG, ("-fcs-profile-generate", "-O2"), mark=":csir"),
    "entry-first": Kind(("clang-14", *NEWEST), (*IR, *llvm("-pgo-instrument-entry")),
                        mark=":entry_first"),
    "loop-entries": Kind(NEWEST, (*IR, *llvm("-pgo-instrument-loop-entries")),
                         mark=":instrument_loop_entries"),
    "vtables": Kind(NEWER, (*IR, *llvm("-enable-vtable-value-profiling")), mark="_ZTV6Square:"),
    "vtables-32": Kind(("clang-22",), (*IR, "-m32", *llvm("-enable-vtable-value-profiling")),
                       mark="_ZTV6Square:"),
    "mcdc": Kind(NEWER, (*COVERAGE, "-fcoverage-mcdc"), mark="Bitmap"),
    "mcdc-32": Kind(NEWEST, (*COVERAGE, "-fcoverage-mcdc", "-m32"), mark="Bitmap"),
    "single-byte": Kind(NEWER, (*COVERAGE, *llvm("-enable-single-byte-coverage"))),
    "function-entries": Kind(EVERY_CLANG, (*IR, *llvm("-pgo-function-entry-coverage"))),
    "blocks": Kind(NEWER, (*IR, *llvm("-pgo-block-coverage"))),
    "continuous": Kind(EVERY_CLANG, (*COVERAGE, *llvm("-runtime-counter-relocation")),
                       pattern="%p%c.profraw"),
    "temporal": Kind(NEWER, (*IR, *llvm("-pgo-temporal-instrumentation"))),
    "debug-info": Kind(("clang-14", "clang-16"),
                       (*IR, "-g", *llvm("-debug-info-correlate", "-disable-vp")),
                       correlate="--debug-info"),
    "correlated-debug-info": Kind(
        NEWER, (*IR, "-g", *llvm("-profile-correlate=debug-info", "-disable-vp")),
        correlate="--debug-info"),
    "correlated-binary": Kind(NEWER, (*COVERAGE, *llvm("-profile-correlate=binary")),
                              correlate="--binary-file"),
}


@dataclass
class Sample:
    program: Path
    raw: Path  # a folder; tests share it, so copy a file before changing it
    indexed: Path  # what the producer's own llvm-profdata makes of them
    producer: str

    @property
    def files(self):
        return sorted(self.raw.iterdir())


def vtable_options(name, producer):
    """What judges LLVM 23 cannot keep the names of vtables."""
    keeps = name.startswith("vtables") and producer != "clang-23"
    return ["--keep-vtable-symbols"] if keeps else []


def sample(build, name="coverage", producer=DEFAULT_PRODUCER):
    """A program of that kind, run once with each of ARGUMENTS."""
    kind = KINDS[name]
    if producer == "rustc":
        program = build(RUST, producer=producer, instrument=kind.rust_flags)
    else:
        bare = producer == "clang-23" and "-m32" in kind.flags
        program = build(CPP + RUNTIME_32 if bare else CPP, *(WITH_RUNTIME_32 if bare else ()),
                        "-fno-rtti", "-fno-exceptions", "-nostdlib++", "-Wl,--build-id",
                        producer=producer, language="cpp", instrument=kind.flags)

    def run_in(folder):
        (folder / "raw").mkdir()
        for argument in ARGUMENTS:
            tool(program, argument,
                 env={**os.environ, "LLVM_PROFILE_FILE": str(folder / kind.pattern)})
            if "%p" in kind.pattern:
                shutil.move(next(folder.glob("*.profraw")), folder / f"raw/{argument}.profraw")
        for pool in folder.glob("*.profraw"):
            shutil.move(pool, folder / "raw")
        tool(llvm_tool("llvm-profdata", producer), "merge", "-j", "1", folder / "raw",
             *([f"{kind.correlate}={program}"] if kind.correlate else []),
             *vtable_options(name, producer), "-o", folder / "llvm.profdata")

    folder = build.once(f"sample {name} {producer}", run_in)
    return Sample(program, folder / "raw", folder / "llvm.profdata", producer)


def folded(site):
    """LLVM lists unknown targets one by one, paired up by the order of its inputs."""
    counts = Counter()
    for line in site[1].splitlines():
        value, _, count = line.rpartition(":")
        counts[value] += int(count)
    return "".join(f"{value}:{count}\n" for value, count in sorted(counts.items()))


def as_text(profile, producer, options):
    """All records, with each site's values in one order, and without temporal traces."""
    text = tool(llvm_tool("llvm-profdata", producer), "merge", "--text", "-o", "-", profile,
                *options)
    text = re.sub(r":temporal_prof_traces\n(.+\n)*\n", "", text)
    return re.sub(r"^\d+\n((?:[^#\n]+:\d+\n)+)", folded, text, flags=re.MULTILINE)
