"""covfarm inspect, on profiles and binaries whose contents LLVM's own tools confirm."""
import json
import os
import re
import shutil

import pytest

from damage import DAMAGE, counters_start, with_word
from samples import CPP, sample
from support import PRODUCERS, llvm_major, llvm_tool, profile_records, reference_run, tool

MAIN = "int main(void) { return 0; }"


def inspect(covfarm, *arguments, expect=0):
    return json.loads(covfarm("inspect", "--json", *arguments, expect=expect).stdout)


def build_id(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]


@pytest.mark.parametrize("producer", PRODUCERS)
def test_profiles_and_their_binary(covfarm, build, producer):
    good = sample(build, "coverage", producer)
    [raw] = inspect(covfarm, "--functions", good.files[0])["modules"]
    indexed = inspect(covfarm, "--functions", good.indexed)
    for found, file in ((raw, good.files[0]), (indexed, good.indexed)):
        records = {key: counts for key, (counts, _) in profile_records(file, producer)[1].items()}
        assert {(each["name"], str(int(each["hash"], 16))): each["counts"]
                for each in found["records"]} == records
        assert found["functions"] == len(records)
        assert found["functions_run"] == sum(map(any, records.values()))
        assert found["counters_hit"] == sum(count > 0 for count in sum(records.values(), []))
        assert found["largest_count"] == max(map(max, records.values()))

    binary = inspect(covfarm, good.program)
    assert binary["llvm"] == str(llvm_major(producer))
    assert binary["raw_version"] == raw["raw_version"] == (8 if llvm_major(producer) < 18 else 10)
    assert binary["build_ids"] == raw["build_ids"] == [build_id(good.program)]
    assert binary["counters"] == raw["counters"]
    exported = tool(llvm_tool("llvm-cov", producer), "export", good.program, "--instr-profile",
                    good.indexed)
    assert binary["mapped_functions"] == len(json.loads(exported)["data"][0]["functions"])


def test_llvm_23(covfarm, build, tmp_path):
    good = sample(build, "mcdc", "clang-23")
    [raw] = inspect(covfarm, "--functions", good.files[0])["modules"]
    indexed = inspect(covfarm, "--functions", good.indexed)
    assert (raw["raw_version"], raw["llvm"], indexed["indexed_version"]) == (11, "23", 14)
    for found, file in ((raw, good.files[0]), (indexed, good.indexed)):
        assert {(each["name"], str(int(each["hash"], 16))): each["counts"]
                for each in found["records"]} == {
            key: counts for key, (counts, _) in profile_records(file, "clang-23")[1].items()}
    covfarm("merge", "-o", "older", "--indexed-version", "13", good.indexed, expect=0)
    exported = json.loads(tool("llvm-cov-22", "export", good.program, "--instr-profile",
                               tmp_path / "older"))
    tool("strip", "-R", ".comment", "-o", tmp_path / "bare", good.program)
    for program in (good.program, tmp_path / "bare"):
        binary = inspect(covfarm, program)
        assert (binary["llvm"], binary["raw_version"]) == ("23", 11)
        assert binary["mapped_functions"] == len(exported["data"][0]["functions"])


def test_kinds(covfarm, build):
    def facts(kind, producer="clang-19"):
        good = sample(build, kind, producer)
        return inspect(covfarm, good.files[0])["modules"][0], inspect(covfarm, good.program)

    raw, binary = facts("ir-32")
    assert raw["kind"] == binary["kind"] == "IR PGO" and raw["value_sites"] == 3
    assert raw["pointer_bits"] == binary["pointer_bits"] == 32
    assert binary["profile_name"] == "default_%m.profraw" and not binary["coverage_mapping"]
    assert facts("mcdc")[0]["mcdc_bytes"] > 0
    binary = facts("static-stripped", "clang-22")[1]
    assert (binary["linking"], binary["llvm"], binary["raw_version"]) == ("static", "22", 10)
    assert not inspect(covfarm, build(MAIN, instrument=()))["instrumented"]


@pytest.mark.parametrize("ids", ["sha1", "none"])
def test_search_finds_each_owner(covfarm, build, tmp_path, ids):
    link = f"-Wl,--build-id={ids}"
    library = build("int plugin(void) { return 0; }", "-shared", "-fPIC", link, name="libplugin.so")
    program = build("int plugin(void); int main(void) { return plugin(); }", str(library), link)
    (tmp_path / "tree/lib").mkdir(parents=True)
    owners = [shutil.copy(library, tmp_path / "tree/lib/renamed.so"),
              shutil.copy(program, tmp_path / "tree/tool")]
    shutil.copy(build(CPP, link, language="cpp"), tmp_path / "tree/stranger")
    raw = reference_run([program], tmp_path, pattern="both.profraw") / "0/both.profraw"

    modules = inspect(covfarm, "--search", "tree", raw)["modules"]
    assert sorted(module["written_by"] for module in modules) == [[str(path)] for path in owners]
    covfarm("merge", "-o", "all.profdata", raw, expect=0)
    indexed = inspect(covfarm, "--search", "tree", "all.profdata")
    assert indexed["written_by"] == [str(path) for path in owners]
    assert re.search(r"written by +none found",
                     covfarm("inspect", "--search", "tree/stranger", raw, expect=0).stdout)


def test_correlated_profile(covfarm, build):
    good = sample(build, "correlated-binary")
    assert inspect(covfarm, good.program)["records_in"] == "the binary"
    [problem] = inspect(covfarm, good.files[0])["problems"]
    assert problem["kind"] == "unresolved-profile" and build_id(good.program) in problem["message"]
    found = inspect(covfarm, "--search", good.program.parent, good.files[0])
    assert found["modules"][0]["functions"] == len(profile_records(good.indexed)[1])


def test_each_damage_is_told(covfarm, build, tmp_path):
    data = sample(build).files[0].read_bytes()
    cases = {**DAMAGE, "empty": (lambda data: b"", "empty-profile", "without writing"),
             "absurd": (lambda data: with_word(data, counters_start(data), 2**60), "absurd-counter",
                        str(2**60))}
    for name, (how, _, _) in cases.items():
        (tmp_path / name).write_bytes(how(data))
    lines = covfarm("inspect", "--json", *cases, expect=3).stdout.splitlines()
    for line, (name, (_, kind, words)) in zip(lines, cases.items(), strict=True):
        problem = json.loads(line)["problems"][-1]
        assert problem["kind"] == kind and words in problem["message"], name


def test_cut_binary_and_cut_indexed_profile(covfarm, build, tmp_path):
    for whole in (sample(build).program, sample(build).indexed):
        (tmp_path / "cut").write_bytes(whole.read_bytes()[:900])
        assert "cut short" in covfarm("inspect", "cut", expect=3).stdout


def test_text_form_and_odd_paths(covfarm, build, tmp_path):
    odd = os.fsdecode(b"caf\xc3\xa9 \xff.profraw")
    shutil.copy(sample(build).files[0], tmp_path / odd)
    text = covfarm("inspect", "--functions", odd, expect=0).stdout
    assert re.search(r"^file +café", text) and re.search(r"kind +front-end coverage", text)
    assert re.search(r"^ +main \(0x\w{16}\): 1, 3", text, re.MULTILINE)


@pytest.mark.parametrize("arguments, words", [([], "name a profile"), (["no"], "cannot read no"),
                                              (["."], "not a regular file")])
def test_bad_usage(covfarm, arguments, words):
    assert words in covfarm("inspect", *arguments, expect=2).stderr
