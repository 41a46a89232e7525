"""Every kind of profile from every producer: covfarm merge against that producer's own tools."""
import re
import struct
from collections import Counter

import pytest

from samples import KINDS, sample
from support import llvm_tool, tool

TEMPORAL = 1 << 63


def version_word(profile):
    return struct.unpack_from("<Q", profile.read_bytes(), 8)[0]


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


def summary(profile, producer, *options):
    return tool(llvm_tool("llvm-profdata", producer), "show", "--detailed-summary", *options,
                *(["--binary-ids"] if producer != "clang-14" else []), profile)


@pytest.mark.parametrize("name, producer", [(name, producer) for name, kind in KINDS.items()
                                            for producer in kind.producers])
def test_equals_llvm_profdata(covfarm, build, tmp_path, name, producer):
    theirs = sample(build, name, producer)
    ours, again = tmp_path / "ours.profdata", tmp_path / "again.profdata"
    options = ["--keep-vtable-symbols"] if name.startswith("vtables") else []
    merged = covfarm("merge", "-o", ours, "--search", theirs.program, theirs.raw, *options,
                     expect=0)
    assert ("temporal-traces" in merged.stderr) if name == "temporal" else not merged.stderr

    text = as_text(ours, producer, options)
    assert text == as_text(theirs.indexed, producer, options)
    assert KINDS[name].mark in text
    assert version_word(ours) == version_word(theirs.indexed) & ~TEMPORAL
    shown = ["--showcs"] if name == "context-sensitive" else []
    assert summary(ours, producer, *shown) == summary(theirs.indexed, producer, *shown)

    # Unlike llvm-profdata, llvm-cov looks each function up in the hash table.
    if "-fcoverage-mapping" in KINDS[name].flags:
        export = [llvm_tool("llvm-cov", producer), "export", theirs.program, "--instr-profile"]
        assert tool(*export, ours) == tool(*export, theirs.indexed)

    covfarm("merge", "-o", again, theirs.indexed, *options, expect=0)
    assert again.read_bytes() == ours.read_bytes()
