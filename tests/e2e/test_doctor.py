"""covfarm doctor, on builds that are sound and on each kind that is not."""
import shutil

import pytest

from suite_support import PROBE, build_probe, write_files
from support import PRODUCERS, llvm_major, tool

PLAIN = "int main(void) { return 0; }\n"


def findings(result, label):
    return [line for line in result.stdout.splitlines() if line.startswith(f"{label} ")]


def only(result, label):
    (line,) = findings(result, label)
    return line


def tools_on_path(folder, **tools):
    folder.mkdir()
    for name, target in tools.items():
        (folder / name.replace("_", "-")).symlink_to(shutil.which(target))
    return {"PATH": folder}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_a_sound_program_is_described(covfarm, build, producer):
    program = build("fn main() {}" if producer == "rustc" else PLAIN, producer=producer)
    major = llvm_major(producer)
    result = covfarm("doctor", program, expect=0)
    assert (f"{program}: front-end coverage by LLVM {major}, "
            f"raw version {8 if major < 18 else 10}, with a coverage mapping") in result.stdout
    assert f"(LLVM {major}) will read the profile" in result.stdout
    assert "free for spools" in result.stdout


def test_a_program_of_llvm_23_is_described(covfarm, build):
    program = build(PLAIN, producer="clang-23")
    assert (f"{program}: front-end coverage by LLVM 23, raw version 11, with a coverage mapping"
            in covfarm("doctor", program, expect=0).stdout)


def test_a_folder_is_searched_for_programs_and_libraries(covfarm, build, tmp_path):
    (tmp_path / "lib é").mkdir()
    assert "-fcoverage-mapping" in only(covfarm("doctor", expect=2), "problem")
    shutil.copy(build(PLAIN, "-shared", "-fPIC", name="libone.so"), tmp_path / "lib é")
    shutil.copy(build(PLAIN, "-c", name="unit.o"), tmp_path)
    shutil.copy(build(PLAIN, instrument=(), name="plain"), tmp_path)
    for compiler_checks in ("CMakeFiles/3.25.1/CompilerIdC", "sub/meson-private"):
        (tmp_path / compiler_checks).mkdir(parents=True)
        shutil.copy(build(PLAIN), tmp_path / compiler_checks)
    result = covfarm("doctor", expect=0)
    assert covfarm("doctor", ".///", expect=0).stdout == result.stdout
    assert [line.split(":")[0] for line in findings(result, "ok") if "raw version" in line] == [
        f"ok       {tmp_path}/lib é/libone.so"]


def test_a_suite_is_tried_and_its_programs_are_examined(covfarm, build, tmp_path):
    probe = build_probe(build)
    (tmp_path / "list").write_text("".join(f"echo {n} >> ran; {probe} red\n" for n in range(500)))
    result = covfarm("doctor", "--commands", "list", expect=0)
    tried = len((tmp_path / "ran").read_text().split())
    assert 0 < tried <= 8 and f"{tried} of its 500 tests were tried" in result.stdout
    assert f"{probe}: front-end coverage" in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"list", "ran"}


@pytest.mark.parametrize("commands, options, cause", [
    ("true\n", [], "none of those tests ran an instrumented program"),
    ("./probe\n", ["--exclude-module", "*probe"], "none of those tests ran"),
    ("# nothing\n", [], "the suite has no tests"),
    ("./probe\n", ["--spool", "list"], "list"),
    ("./probe\n", ["-j", "2000000000"], "choose another folder with --spool"),
])
def test_a_suite_that_would_give_nothing(covfarm, build, tmp_path, commands, options, cause):
    (tmp_path / "probe").symlink_to(build_probe(build))
    (tmp_path / "list").write_text(commands)
    result = covfarm("doctor", "--commands", "list", *options, expect=2)
    assert cause in findings(result, "problem")[0]


def test_a_lit_config_that_fails(covfarm, tmp_path):
    write_files(tmp_path, {"suite/lit.cfg": "lit_config.fatal('set the target')\n"})
    assert "set the target" in covfarm("doctor", "--lit", "suite", expect=2).stdout


def test_failing_tests_and_their_missing_runtime_are_named(covfarm, build, tmp_path):
    user = build("void __llvm_profile_dump(void); int main(void) { __llvm_profile_dump(); }", "-c",
                 name="user.o")
    (tmp_path / "list").write_text(f"{build_probe(build)}\nclang-19 {user}\nclang-19 {user}\n")
    result = covfarm("doctor", "--commands", "list", expect=0)
    assert "2 of those failed" in result.stdout
    assert result.stdout.count("add -fprofile-instr-generate") == 1


def test_programs_that_give_no_coverage(covfarm, build, tmp_path):
    plain = build(PLAIN, instrument=(), name="plain")
    assert "is not instrumented; build with" in only(covfarm("doctor", plain, expect=2), "problem")
    unmapped = build(PLAIN, instrument=["-fprofile-instr-generate"])
    assert "-fcoverage-mapping" in only(covfarm("doctor", unmapped, expect=2), "warning")
    assert "absent" in only(covfarm("doctor", "absent", expect=2), "problem")
    (tmp_path / "junk").write_bytes(b"\xff" * 64)
    tool("objcopy", "--update-section", "__llvm_covfun=junk", build(PLAIN), "damaged", cwd=tmp_path)
    assert "damaged: " in findings(covfarm("doctor", "damaged", expect=2), "problem")[0]


def test_pgo_is_fine_alone_but_not_beside_coverage(covfarm, build):
    pgo = build(PLAIN, instrument=["-fprofile-generate"], name="pgo")
    assert "serve PGO but not llvm-cov" in only(covfarm("doctor", pgo, expect=0), "warning")
    mixed = only(covfarm("doctor", pgo, build(PLAIN), expect=2), "problem")
    assert str(pgo) in mixed and str(build(PLAIN)) in mixed and "--exclude-module" in mixed


def test_a_raw_version_from_the_future(covfarm, build):
    program = build(PLAIN + "unsigned long long __llvm_profile_raw_version = 99;\n")
    assert "writes raw version 99" in only(covfarm("doctor", program, expect=2), "problem")


def test_a_static_program_and_moved_sources_get_warnings(covfarm, build):
    program = build(PROBE, "-static", "-fcoverage-compilation-dir=/no/such/folder")
    result = covfarm("doctor", program, expect=0)
    assert "is static" in result.stdout
    assert "such as /no/such/folder/program.c" in result.stdout


def test_an_old_llvm_cov_at_hand_is_pointed_out(covfarm, build, tmp_path):
    old = tools_on_path(tmp_path / "old", llvm_cov="llvm-cov-14")
    warning = only(covfarm("doctor", build(PLAIN), env=old, expect=0), "warning")
    assert "plain llvm-cov is of LLVM 14" in warning and "llvm-19/bin/llvm-cov" in warning
    new = tools_on_path(tmp_path / "new", llvm_cov="llvm-cov-22")
    assert findings(covfarm("doctor", build(PLAIN), env=new, expect=0), "warning") == []
    future = build(PLAIN + '__asm__(".ident \\"clang version 99.0.0\\"");\n')
    assert "LLVM 99 or later" in only(covfarm("doctor", future, env=new, expect=0), "warning")
