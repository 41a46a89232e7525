"""The engine against llvm-cov, line by line, on generated programs. COVFARM_SEEDS=N runs more."""
import json
import os
from collections import Counter

import pytest

from generated_programs import generated_sources
from lcov_support import JUDGE, lcov_differences, read_lcov, shares
from support import CLANGS, llvm_major, llvm_tool, reference_run, tool

CELLS = [*((clang, language) for clang in (*CLANGS, "clang-23") for language in ("c", "cpp")),
         ("rustc", "rs")]
SEEDS = range(int(os.environ.get("COVFARM_SEEDS", 1)))
EXPANSION = 1


def branch_sums(export):
    """How often all the branches of each line were taken. A macro's count where it is used."""
    sums = Counter()
    for function in export["functions"]:
        uses = {region[6]: region for region in function["regions"] if region[7] == EXPANSION}
        for line, _, _, _, true, false, file, *_ in function["branches"]:
            while file in uses:
                line, file = uses[file][0], uses[file][5]
            sums[function["filenames"][file], line] += true + false
    return +sums


def readable_by_judge(profile, producer):
    """LLVM 23 is packaged without llvm-cov. Its own reader turns the profile into text instead."""
    if producer != "clang-23":
        return profile
    text, older = profile.with_suffix(".proftext"), profile.with_name("older.profdata")
    tool(llvm_tool("llvm-profdata", producer), "merge", "--text", "-o", text, profile)
    tool("llvm-profdata-22", "merge", "-o", older, text)
    return older


def check(covfarm, tmp_path, program, producer, numbers):
    profile = tmp_path / "all.profdata"
    raw = reference_run([f"{program} {number}" for number in numbers], tmp_path)
    tool(llvm_tool("llvm-profdata", producer), "merge", "-o", profile, *raw.rglob("*.profraw"))
    done = covfarm("report", profile, "--binary", program, "--lcov", "-", "--save", "saved.json",
                   "--bundle", "all.bundle", expect=0)
    assert done.stderr == ""
    ours = read_lcov(done.stdout.splitlines())
    profile = readable_by_judge(profile, producer)
    theirs = tool(JUDGE, "export", "-format=lcov", "-instr-profile", profile, program)
    assert lcov_differences(ours, read_lcov(theirs.splitlines())) == []

    export = json.loads(tool(JUDGE, "export", "-skip-expansions", "-instr-profile", profile,
                             program))["data"][0]
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert {file["path"]: shares(file["summary"]) for file in saved["files"]} == {
        file["filename"]: shares(file["summary"]) for file in export["files"]}
    assert branch_sums(export) == +Counter({
        (path, line): sum(counts) for path, file in ours.items()
        for line, counts in file["branches"].items()})
    assert covfarm("report", "all.bundle", "--lcov", "-", expect=0).stdout == done.stdout
    return shares(saved["totals"])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("producer, language", CELLS)
def test_every_line_and_measure_is_llvm_covs(covfarm, build, tmp_path, producer, language, seed):
    flags = {"c": ["-w"], "cpp": ["-w", "-std=c++17"], "rs": []}[language]
    has_mcdc = language != "rs" and llvm_major(producer) >= 19
    sources = generated_sources(f"{producer} {language} {seed}", language)
    program = build(sources, *flags, *["-fcoverage-mcdc"] * has_mcdc, producer=producer)
    totals = check(covfarm, tmp_path, program, producer, range(seed, seed + 30, 3))
    assert totals["lines"][1] > 200 and ("mcdc" in totals) == has_mcdc
    assert all(0 < covered < count for covered, count in totals.values())


def test_single_byte_counters(covfarm, build, tmp_path):
    program = build(generated_sources("bytes", "c"), "-w", "-mllvm",
                    "-enable-single-byte-coverage", producer="clang-22")
    check(covfarm, tmp_path, program, "clang-22", range(3))


def test_a_decision_of_over_64_conditions(covfarm, build, tmp_path):
    decision = " || ".join(f"x == {number}" for number in range(70))
    program = build("int atoi(const char *);\nint main(int argc, char **argv) {\n"
                    f"int x = atoi(argv[1]);\nreturn {decision};\n}}\n", "-fcoverage-mcdc")
    assert check(covfarm, tmp_path, program, "clang-19", (3, 68, 99))["mcdc"] == (2, 70)


def test_an_unused_function_that_another_program_ran(covfarm, build, tmp_path):
    header = "inline void plain() {\n}\ninline int idle() {\n    return 1;\n}\n"
    user = build({"p.cpp": header + "int main() { plain(); return 0; }\n"}, name="user")
    other = build({"p.cpp": header + "int main() { return 0; }\n"}, name="other")
    assert check(covfarm, tmp_path, other, "clang-19", [f"&& {user}"])["functions"] == (1, 2)
