"""Trains tcc on its tests through covfarm, rebuilds it with the profile, and checks the result.

The training run is audited. The rebuild must draw no warning about the profile, and the rebuilt tcc
must pass the same tests. A rebuild from changed sources shows that a mismatch would be noticed.
"""
import os
import re
import shutil
import subprocess
import sys

from harness import measure, print_table, require, size
from suites import HERE, CommandSuite
from support import profile_records

COMPILER = "clang-19"
WARNINGS = "-Wprofile-instr-out-of-date -Wprofile-instr-unprofiled -Wbackend-plugin"
COMPLAINT = re.compile(r"warning: .*\[-W(?:profile-instr-|backend-plugin).*")


def add_options(parser):
    pass


def rebuild(folder, profile, defines=""):
    """Returns the compiler's complaints about the profile."""
    flags = f"-O1 {WARNINGS} {defines} -fprofile-use={profile} -mllvm -pgo-warn-missing-function"
    for old in [*folder.glob("*.o"), folder / "libtcc.so", folder / "tcc"]:
        old.unlink()
    measure(["./configure", f"--cc={COMPILER}", "--disable-static", f"--extra-cflags={flags}"],
            cwd=folder)
    made = subprocess.run(["make", "-j2", "tcc"], cwd=folder, capture_output=True, text=True)
    require(made.returncode == 0, f"the rebuild failed:\n{made.stderr[-4000:]}")
    return COMPLAINT.findall(made.stderr)


def run(options):
    trained, rebuilt = options.work / "tcc-pgo", options.scratch / "tcc"
    if not (trained / "commands.txt").exists():
        subprocess.run([HERE / "workloads/tcc", trained], stdout=sys.stderr, check=True,
                       env={**os.environ, "CC": COMPILER, "INSTRUMENT": "-fprofile-generate"})
    profile = options.scratch / "tcc.profdata"
    measure([options.covfarm, "run", "--commands", "commands.txt", "--audit", "-o", profile],
            cwd=trained)

    shutil.copytree(trained, rebuilt, symlinks=True)
    complaints = rebuild(rebuilt, profile)
    require(not complaints, "the profile does not fit:\n" + "\n".join(complaints))
    commands = (rebuilt / "commands.txt").read_text().splitlines()
    CommandSuite(rebuilt, commands).run_plainly(options.scratch, 2)
    require(b".text.hot" in (rebuilt / "tccpp.o").read_bytes(), "the profile marked nothing hot")
    planted = rebuild(rebuilt, profile, "-DMEM_DEBUG")
    require(planted, "changed sources drew no warning either")

    records = profile_records(profile)[1].values()
    values = sum(len(site) for _, rest in records for _, site in rest)
    print_table(["Tests", "Functions", "Profiled values", "Profile", "Warnings",
                 "Warnings with changed sources"],
                [[len(commands), len(records), values, size(profile.stat().st_size),
                  len(complaints), len(planted)]])
