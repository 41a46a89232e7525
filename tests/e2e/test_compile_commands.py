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
