"""Bundles, and several programs or builds read as one."""
import json
import os
import shutil
import struct

import pytest

from lcov_support import JUDGE, lcov_differences, read_lcov, shares
from support import COVERAGE, tool

LIBRARY = """#include "step.h"
int work(int x) {
    int sum = 0;
#ifdef CHECKED
    if (x > 100)
        return -1;
#else
    sum += 2;
#endif
    for (int i = 0; i < x; i++) sum += step(i);
    if (x > 2 && x < 5)
        sum = -sum;
    return sum;
}
"""
SOURCES = {
    "step.h": "static inline int step(int x) {\n    // odd or even\n    return x & 1 ? 3 : 1;\n}\n",
    "work.c": LIBRARY,
    "main.c": "int atoi(const char *), work(int);\n"
              "int main(int argc, char **argv) {\n    work(atoi(argv[1]));\n    return 0;\n}\n",
}


def write(folder, sources):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def compile_in(folder, program, *words):
    tool("clang-22", *COVERAGE, "-fcoverage-mcdc", "-Wl,--build-id", *words, "-o", program,
         cwd=folder)
    return folder / program


@pytest.fixture
def program(tmp_path):
    write(tmp_path / "src", SOURCES)
    return compile_in(tmp_path / "src", "plain", "main.c", "work.c")


def bundle_of(covfarm, name, commands, *options):
    job = covfarm.run(commands, "--per-test", f"{name}.index", *options, expect=0)
    covfarm("report", job.profile.with_suffix(".json"), "--per-test", f"{name}.index", "--bundle",
            name, expect=0)
    return job.profile


def lcov(covfarm, *arguments):
    return read_lcov(covfarm("report", *arguments, "--lcov", "-", expect=0).stdout.splitlines())


def judged(profile, program):
    return read_lcov(tool(JUDGE, "export", "-format=lcov", "-instr-profile", profile,
                          program).splitlines())


def saved(covfarm, *arguments, **options):
    return json.loads(covfarm("report", *arguments, "--save", "-", expect=0, **options).stdout)


def blocks(path):
    """The packed size of each block, by its hash."""
    content = path.read_bytes()
    count, = struct.unpack_from("<I", content, 20)
    return {name: packed for name, _, packed
            in struct.iter_unpack("<16sQQ", content[24:24 + 32 * count])}


def test_a_bundle_needs_no_binary_source_or_llvm(covfarm, program, tmp_path):
    commands = [f"{program} 1", f"{program} 3"]
    profile = bundle_of(covfarm, "night", commands)
    before, theirs = saved(covfarm, profile), judged(profile, program)
    shutil.rmtree(tmp_path / "src")
    bare = {"env": {"PATH": "/nowhere"}}
    after = saved(covfarm, "night", **bare)
    assert after["files"] == before["files"]
    assert after["title"] == "night (2 passed, 0 failed, 0 skipped)"
    assert lcov_differences(lcov(covfarm, "night"), theirs) == []
    assert list(lcov(covfarm, "night", "--remap", f"{tmp_path}/src=/new", "--only",
                     "/new/work.c")) == ["/new/work.c"]
    covfarm("report", "night", "--fail-under", "branches=90", expect=1, **bare)
    assert "0 lost, 0 new" in covfarm("report", "night", "--compare", "night", expect=0).stdout

    assert covfarm("tests-for", "--per-test", "night", "work.c:12", expect=0,
                   **bare).stdout == f"{commands[1]}\n"
    assert "work.c:" in covfarm("reached-by", "--per-test", "night", commands[0], expect=0).stdout
    patch = "--- work.c\n+++ work.c\n@@ -12 +12 @@\n-sum = -sum;\n+sum = 0;\n"
    assert covfarm("affected", "--per-test", "night", "--diff", "-", input=patch,
                   expect=0).stdout == f"{commands[1]}\n"


def test_shards_join_to_the_whole(covfarm, program, tmp_path):
    commands = [f"{program} {number}" for number in (0, 1, 3, 4, 7, 9)]
    only = ["--only-source", tmp_path / "src/work.c", "--only-source", tmp_path / "src/step.h"]
    bundle_of(covfarm, "whole", commands, *only)
    shards = ["s1", "s2", "s3"]
    for number, name in enumerate(shards, 1):
        bundle_of(covfarm, name, commands, "--shard", f"{number}/3", *only)
    joined = saved(covfarm, *shards, "--bundle", "joined")
    assert joined["files"] == saved(covfarm, "whole")["files"] and len(joined["files"]) == 2
    assert joined["title"] == "s1 and 2 more, 3 jobs (6 passed, 0 failed, 0 skipped)"
    assert lcov(covfarm, "joined") == lcov(covfarm, "whole")
    for question in (["tests-for", "work.c:12"], ["tests-for", "step"], ["tests-for", "work.c"],
                     ["reached-by", commands[2]], ["reached-by", "--functions", commands[0]]):
        answer = covfarm(*question, "--per-test", "joined", expect=0)
        assert answer.stdout and answer == covfarm(*question, "--per-test", "whole")

    assert "shard 2 of 3 is missing" in covfarm("report", "s1", "s3", expect=3).stderr
    covfarm("report", "s1", "s3", "--allow-incomplete", "--bundle", "part", expect=0)
    assert "knows only the 4 tests" in covfarm("tests-for", "--per-test", "part", "work").stderr
    assert "would count twice" in covfarm("report", "s1", "s2", "s1", expect=2).stderr
    assert "would count twice" in covfarm("report", "joined", "s2", expect=2).stderr


def test_two_builds_of_a_function_join_by_place(covfarm, program, tmp_path):
    checked = compile_in(program.parent, "checked", "-DCHECKED", "main.c", "work.c")
    commands = [f"{program} 3", f"{checked} 200", f"{checked} 7"]
    alone = [judged(bundle_of(covfarm, "a", commands[:1]), program),
             judged(bundle_of(covfarm, "b", commands[1:]), checked)]
    both = covfarm.run(commands, expect=0).profile
    work = str(tmp_path / "src/work.c")
    for job in ([both], ["a", "b"]):
        ours = lcov(covfarm, *job)
        for path, file in ours.items():
            first, second = (each[path]["lines"] for each in alone)
            assert file["lines"] == {line: first.get(line, 0) + second.get(line, 0)
                                     for line in first.keys() | second.keys()}
        lines = len(ours[work]["lines"])
        assert (ours[work]["lines"][6], ours[work]["lines"][8]) == (1, 1)
        assert ours[work]["totals"] == {"LF": lines, "LH": lines, "FNF": 1, "FNH": 1, "BRF": 8,
                                        "BRH": 7}
        assert list(ours[work]["functions"]) == ["FN:2,work", "FNDA:3,work"]


def test_builds_with_one_hash_count_once_and_say_so(covfarm, tmp_path):
    write(tmp_path, {"a.c": "int x;\nint main(void) {\n#ifdef ONE\nx = 1;\n#else\nx = 2;\n#endif\n"
                            "return 0;\n}\n"})
    programs = [compile_in(tmp_path, "one", "-DONE", "a.c"), compile_in(tmp_path, "two", "a.c")]
    done = covfarm("report", covfarm.run(programs, expect=0).profile, "--lcov", "-", expect=0)
    lines = read_lcov(done.stdout.splitlines())[f"{tmp_path}/a.c"]["lines"]
    assert lines[8] == 2 and lines[4] > 0 and lines[6] > 0
    assert "cannot tell apart" in done.stderr


def test_one_source_in_two_programs_counts_once(covfarm, program, tmp_path):
    write(program.parent, {"second.c": '#include "step.h"\nint work(int);\n'
                                       "int main(void) { return work(4) > 99 ? 1 : 0; }\n"})
    second = compile_in(program.parent, "second", "second.c", "work.c")
    bundle_of(covfarm, "a", [f"{program} 1", f"{program} 7"])
    bundle_of(covfarm, "b", [second])
    both = covfarm.run([f"{program} 1", f"{program} 7", second], expect=0).profile
    theirs = judged(both, program)
    for job in ([both], ["a", "b"]):
        ours = lcov(covfarm, *job)
        for name in ("work.c", "step.h"):
            path = f"{tmp_path}/src/{name}"
            assert ours[path]["lines"] == theirs[path]["lines"]
        # Each condition's pair of test vectors is split between the programs.
        assert shares(saved(covfarm, *job)["totals"])["mcdc"] == (2, 2)


def test_one_header_under_two_roots_is_one_file(covfarm, program, tmp_path):
    write(program.parent, {"main.c": '#include "step.h"\nint work(int);\n'
                                     "int main(void) { return work(1) < step(1) - 9; }\n"})
    one = compile_in(program.parent, "one", "main.c", "work.c")
    shutil.copytree(tmp_path / "src", tmp_path / "copy")
    compile_in(tmp_path / "copy", "work.o", "-c", "-w", "work.c")
    two = compile_in(program.parent, "two", "main.c", "../copy/work.o")
    theirs = judged(covfarm.run([one], expect=0).profile, one)
    for job in (bundle_of(covfarm, "roots", [two]), "roots"):
        assert lcov_differences(lcov(covfarm, job, "--remap", f"{tmp_path}/copy=src"), theirs) == []


def test_namesakes_are_kept_apart_or_named(covfarm, tmp_path):
    for folder in "ab":
        write(tmp_path / folder, {"main.c": "int main(void) {\n    return 0;\n}\n",
                                  "util.c": "static int help(void) {\n    return 0;\n}\n"
                                            f"int {folder}(void) {{ return help(); }}\n"})
    write(tmp_path, {"m.c": "int a(void), b(void);\n"
                            "int main(int c, char **v) { return *v[1] == 'a' ? a() : b(); }\n"})
    compile_in(tmp_path, "m", "m.c", "a/util.c", "b/util.c")
    job = covfarm.run(["./m a", "./m b"], "--per-test", "index", expect=0)
    assert covfarm("tests-for", "--per-test", "index", "a/util.c:2").stdout == "./m a\n"
    warning = covfarm("report", job.profile, expect=0).stderr
    assert "have a namesake" in warning and "a/util.c" in warning

    mains = [compile_in(tmp_path / folder, "p", "main.c") for folder in "ab"]
    assert "adds up their counts" in covfarm("report", covfarm.run(mains).profile, expect=0).stderr
    bundle_of(covfarm, "first", mains[:1])
    bundle_of(covfarm, "second", [mains[1], f"{mains[1]} again"])
    assert [file["lines"][2] for file in lcov(covfarm, "first", "second").values()] == [1, 2]


def test_an_edit_changes_few_blocks_and_is_never_joined(covfarm, program, tmp_path):
    profile = bundle_of(covfarm, "monday", [f"{program} 3"])
    edited = tmp_path / "src/main.c"
    edited.write_text("\n" + edited.read_text())
    os.utime(edited, ns=(0, program.stat().st_mtime_ns + 1))
    assert covfarm("report", profile, expect=0).stderr == ""
    for job in ([profile, "--bundle", "stale"], ["stale", "--lcov", "out"]):
        assert f"wrong lines (1 in all, the first is {edited})" in covfarm("report", *job).stderr

    compile_in(program.parent, "plain", "work.c", "main.c")
    bundle_of(covfarm, "tuesday", [f"{program} 3"])
    # The root, the summary, the index, and the file's text and mapping.
    assert len(blocks(tmp_path / "tuesday").keys() - blocks(tmp_path / "monday").keys()) == 5
    assert f"different texts of {edited}" in covfarm("report", "monday", "tuesday", expect=2).stderr
    joined = lcov(covfarm, "monday", "tuesday", "--exclude", edited)
    assert joined[f"{tmp_path}/src/work.c"]["lines"][12] == 2


def test_a_program_that_is_gone_is_left_out_aloud(covfarm, program, tmp_path):
    write(tmp_path, {"once.c": "int main(int argc, char **argv) { while (argc > 9); }\n"})
    once = compile_in(tmp_path, "once", "once.c")
    profile = covfarm.run([f"{program} 1", once], expect=0).profile
    once.unlink()
    done = covfarm("report", profile, "--bundle", "kept", expect=0)
    assert "is not there" in done.stderr
    for text in (done.stdout, covfarm("report", "kept", expect=0).stdout):
        assert f"gone since the job and NOT COUNTED: {once}" in text and "work.c" in text


def test_a_farms_own_summary_finds_the_profile_beside_it(covfarm, program, tmp_path):
    job = covfarm.run([f"{program} 1"], expect=0)
    served = {key: value for key, value in job.summary.items() if not key.startswith("profile")}
    (tmp_path / "summary.json").write_text(json.dumps(served))
    assert "neither at" in covfarm("report", "summary.json", expect=2).stderr
    shutil.copy(job.profile, tmp_path / "profile.profdata")
    assert saved(covfarm, "summary.json")["files"] == saved(covfarm, job.profile)["files"]


def test_a_damaged_name_in_a_profile_is_refused_unless_it_never_ran(covfarm, build, tmp_path):
    program = build("int idle(void) { return 1; }\nint main(void) { return 0; }\n")
    profile = covfarm.run([str(program)], expect=0).profile

    def lcov(old, new, code):
        (tmp_path / "other.profdata").write_bytes(profile.read_bytes().replace(old, new))
        return covfarm("report", tmp_path / "other.profdata", "--binary", program, "--lcov", "-",
                       expect=code)

    assert "is damaged" in lcov(b"main", b"maim", 2).stderr
    assert lcov(b"idle", b"idly", 0).stdout == lcov(b"idle", b"idle", 0).stdout


def test_damage_is_named_and_never_changes_an_answer(covfarm, program, tmp_path):
    profile = bundle_of(covfarm, "sound", [f"{program} 3"])
    content = (tmp_path / "sound").read_bytes()
    answer = covfarm("report", "sound", "--lcov", "-", expect=0).stdout
    sizes = list(blocks(tmp_path / "sound").values())
    places = [30] + [len(content) - sum(sizes[number:]) + size // 2
                     for number, size in enumerate(sizes) if size]
    refusals = 0
    for place in places:
        (tmp_path / "bad").write_bytes(content[:place] + bytes([content[place] ^ 4])
                                       + content[place + 1:])
        done = covfarm("report", "bad", "--lcov", "-")
        assert (done.code, done.stdout) == (0, answer) or (done.code == 3
                                                           and "damaged" in done.stderr)
        refusals += done.code == 3
    assert refusals == len(places) - 4  # lcov reads neither the index nor the three texts

    for bad, code, cause in ((content[:-1], 3, "cut short"), (content[:18], 3, "cut short"),
                             (content * 2, 3, "follow its end"),
                             (content[:16] + b"\2" + content[17:], 2, "version 2")):
        (tmp_path / "bad").write_bytes(bad)
        assert cause in covfarm("report", "bad", expect=code).stderr
    covfarm("report", profile, "--bundle", "plain", expect=0)
    for words, cause in ((["report", "sound", profile], "is no bundle"),
                         (["report", "sound", "absent"], "cannot read absent"),
                         (["report", "sound", "--llvm-cov", JUDGE], "needs a profile"),
                         (["report", "sound", "--bundle", "sound"], "cannot be an output"),
                         (["report", profile, "--per-test", "sound.index"], "goes with --bundle"),
                         (["tests-for", "--per-test", "plain", "work"], "without per-test data")):
        assert cause in covfarm(*words, expect=2).stderr, words
