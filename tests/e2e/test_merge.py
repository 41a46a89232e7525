"""covfarm merge: its inputs, its options, and files that are damaged or do not belong together."""
import os
import random
import re
import shutil

import pytest

from damage import (DAMAGE, HEADER_SIZE, RECORD_SIZE, VERSION, counters_start, records_start,
                    with_word, word)
from samples import CPP, IR, KINDS, llvm, sample
from support import (COVFARM, assert_same_profile, function_counts, llvm_tool,
                     profile_records, reference_run, tool)

PROFDATA = llvm_tool("llvm-profdata")


@pytest.fixture
def good(build):
    return sample(build)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.profdata"


def memory_cap():
    """ASan reserves terabytes of addresses, so there its own limit stands in for the kernel's."""
    if b"__asan_init" in COVFARM.read_bytes():
        return ["sh", "-c", 'ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=256 exec "$@"', "-"]
    return ["prlimit", f"--as={256 << 20}"]


def test_no_input_is_overwritten_but_a_sum_that_grows(covfarm, good, tmp_path, out):
    shutil.copy(good.files[0], tmp_path / "a.profraw")
    shutil.copy(good.program, tmp_path / "program")
    (tmp_path / "list").write_text("a.profraw\n")
    (tmp_path / "cut").write_bytes(good.indexed.read_bytes()[:100])
    for name, arguments in (("a.profraw", ["a.profraw"]), ("a.profraw", ["."]), ("list", ["@list"]),
                            ("list", ["-f", "list"]), ("cut", ["cut", "a.profraw"]),
                            ("program", ["--search", "program", "a.profraw"])):
        content = (tmp_path / name).read_bytes()
        assert "cannot be an output" in covfarm("merge", "-o", name, *arguments, expect=2).stderr
        assert (tmp_path / name).read_bytes() == content
    out.write_bytes(b"")
    covfarm("merge", "-o", out, out, good.raw, expect=0)
    covfarm("merge", "-o", out, out, good.raw, expect=0)
    assert_same_profile(out, [good.indexed, good.raw])


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_file_is_named_and_left_out(covfarm, good, tmp_path, out, name):
    how, kind, words = DAMAGE[name]
    (tmp_path / "bad.profraw").write_bytes(how(good.files[0].read_bytes()))
    merged = covfarm("merge", "-j", "1", "-o", out, "bad.profraw", good.raw, expect=3,
                     prefix=memory_cap())
    [line] = [line for line in merged.stderr.splitlines() if "bad.profraw" in line]
    assert words in line and f"[{kind}]" in line
    assert_same_profile(out, good.indexed)


def test_file_counts_whole_or_not_at_all(covfarm, build, good, tmp_path, out):
    bad = DAMAGE["overwritten names"][0](good.files[0].read_bytes())
    other = sample(build, "coverage", "clang-14").files[0].read_bytes()
    files = {"first": bad, "second": bad, "behind a sound one": other + bad}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    merged = covfarm("merge", "-j", "3", "-o", out, good.raw, *files, expect=3)
    assert re.findall(r"covfarm: (.*) is left out", merged.stderr) == list(files)
    assert_same_profile(out, good.indexed)


@pytest.mark.parametrize("kind, indexed", [("mcdc", False), ("vtables", False), ("mcdc", True)])
def test_a_cut_anywhere_is_noticed(covfarm, build, tmp_path, out, kind, indexed):
    good = sample(build, kind)
    whole = (good.indexed if indexed else good.files[0]).read_bytes()
    (tmp_path / "cuts").mkdir()
    for size in range(1, len(whole)):
        (tmp_path / f"cuts/{size}.profraw").write_bytes(whole[:size])
    merged = covfarm("merge", "-o", out, "cuts", expect=3)
    kinds = re.findall(r"^covfarm: cuts/.*\[(.*)\]$", merged.stderr, re.MULTILINE)
    # A file that ends just before its value data is what continuous mode writes.
    assert kinds.count("missing-values") == (kind == "vtables")
    assert kinds.count("truncated-profile") + kinds.count("missing-values") == len(whole) - 1


def test_failure_modes(covfarm, good, tmp_path, out):
    (tmp_path / "cut.profraw").write_bytes(good.files[0].read_bytes()[:300])
    out.write_text("last night's")
    for inputs, options in ((["cut.profraw", good.raw], ["--failure-mode=any"]),
                            (["cut.profraw"], ["--failure-mode=all"]), (["absent.profraw"], [])):
        merged = covfarm("merge", "-o", out, *options, *inputs, expect=3)
        assert inputs[0] in merged.stderr and "is not written" in merged.stderr
        assert out.read_text() == "last night's"
    merged = covfarm("merge", "-o", out, "-failure-mode=all", "cut.profraw", good.raw, expect=0)
    assert "cut.profraw is left out" in merged.stderr
    assert_same_profile(out, good.indexed)
    assert sorted(os.listdir(tmp_path)) == ["cut.profraw", "out.profdata"]


def test_empty_file_fails_only_a_strict_merge(covfarm, good, tmp_path, out):
    (tmp_path / "crashed.profraw").touch()
    for options, code in (([], 0), (["--strict"], 3)):
        merged = covfarm("merge", "-o", out, *options, "crashed.profraw", good.raw, expect=code)
        assert re.search(r"crashed.profraw.*\[empty-profile\]", merged.stderr)
        assert_same_profile(out, good.indexed)


def test_pipe_is_refused_without_waiting(covfarm, good, tmp_path, out):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in covfarm("merge", "-o", out, "pipe", good.raw, expect=3).stderr


def test_folders_are_searched_but_not_for_the_output(covfarm, good, tmp_path):
    deep = tmp_path / "profiles/é, b/c"
    deep.mkdir(parents=True)
    shutil.copy(good.files[0], deep / "no suffix")
    shutil.copy(good.files[1], deep.parent)
    (deep / "link.profraw").symlink_to(good.files[2])
    (deep / "loop").symlink_to(tmp_path)
    shutil.copy(good.indexed, deep / "all.profdata.earlier")
    (deep / "notes.txt").write_text("no profile")
    for _ in range(2):
        assert not covfarm("merge", "-o", deep / "all.profdata", "profiles", expect=0).stderr
        assert_same_profile(deep / "all.profdata", good.indexed)


def test_lists_and_weights_as_in_llvm_profdata(covfarm, build, tmp_path, out):
    good = sample(build, "ir")
    first, second, third = good.files
    (tmp_path / "clean.txt").write_text(f"{first}\n3,{second}\n7,{good.indexed}\n")
    options = ["-f", "clean.txt", f"-weighted-input=5,{third}", "-j=2", "-instr", "-binary"]
    tool(PROFDATA, "merge", *options, "-output=llvm.profdata", cwd=tmp_path)
    covfarm("merge", *options, f"-output={out}", expect=0)
    assert function_counts(out, "main") == function_counts(tmp_path / "llvm.profdata", "main")
    # Not against that file: LLVM forgets the weight of a value that is new to its site.
    assert_same_profile(out, [first] + [second] * 3 + [good.indexed] * 7 + [third] * 5)


def test_more_files_than_fit_a_command_line(covfarm, good, tmp_path, out):
    path = tmp_path / ("a long name" * 20)
    shutil.copy(good.files[0], path)
    count = 10_000
    (tmp_path / "list").write_text(f"{path}\n" * count)
    (tmp_path / "words").write_text("-sparse -j=2\n" + f'"{path}"\n' * count)
    for arguments in (["-f", "list"], ["@words"]):
        covfarm("merge", "-o", out, *arguments, expect=0)
        assert function_counts(out, "main")[0] == count
    assert function_counts(out, "_Z12never_calledi") is None


@pytest.mark.parametrize("flag, sparse", [("-sparse", True), ("--sparse=true", True),
                                          ("-sparse=false", False), ("-sparse=0", False)])
def test_sparse(covfarm, good, tmp_path, out, flag, sparse):
    tool(PROFDATA, "merge", flag, good.raw, "-o", tmp_path / "llvm.profdata")
    covfarm("merge", flag, good.raw, "-o", out, expect=0)
    assert_same_profile(out, tmp_path / "llvm.profdata")
    assert (function_counts(out, "_Z12never_calledi") is None) == sparse


@pytest.mark.parametrize("arguments, words", [
    (["x"], "-o FILE"), (["-o", "o"], "name the files"), (["-o", "-", "x"], "/dev/stdout"),
    (["-o", "no/o", "x"], "cannot write no/o"), (["-o", "o", "-f", "no"], "cannot read no"),
    (["-o", "o", "--weighted-input=0,x"], "weight of 1"), (["-o", "o", "-j=-1", "x"], "negative"),
    (["-o", "o", "--failure-mode=some", "x"], "any, all"), (["-o", "o", "--text", "x"], "--text"),
    (["-o", "o", "--indexed-version=6", "x"], "no indexed version 6"),
    (["-o", "o", "-sparse=maybe", "x"], "true or false"),
    (["-o", "o", "--search", "no", "x"], "cannot read no")])
def test_bad_usage(covfarm, arguments, words):
    assert words in covfarm("merge", *arguments, expect=2).stderr


def test_full_disk_is_reported(covfarm, good):
    assert "No space left" in covfarm("merge", "-o", "/dev/full", good.raw, expect=3).stderr


def test_versions_and_widths_together_in_any_order(covfarm, build, tmp_path, out):
    samples = [sample(build, "coverage", "clang-14"), sample(build, "coverage-32", "clang-16"),
               sample(build), sample(build, "coverage", "rustc")]
    files = [file for each in samples for file in (*each.files, each.indexed)]
    covfarm("merge", "-j", "1", "-o", out, *files, expect=0)
    assert_same_profile(out, [each.indexed for each in samples] * 2, "clang-22")
    for seed in range(3):
        random.Random(seed).shuffle(files)
        covfarm("merge", "-j", "4", "-o", "shuffled.profdata", *files, expect=0)
        assert (tmp_path / "shuffled.profdata").read_bytes() == out.read_bytes()


def test_raw_version_9(covfarm, build, tmp_path, out):
    """Debian has no clang 18. Its files differ from 19's in lacking the fields for vtables."""
    newer = sample(build, "mcdc").files[0]
    data = with_word(newer.read_bytes(), VERSION, 9)
    records = [data[start:start + RECORD_SIZE]
               for start in range(records_start(data), counters_start(data), RECORD_SIZE)]
    (tmp_path / "9.profraw").write_bytes(b"".join([
        data[:104], data[HEADER_SIZE - 8:records_start(data)],
        *(record[:56] + record[60:] + bytes(4) for record in records),
        data[counters_start(data):]]))
    covfarm("merge", "-o", out, "9.profraw", expect=0)
    assert word(out.read_bytes(), VERSION) == 11
    assert_same_profile(out, newer)


def test_sparse_indexed_files_add_up(covfarm, good, tmp_path, out):
    parts = [tmp_path / f"{file.stem}.profdata" for file in good.files]
    for file, part in zip(good.files, parts):
        tool(PROFDATA, "merge", "-sparse", file, "-o", part)
    covfarm("merge", "-o", out, *parts, expect=0)
    assert_same_profile(out, parts)


def test_libraries_and_weak_functions_in_one_file(covfarm, build, tmp_path, out):
    weak = "__attribute__((weak)) int shared(void) { return 0; }\n"
    library = build(weak + "int plugin(void) { return shared(); }", "-shared", "-fPIC",
                    name="libplugin.so")
    program = build({"main.c": weak + "int plugin(void); int main(void) { return plugin(); }",
                     "other.c": weak}, str(library))
    raw = reference_run([program, program], tmp_path, pattern="both.profraw")
    covfarm("merge", "-o", out, raw, expect=0)
    assert_same_profile(out, raw)
    assert function_counts(out, "plugin") == [2]


@pytest.mark.parametrize("version, producer", [
    (7, "clang-14"), (8, "clang-16"), (9, "clang-16"), (10, "clang-19"), (11, "clang-19"),
    (13, "clang-22")])
def test_chosen_version_is_read_by_its_tools(covfarm, good, out, version, producer):
    covfarm("merge", "--indexed-version", version, "-o", out, good.raw, expect=0)
    assert word(out.read_bytes(), VERSION) == version
    assert profile_records(out, producer) == profile_records(good.indexed)


@pytest.mark.parametrize("kind, words", [("mcdc", "MC/DC"), ("vtables", "vtable")])
def test_version_that_would_lose_data(covfarm, build, out, kind, words):
    merged = covfarm("merge", "--indexed-version=11", "-o", out, sample(build, kind).raw, expect=3)
    assert words in merged.stderr and "[version-mismatch]" in merged.stderr


@pytest.mark.parametrize("other, words", [("ir", "IR PGO"), ("single-byte", "single-byte")])
def test_kinds_are_not_mixed(covfarm, build, good, out, other, words):
    stranger = sample(build, other)
    merged = covfarm("merge", "-o", out, good.indexed, stranger.files[0], expect=3)
    [line] = [line for line in merged.stderr.splitlines() if "[mixed-kinds]" in line]
    assert words in line and str(good.indexed) in line and str(stranger.files[0]) in line
    kept = good.indexed if line.startswith(f"covfarm: {stranger.raw}") else stranger.files[0]
    assert_same_profile(out, kept)


def test_context_sensitive_joins_its_first_profile(covfarm, build, out):
    inputs = [sample(build, "ir").indexed, sample(build, "context-sensitive").raw]
    covfarm("merge", "-o", out, *inputs, expect=0)
    assert_same_profile(out, inputs)


def test_absurd_counter_is_named_and_saturates(covfarm, good, tmp_path, out):
    data = good.files[0].read_bytes()
    (tmp_path / "hit.profraw").write_bytes(with_word(data, counters_start(data), 2**63 + 5))
    merged = covfarm("merge", "-o", out, "hit.profraw", "hit.profraw", expect=0)
    name = re.search(r"function (\S+) has .*saturated.*\[absurd-counter\]", merged.stderr)[1]
    assert function_counts(out, name)[0] == 2**64 - 3
    covfarm("merge", "--strict", "-o", out, "hit.profraw", expect=3)


def from_text(folder, name, text):
    (folder / f"{name}.proftext").write_text(text)
    tool(PROFDATA, "merge", f"{name}.proftext", "-o", f"{name}.profdata", cwd=folder)
    return folder / f"{name}.profdata"


def test_counter_clash_is_settled_alike_in_any_order(covfarm, tmp_path, out):
    short = from_text(tmp_path, "a", "f\n9\n1\n5\n")
    long = from_text(tmp_path, "b", "f\n9\n2\n6\n7\n")
    results = []
    for inputs in ((short, long), (long, short)):
        merged = covfarm("merge", "-o", out, *inputs, expect=0)
        assert re.search(r"function f .*\[counter-clash\]", merged.stderr)
        results.append(function_counts(out, "f"))
    assert results[0] == results[1] and results[0] in ([5], [6, 7])


def test_value_site_is_cut_once_at_the_end(covfarm, tmp_path, out):
    def sizes(name, counts):
        return from_text(tmp_path, name, f":ir\nf\n9\n1\n1\n1\n1\n1\n{len(counts)}\n"
                         + "".join(f"{size}:{count}\n" for size, count in counts.items()))

    # Cut after each file, as LLVM does, size 1000 would never get in.
    often, rare = sizes("often", dict.fromkeys(range(255), 3)), sizes("rare", {1000: 2})
    covfarm("merge", "-o", out, often, rare, rare, expect=0)
    text = tool(PROFDATA, "merge", "--text", "-o", "-", out)
    assert re.findall(r"^(\d+):(\d+)$", text, re.MULTILINE) == [
        ("1000", "4"), *((str(size), "3") for size in range(254))]


@pytest.mark.parametrize("kind", ["correlated-binary", "correlated-debug-info"])
def test_correlated_profile_needs_its_binary(covfarm, build, tmp_path, out, kind):
    good = sample(build, kind)
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", good.program))[1]
    merged = covfarm("merge", "-o", out, good.raw, expect=3)
    assert build_id in merged.stderr and "--search" in merged.stderr and not out.exists()

    (tmp_path / "bin").mkdir()
    tool(llvm_tool("llvm-strip"), good.program, "-o", tmp_path / "bin/stripped")
    merged = covfarm("merge", "-o", out, "--search", "bin", good.raw, expect=3)
    assert "before it was stripped" in merged.stderr

    tool(llvm_tool("llvm-objcopy"), "--only-keep-debug", good.program, tmp_path / "bin/x.debug")
    for options in (["--search", "bin"], [f"{KINDS[kind].correlate}={good.program}"]):
        covfarm("merge", "-o", out, *options, good.raw, expect=0)
        assert_same_profile(out, good.indexed)


@pytest.mark.parametrize("flags", [("-g", *llvm("-profile-correlate=debug-info")),
                                   ("-Wl,--build-id=none", *llvm("-profile-correlate=binary"))])
def test_correlated_without_a_flag_or_a_build_id(covfarm, build, good, tmp_path, out, flags):
    program = build(CPP, *flags, language="cpp")
    raw = reference_run([f"{program} a"], tmp_path)
    covfarm("merge", "-o", out, "--search", program.parent, raw, expect=0)
    assert_same_profile(out, good.files[0])


def test_continuous_mode_file_without_its_values(covfarm, build, tmp_path, out):
    program = build(CPP, *llvm("-runtime-counter-relocation"), language="cpp", instrument=IR)
    raw = reference_run([f"{program} a"], tmp_path, pattern="%c%p.profraw")
    assert "[missing-values]" in covfarm("merge", "-o", out, raw, expect=0).stderr
    assert function_counts(out, "main") == function_counts(sample(build, "ir").files[0], "main")


@pytest.mark.parametrize("producer", ["clang-14", "clang-22"])
@pytest.mark.parametrize("kind, use", [("ir", ["-O1", "-fprofile-use"]),
                                       ("coverage", ["-fprofile-instr-use"])])
def test_compiler_takes_the_profile(covfarm, build, out, producer, kind, use):
    good = sample(build, kind, producer)
    covfarm("merge", "-o", out, "--search", good.program, good.raw, expect=0)

    def optimised(profile):
        return tool(producer, *use[:-1], f"{use[-1]}={profile}", "-Werror", "-fno-rtti",
                    "-fno-exceptions", "-S", "-emit-llvm", "-o", "-", "program.cpp",
                    cwd=good.program.parent)

    assert "branch_weights" in optimised(out) and optimised(out) == optimised(good.indexed)
