"""Every kind of profile from every producer: covfarm merge against that producer's own tools."""
import struct

import pytest

from samples import KINDS, as_text, sample
from support import llvm_tool, tool

TEMPORAL = 1 << 63


def version_word(profile):
    return struct.unpack_from("<Q", profile.read_bytes(), 8)[0]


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
