"""--ctest, judged by ctest's own report."""
import itertools
import subprocess
from xml.etree import ElementTree

import pytest

from suite_support import build_probe, calls, living, run_suite, write_files
from support import TIMEOUT, tool

PREAMBLE = """cmake_minimum_required(VERSION 3.22)
project(demo NONE)
enable_testing()
function(check name script)
  add_test(NAME "${{name}}" COMMAND sh -c "PATH={programs}:$PATH\\n${{script}}")
  if(ARGN)
    set_tests_properties("${{name}}" PROPERTIES ${{ARGN}})
  endif()
endfunction()
"""

PROPERTIES = r"""
check(pass "probe green")
check("with space, é and <b>" "probe green")
check(fail "echo it went wrong && probe green 1")
check(will-fail "probe green 1" WILL_FAIL TRUE)
check(will-fail-passes "true" WILL_FAIL TRUE)
check(will-fail-crashes "kill -SEGV $$" WILL_FAIL TRUE)
check(disabled "probe red" DISABLED TRUE)
check(skip-code "exit 77" SKIP_RETURN_CODE 77)
check(skip-code-other "exit 1" SKIP_RETURN_CODE 77)
check(skip-text "echo no GPU && exit 1" SKIP_REGULAR_EXPRESSION "no [A-Z]+")
check(pass-text "echo all good && exit 1" PASS_REGULAR_EXPRESSION "^all (fine|good)")
check(pass-text-absent "echo bad" PASS_REGULAR_EXPRESSION good)
check(pass-text-lines "echo a && echo b >&2" PASS_REGULAR_EXPRESSION "^a.b\n$")
check(pass-text-brace "echo 'a{2}'" PASS_REGULAR_EXPRESSION "a{2}")
check(pass-text-letter "echo 7" PASS_REGULAR_EXPRESSION "\\d")
check(pass-text-set "echo 'a\\z'" PASS_REGULAR_EXPRESSION "a[\\]z")
check(pass-text-crlf [[printf 'a\r\nb\r\n']] PASS_REGULAR_EXPRESSION "a\nb")
check(pass-text-unended "printf abc" PASS_REGULAR_EXPRESSION "abc\n$")
check(pass-text-unended-end "printf abc" PASS_REGULAR_EXPRESSION "abc$")
check(fail-text-buried "printf '%4000000s\\nERROR\\n%4000000s\\n'" FAIL_REGULAR_EXPRESSION ERROR)
check(fail-text "echo ERROR" FAIL_REGULAR_EXPRESSION ERROR)
check(fail-text-expected "echo ERROR" FAIL_REGULAR_EXPRESSION ERROR WILL_FAIL TRUE)
check(both-texts "echo good ERROR" PASS_REGULAR_EXPRESSION good FAIL_REGULAR_EXPRESSION ERROR)
check(folder "test -e CMakeLists.txt" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
check(folder-absent "true" WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/absent)
check(variables [[test "$A $B ${C-unset} $D" = "x=y 1:2 unset first"]])
set_tests_properties(variables PROPERTIES ENVIRONMENT "A=x=y;B=1;C=3;D=first"
  ENVIRONMENT_MODIFICATION "B=path_list_append:2;C=unset:;D=set:second;D=reset:")
foreach(item "A=multiply:2" "A=set" "A" "A=" "A=path_list_insert:b")
  check("modify ${item}" "probe red" ENVIRONMENT_MODIFICATION "${item}")
endforeach()
check(required "true" REQUIRED_FILES CTestTestfile.cmake)
check(required-absent "true" REQUIRED_FILES absent)
check(slow "sleep 600" TIMEOUT 0.5 WILL_FAIL TRUE)
check(slow-after-match "echo go && sleep 600")
set_property(TEST slow-after-match PROPERTY TIMEOUT_AFTER_MATCH 0.2 go)
add_test(NAME not-built COMMAND ${CMAKE_BINARY_DIR}/not-built)
add_test(NAME no-interpreter COMMAND ${CMAKE_SOURCE_DIR}/bare-script)
add_subdirectory(inner)
"""

FIXTURES = r"""
check(open "mkdir db && probe red" FIXTURES_SETUP db)
check(fill "touch db/rows" FIXTURES_SETUP rows FIXTURES_REQUIRED db)
check(query-1 "test -e db/rows && probe green")
check(query-2 "test -e db/rows && probe green")
set_tests_properties(query-1 query-2 PROPERTIES FIXTURES_REQUIRED "db;rows")
check(close "rm -r db && probe blue" FIXTURES_CLEANUP db)
check(broken-setup "false" FIXTURES_SETUP broken)
check(needs-broken "probe red" FIXTURES_REQUIRED broken)
check(broken-cleanup "true" FIXTURES_CLEANUP broken)
check(second "test -e made && probe green" DEPENDS first)
check(first "touch made && false")
foreach(number 1 2 3)
  check(locked-${number} "mkdir held && sleep 0.1 && rmdir held" RESOURCE_LOCK disk)
endforeach()
check(serial "mkdir held && sleep 0.1 && test ! -e db && rmdir held" RUN_SERIAL TRUE)
"""


@pytest.fixture
def configure(build, tmp_path):
    def make(text, *options):
        preamble = PREAMBLE.format(programs=build_probe(build).parent)
        source = write_files(tmp_path / "source", {
            "CMakeLists.txt": preamble + text, "bare-script": "exit 0\n",
            "inner/CMakeLists.txt": 'check(inner "pwd | grep /inner$")\n'})
        (source / "bare-script").chmod(0o755)
        tool("cmake", "-S", source, "-B", tmp_path / "build", *options)
        return tmp_path / "build"
    return make


def ctest_verdicts(folder, *options):
    """ctest's JUnit calls all that did not run skipped; its list of failures tells them apart."""
    subprocess.run(["ctest", "--output-junit", "report.xml", *options], cwd=folder,
                   capture_output=True, timeout=TIMEOUT)
    log = (folder / "Testing/Temporary/LastTestsFailed.log").read_text()
    failed = {line.partition(":")[2] for line in log.splitlines()}
    return {case.get("name"): "failed" if case.get("name") in failed else
            "passed" if case.get("status") == "run" else "skipped"
            for case in ElementTree.parse(folder / "report.xml").iter("testcase")}


def test_properties_give_ctests_verdicts(covfarm, configure):
    folder = configure(PROPERTIES)
    job = run_suite(covfarm, "--ctest", folder, expect=1)
    assert job.verdicts == ctest_verdicts(folder)
    assert set(job.verdicts.values()) == {"passed", "failed", "skipped"}
    assert calls(job) == (0, 4, 0)
    assert "it went wrong" in job.output


def test_the_environment_equals_ctests(covfarm, configure, tmp_path):
    folder = configure("""
check(show "probe red && env | grep -E '^(V[A-Z]|CTEST_|CMAKE_CONFIG)' | sort >> seen")
set_tests_properties(show PROPERTIES ENVIRONMENT "VA;VB=;VC=1;VC=2;VD=own;VE;VF=1;VF"
  ENVIRONMENT_MODIFICATION "VD=set:1;VD=string_append:x;VE=set:1;VE=reset:;VG=string_prepend:a:b;\
VH=cmake_list_append:z;VH=path_list_prepend:y;VI=path_list_append:new;VJ=set:;VK=string_append:")
""")
    env = {**dict.fromkeys(["VA", "VB", "VD", "VE", "VG", "VH"], "outer"),
           "CTEST_INTERACTIVE_DEBUG_MODE": "0", "CTEST_RESOURCE_GROUP_COUNT": "3"}
    covfarm.job("run", "--ctest", folder, "--ctest-config", "Debug", env=env, expect=0)
    ours = (folder / "seen").read_text()
    (folder / "seen").unlink()
    tool("ctest", "-C", "Debug", cwd=folder, env={**covfarm.env, **env})
    assert ours == (folder / "seen").read_text() and "VC=2" in ours


def test_the_projects_timeout_holds_for_a_test_without_its_own(covfarm, configure):
    folder = configure("""
include(CTest)
check(slow "probe red && sleep 600")
check(allowed "sleep 1.2" TIMEOUT 60)
""", "-DDART_TESTING_TIMEOUT=1")
    job = run_suite(covfarm, "--ctest", folder, "-j", "2", expect=1)
    assert job.verdicts == ctest_verdicts(folder, "-j2") == {"slow": "failed", "allowed": "passed"}


def test_a_test_holds_as_many_slots_as_it_has_processors(covfarm, configure):
    folder = configure("""
function(weigh name processors script)
  check(${name} "echo ${processors} >> load && ${script} && echo -${processors} >> load"
        PROCESSORS ${processors})
endfunction()
foreach(number RANGE 3)
  weigh(one-${number} 1 "probe red")
  weigh(three-${number} 3 "sleep 0.05")
  weigh(two-${number} 2
        "probe red && echo >> met && until test $(wc -l < met) -ge 2\\ndo sleep 0.01\\ndone")
endforeach()
weigh(more-than-all 9 "sleep 0.05")
""")

    def loads(*options):
        covfarm.job("run", "--ctest", folder, "-j", "4", "--timeout", "20", *options, expect=0)
        changes = (folder / "load").read_text().split()
        (folder / "load").unlink()
        return list(itertools.accumulate(map(int, changes)))

    assert max(loads("--filter", "two")) == 4  # these end only if two of them meet
    assert [load for load in loads() if load > 4] == [9]


def test_fixtures_and_locks_hold_across_workers_and_count_once(covfarm, configure):
    folder = configure(FIXTURES)
    job = run_suite(covfarm, "--ctest", folder, "--workers", "2", "-j", "2", expect=1)
    assert not (folder / "db").exists()
    (folder / "made").unlink()
    assert job.verdicts == ctest_verdicts(folder)
    assert calls(job) == (1, 3, 1)
    assert "the setup test 'broken-setup' failed" in job.output


def test_a_fixtures_server_serves_the_chosen_test(covfarm, configure):
    folder = configure("""
check(start "mkfifo ask answer\\n(read x < ask && probe blue && echo > answer && exec sleep 600) \
> /dev/null 2>&1 &\\necho $! > pids && probe red" FIXTURES_SETUP server)
check(client "echo > ask && read x < answer && probe green" FIXTURES_REQUIRED server)
check(stop "kill $(cat pids) && probe red" FIXTURES_CLEANUP server)
""")
    job = run_suite(covfarm, "--ctest", folder, "--filter", "client", expect=0)
    assert job.verdicts == {"client": "passed"}
    assert calls(job) == (0, 1, 1)
    assert living(folder / "pids") == [] and job.problems("left-running") == []


def test_a_serial_test_is_not_kept_waiting_by_a_stream_of_others(covfarm, configure):
    folder = configure("""
check(long "probe red && sleep 0.3" COST 9)
check(serial "echo serial >> order" RUN_SERIAL TRUE COST 8)
foreach(number RANGE 20)
  check(short-${number} "sleep 0.05 && echo short >> order" COST 1)
endforeach()
""")
    covfarm.job("run", "--ctest", folder, "-j", "4", expect=0)
    assert (folder / "order").read_text().split().index("serial") < 15


def test_labels_choose_the_tests_that_ctest_chooses(covfarm, configure):
    folder = configure("""
check(quick "probe red" LABELS unit)
check(both "probe red && false")
set_tests_properties(both PROPERTIES LABELS "unit;slow é" FIXTURES_REQUIRED db)
check(slow "probe red && false" LABELS "slow é")
check(open "probe red && false" FIXTURES_SETUP db)
""")
    flags = {"--ctest-label": "-L", "--ctest-exclude-label": "-LE"}
    for options, chosen in (
            (["--ctest-label", "^un"], {"quick", "both", "open"}),
            (["--ctest-label", "unit", "--ctest-label", "w é"], {"both", "open"}),
            (["--ctest-exclude-label", "unit"], {"slow", "open"}),
            (["--ctest-label", "slow", "--ctest-exclude-label", "unit"], {"slow"})):
        job = run_suite(covfarm, "--ctest", folder, *options, expect=1)
        assert job.verdicts == ctest_verdicts(folder, *(flags.get(word, word) for word in options))
        assert set(job.verdicts) == chosen
    for options, cause in (
            (["--ctest", folder, "--ctest-label", "absent"], "no test"),
            (["--ctest", folder, "--ctest-exclude-label", "("], "not a valid regular expression"),
            (["--gtest", folder, "--ctest-label", "unit"], "--ctest-label needs --ctest")):
        assert cause in covfarm.job("run", *options, expect=2).stderr


def test_a_configuration_chooses_among_several(covfarm, configure):
    folder = configure('check(colour "probe $<IF:$<CONFIG:Debug>,red,green>")\n',
                       "-G", "Ninja Multi-Config")
    job = covfarm.job("run", "--ctest", folder, "--ctest-config", "Release", expect=0)
    assert calls(job) == (0, 1, 0)


def test_a_folder_without_tests_is_refused(covfarm, tmp_path):
    assert "not a CMake build folder" in covfarm.job("run", "--ctest", ".", expect=2).stderr
    (tmp_path / "CTestTestfile.cmake").write_text("add_test(\n")
    assert "Parse error" in covfarm.job("run", "--ctest", ".", expect=2).stderr
