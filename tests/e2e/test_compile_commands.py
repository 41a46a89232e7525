"""--compile-commands, judged by running each command as the project does."""
import json
import shlex
import subprocess

import pytest

from suite_support import run_suite, write_files
from support import function_counts, tool

# An instrumented compiler, as far as covfarm can tell.
COMPILER = r"""
#include <spawn.h>
#include <sys/wait.h>
extern char **environ;
int main(int argc, char **argv) {
    int status;
    pid_t child;
    argv[0] = DRIVER;
    posix_spawnp(&child, DRIVER, 0, 0, argv, environ);
    waitpid(child, &status, 0);
    return status != 0;
}
"""
SOURCES = {
    "plain.c": "int new;\n",
    "with space é.c": '_Static_assert(sizeof TEXT == 4, "");\n',
    "broken.c": "#error it went wrong\n",
    "class.cpp": "class A {};\n",
    "really-c++.c": "class B {};\n",
    "flags.rsp": "-DTEXT='\"abc\"'\n-o from-response.o\n",
}
COMMANDS = [
    ("plain.c", "clang-19 -MD -MT plain.o -MF plain.d -save-temps -c plain.c -o plain.o"),
    ("plain.c", "clang-19 -g -gsplit-dwarf -Wp,-MMD,other.d -c plain.c -oother.o"),
    ("with space é.c", "clang-19 @flags.rsp -c 'with space é.c'"),
    ("broken.c", "clang-19 -c broken.c"),
    ("class.cpp", "clang++-19 -c class.cpp"),
    ("really-c++.c", "clang++-19 -c really-c++.c"),
]


@pytest.mark.parametrize("driver", ["clang-19", "clang++-19"])
def test_replay_gives_the_same_verdicts_and_leaves_the_project_alone(covfarm, build, tmp_path,
                                                                     driver):
    entries = [{"directory": ".", "file": file,
                **({"arguments": shlex.split(line)}
                   if number % 2 else {"command": f"ccache {line}"})}
               for number, (file, line) in enumerate(COMMANDS)]
    files = {**SOURCES, "compile_commands.json": json.dumps(entries)}
    project = write_files(tmp_path / "project", files)
    compiler = build(COMPILER, f'-DDRIVER="{driver}"', name=driver)
    job = run_suite(covfarm, "--compile-commands", project, "--compiler", compiler, expect=1)
    assert {path.name for path in project.iterdir()} == set(files)
    assert function_counts(job.profile, "main") == [len(COMMANDS)]
    assert "it went wrong" in job.output

    names = [f"{project}/{file}" for file, _ in COMMANDS]
    names[1] += " #2"
    codes = [subprocess.run(line, shell=True, cwd=project, capture_output=True).returncode
             for _, line in COMMANDS]
    assert job.verdicts == {name: "failed" if code else "passed"
                            for name, code in zip(names, codes)}


LINKED = {"main.c": "int part(void);\nint main(void) { return part(); }\n",
          "part.c": "int part(void) { return 0; }\n",
          "broken.c": "#error it went wrong\n",
          "-dash.c": "int dash;\n",
          "needs.c": "int needs(void) { return part(); }\n",
          "throws.cc": "int main() { try { throw 1; } catch (int) {} }\n"}


def replay(covfarm, build, project, **options):
    """Also checks that the project is left alone."""
    before = set(project.iterdir())
    compiler = build(COMPILER, '-DDRIVER="clang-19"', name="clang-19")
    job = run_suite(covfarm, "--compile-commands", project, "--compiler", compiler, **options)
    assert set(project.iterdir()) == before
    return job


def test_an_entry_compiles_its_own_file_and_does_not_link(covfarm, build, tmp_path):
    commands = [("main.c", "cc -c main.c broken.c"),
                ("broken.c", "cc -c main.c broken.c"),
                ("part.c", "cc -Werror broken.c alias/part.c gone.o libgone.so.1 -lgone -pie -o p"),
                ("throws.cc", "g++ throws.cc -o program"),
                ("needs.c", "cc -Werror -include part.c -c -o needs.o -- broken.c needs.c"),
                ("-dash.c", "cc -fsyntax-only -- -dash.c")]
    entries = [{"directory": ".", "file": file, "command": line} for file, line in commands]
    project = write_files(tmp_path / "project",
                          {**LINKED, "compile_commands.json": json.dumps(entries)})
    (project / "alias").symlink_to(".")
    job = replay(covfarm, build, project, expect=1)
    assert job.verdicts == {f"{project}/{file}": "failed" if file == "broken.c" else "passed"
                            for file, _ in commands}


def test_a_database_with_front_end_entries_compiles_each_file_once(covfarm, build, tmp_path):
    project = write_files(tmp_path / "project", LINKED)
    driver = ["clang-19", "-MD", "-g", "-gsplit-dwarf", "-fstack-usage", "--coverage",
              "-fsave-optimization-record", "main.c", "part.c", "-o", "program"]
    shown = subprocess.run([*driver, "-###"], cwd=project, capture_output=True, text=True).stderr
    main, part = [shlex.split(line) for line in shown.splitlines() if '"-cc1"' in line]
    part.remove("part.c")  # Bear leaves -main-file-name without its value
    entries = [{"directory": ".", "file": file, "arguments": words} for file, words in (
        ("main.c", main), ("part.c", part), ("main.c", driver), ("part.c", driver))]
    database = project / "compile_commands.json"
    database.write_text(json.dumps(entries))
    job = replay(covfarm, build, project, expect=0)
    assert sorted(job.verdicts.values()) == ["passed", "passed", "skipped", "skipped"]
    assert function_counts(job.profile, "main") == [2]

    database.write_text(json.dumps(entries[:2]))
    job = replay(covfarm, build, project, expect=0)
    assert list(job.verdicts.values()) == ["passed", "passed"]


def test_another_compilers_precompiled_header_is_passed_over(covfarm, build, tmp_path):
    write_files(tmp_path, {
        "common.h": "enum { COMMON };\n", "a.c": "int a = COMMON;\n",
        "CMakeLists.txt": "project(demo C)\nadd_library(a a.c)\n"
                          "target_precompile_headers(a PRIVATE common.h)\n"})
    tool("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path / "b",
         "-DCMAKE_C_COMPILER=clang-16", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    tool("cmake", "--build", tmp_path / "b")
    compiler = build(COMPILER, '-DDRIVER="clang-19"', name="clang-19")
    job = run_suite(covfarm, "--compile-commands", "b", "--compiler", compiler, expect=0)
    assert job.verdicts[f"{tmp_path}/a.c"] == "passed"


@pytest.mark.parametrize("text, cause", [
    ('[\n{"file": }]', "database.json:2:"),
    ("{}", "holds no list"),
    ('[{"file": "a.c", "command": "cc a.c"}]', 'entry 1 needs "directory"'),
])
def test_a_bad_database_names_the_cause(covfarm, tmp_path, text, cause):
    (tmp_path / "database.json").write_text(text)
    assert cause in covfarm.job("run", "--compile-commands", "database.json", expect=2).stderr
