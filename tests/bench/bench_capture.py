"""What capture costs one process, beside the profile runtime's own write.

A test starts a program many times and measures its own and its children's CPU time. The programs
are an uninstrumented one, a small one, and a generated one with llc's numbers of records, names and
counters that sets as many counters as a test of llc does.
"""
import hashlib
import random
import shlex
import struct
import subprocess

from harness import Sample, interleave, measure, positive, print_table, spread

FUNCTIONS, COUNTERS, NAME_SIZE, TOUCHED = 190_000, 510_000, 246, 40_000
COMPILER = ("clang-19", "-O1")

REPEAT = r"""
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
static double spent(int who) {
    struct rusage use;
    getrusage(who, &use);
    return use.ru_utime.tv_sec + use.ru_stime.tv_sec
           + (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6;
}
int main(int argc, char **argv, char **environment) {
    double before = 0;
    for (int run = -1, status; run < atoi(argv[1]); run++) { /* the first sends the names */
        if (run == 0) before = spent(RUSAGE_SELF) + spent(RUSAGE_CHILDREN);
        pid_t child;
        if (posix_spawn(&child, argv[2], NULL, NULL, argv + 2, environment)
            || wait(&status) < 0 || status) return 1;
    }
    printf("%f\n", spent(RUSAGE_SELF) + spent(RUSAGE_CHILDREN) - before);
}
"""

LARGE = r"""
extern unsigned long long counters[];
extern const unsigned touched[], touched_end[];
int main(void) { for (const unsigned *at = touched; at < touched_end; at++) counters[*at] += 9; }
"""


def add_options(parser):
    parser.add_argument("--processes", type=positive, default=300, help="in a round (default: 300)")
    parser.add_argument("--command", help="one more to measure, such as llc on a small file")


def uleb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)


def large_sections(folder):
    """Assembly for the sections that clang would take minutes to compile."""
    names = [f"f{number}".encode().ljust(NAME_SIZE, b"_") for number in range(FUNCTIONS)]
    joined = b"\1".join(names)
    (folder / "names").write_bytes(uleb(len(joined)) + b"\0" + joined)
    chance = random.Random(1)
    pages = chance.sample(range(COUNTERS // 512), COUNTERS // 512 // 3)
    places = chance.sample([page * 512 + i for page in pages for i in range(512)], TOUCHED)
    (folder / "touched").write_bytes(struct.pack(f"<{TOUCHED}I", *sorted(places)))
    yield '.section .rodata\n.global touched, touched_end\ntouched: .incbin "touched"\ntouched_end:'
    yield '.section __llvm_prf_names,"aR"\n.incbin "names"'
    yield '.section __llvm_prf_cnts,"awR"\n.balign 8'
    yield f".global counters\ncounters: .zero {8 * COUNTERS}"
    yield '.section __llvm_prf_data,"awR"\n.balign 8'
    for number, name in enumerate(names):
        first, end = (each * COUNTERS // FUNCTIONS for each in (number, number + 1))
        name_hash = int.from_bytes(hashlib.md5(name).digest()[:8], "little")
        yield (f".quad {name_hash}, 1\n.quad counters + {8 * first + 16} - .\n"
               f".quad 0, 0, 0, {end - first}, 0")


def build_programs(folder):
    (folder / "sections.s").write_text("\n".join(large_sections(folder)) + "\n")
    for name, source, flags in [("repeat", REPEAT, []), ("plain", "int main(void) {}", []),
                                ("small", "int main(void) {}", ["-fprofile-instr-generate"]),
                                ("large", LARGE, ["-fprofile-instr-generate", "sections.s",
                                                  "-Wa,--noexecstack"])]:
        subprocess.run([*COMPILER, *flags, "-xc", "-", "-o", name], input=source, text=True,
                       cwd=folder, check=True)
    return {"Not instrumented": "./plain", "Small": "./small", "Of llc's size": "./large"}


def ways_for(options, program):
    folder = options.scratch
    command = f"./repeat {options.processes} {program} > spent"
    (folder / "commands.txt").write_text(f"./small && {command}\n")

    def spent(*words, **more):
        measure(words, cwd=folder, **more)
        return Sample(seconds=float((folder / "spent").read_text().split()[-1]))

    def stock(name):
        return lambda: spent("sh", "-c", command, env={"LLVM_PROFILE_FILE": name})

    return {"`/dev/null`": stock("/dev/null"), "`%4m`": stock(folder / "%4m.profraw"),
            "covfarm": lambda: spent(options.covfarm, "run", "--commands", "commands.txt",
                                     "-o", "out.profdata")}


def run(options):
    programs = build_programs(options.scratch)
    if options.command:
        programs[f"`{shlex.split(options.command)[0].rpartition('/')[2]}`"] = options.command
    results = {name: interleave(ways_for(options, program), options.rounds)
               for name, program in programs.items()}
    print("CPU milliseconds for each process, from its start to its end.\n")
    print_table(["Program", *next(iter(results.values()))],
                [[name, *(spread(1000 * each.seconds / options.processes for each in samples)
                          for samples in ways.values())] for name, ways in results.items()])
