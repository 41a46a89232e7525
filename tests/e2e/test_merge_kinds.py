"""Every kind of profile from every producer: covfarm merge against that producer's own tools."""
import json
import struct

import pytest

from samples import KINDS, as_text, sample, vtable_options
from support import llvm_tool, tool

CONTEXT_SENSITIVE = 1 << 57
TEMPORAL = 1 << 63


def version_word(profile):
    return struct.unpack_from("<Q", profile.read_bytes(), 8)[0]


def summary(profile, producer, *options):
    return tool(llvm_tool("llvm-profdata", producer), "show", "--detailed-summary", *options,
                *(["--binary-ids"] if producer != "clang-14" else []), profile)


@pytest.mark.parametrize("name, producer", [(name, producer) for name, kind in KINDS.items()
                                            for producer in kind.producers
                                            if producer != "clang-23"])
def test_equals_llvm_profdata(covfarm, build, tmp_path, name, producer):
    theirs = sample(build, name, producer)
    ours, again = tmp_path / "ours.profdata", tmp_path / "again.profdata"
    options = vtable_options(name, producer)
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


def summary_bytes(profile):
    """Each summary has 448 bytes, and they follow a header of 72."""
    summaries = 2 if version_word(profile) & CONTEXT_SENSITIVE else 1
    return profile.read_bytes()[72:72 + 448 * summaries]


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items()
                                  if "clang-23" in kind.producers])
def test_equals_the_reader_and_writer_of_llvm_23(covfarm, build, tmp_path, name):
    theirs = sample(build, name, "clang-23")
    ours, again = tmp_path / "ours.profdata", tmp_path / "again.profdata"
    covfarm("merge", "-o", ours, "--search", theirs.program, theirs.raw, expect=0)
    text = as_text(ours, "clang-23", [])
    assert text == as_text(theirs.indexed, "clang-23", [])
    assert name == "vtables" or KINDS[name].mark in text
    assert version_word(ours) == version_word(theirs.indexed) & ~TEMPORAL
    assert version_word(ours) % 2**32 == 14
    assert summary_bytes(ours) == summary_bytes(theirs.indexed)
    covfarm("merge", "-o", again, theirs.indexed, expect=0)
    assert again.read_bytes() == ours.read_bytes()


@pytest.mark.parametrize("name, flags, mark", [
    ("mcdc", ["-fprofile-instr-use={}"], "branch_weights"),
    ("vtables", ["-fprofile-use={}", "-O1", "-mllvm", "-enable-vtable-profile-use",
                 "-mllvm", "-disable-icp"], '!"VP", i32 2')])
def test_clang_23_finds_each_function(covfarm, build, tmp_path, name, flags, mark):
    theirs = sample(build, name, "clang-23")
    ours = tmp_path / "ours.profdata"
    covfarm("merge", "-o", ours, theirs.raw, expect=0)
    with_ours, with_theirs = (
        tool("clang++-23", "-S", "-emit-llvm", "-fno-rtti", "-fno-exceptions", "-Werror", "-o", "-",
             "program.cpp", *(flag.format(profile) for flag in flags), cwd=theirs.program.parent)
        for profile in (ours, theirs.indexed))
    assert with_ours == with_theirs and mark in with_ours


def test_llvm_cov_22_reads_clang_23s_counts_as_version_13(covfarm, build, tmp_path):
    theirs = sample(build, "mcdc", "clang-23")
    older = tmp_path / "older.profdata"
    covfarm("merge", "-o", older, "--indexed-version", "13", theirs.indexed, expect=0)
    assert as_text(older, "clang-22", []) == as_text(theirs.indexed, "clang-23", [])
    exported = json.loads(tool("llvm-cov-22", "export", theirs.program, "--instr-profile", older))
    assert exported["data"][0]["totals"]["mcdc"]["covered"] > 0


def test_the_counters_of_a_gpu_are_refused(covfarm, build, tmp_path):
    raw = bytearray(sample(build, "coverage", "clang-23").files[0].read_bytes())
    struct.pack_into("<Q", raw, 9 * 8, 1)
    (tmp_path / "gpu.profraw").write_bytes(raw)
    refused = covfarm("merge", "-o", "out.profdata", "gpu.profraw")
    assert refused.code != 0 and "uniform counters of code for a GPU" in refused.stderr
