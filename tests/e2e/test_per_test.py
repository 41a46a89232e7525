"""--per-test keeps what each test reached, and tests-for and reached-by read it."""
import signal

import pytest

from answers_support import indexed_reach, stock_reach
from farm_support import held
from support import reference_run, wait_until

SHAPES = """#include <cassert>
#include <cstdlib>
#define CLAMP(x) ((x) > 9 ? \\
                  9 : (x))
namespace geo {
struct Square {
    explicit Square(int side) : side(side) {}
    int area() const { return side * side; }
    bool operator<(const Square &other) const { return side < other.side; }
    int side;
};
template <class T> T twice(T x) {
    if (x > 2)
        return x;
    return x + x;
}
int scale(int x) { return CLAMP(x); }
int scale(const char *x) { return *x; }
}
static int area() { return 0; }
inline int never() { return 7; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    switch (n) {
    case 0:
        // nothing but a comment
        geo::Square(n).area();
        break;
    case 1:
        geo::twice(n);
#if 0
        never();
#endif
    case 2:
        geo::twice(3.0);
        return 0;
    case 3: return geo::Square(1) < geo::Square(0);
    default:
        if (n == 4) {
            geo::scale(n);
        } else {
            [&] { geo::scale(argv[1]); }();
            area();
        }
        return 0;
    }
    assert(n == 0);
    return argv == NULL;
}
"""

RUST = """struct Meter(u32);
trait Show { fn show(&self) -> u32; }
impl Show for Meter {
    fn show(&self) -> u32 {
        if self.0 > 1 {
            return 1;
        }
        0
    }
}
impl Meter { fn pick<T>(x: T) -> T { x } }
fn main() {
    match std::env::args().nth(1).unwrap().parse().unwrap() {
        0 => { Meter::pick(1u8); }
        n => {
            Meter(n).show();
        }
    }
}
"""


class Index:
    """Of `./program 0`, `./program 1` and so on."""

    def __init__(self, covfarm, program, count, *options):
        self.covfarm = covfarm
        self.path = covfarm.folder / "tests.index"
        (covfarm.folder / "program").symlink_to(program)
        self.tests = [f"./program {number}" for number in range(count)]
        self.job = covfarm.run(self.tests, "--per-test", self.path, *options, expect=0)

    def ask(self, command, *words, expect=0):
        return self.covfarm(command, "--per-test", self.path, *words, expect=expect)

    def tests_for(self, *places):
        return [self.tests.index(test)
                for test in self.ask("tests-for", *places).stdout.splitlines()]

    def assert_equals_runs_alone(self, program, producer):
        for test in self.tests:
            alone = stock_reach(reference_run([test], self.covfarm.folder), [program], producer)
            assert all(alone)
            assert indexed_reach(lambda *words: self.ask("reached-by", *words).stdout,
                                 test) == alone, test


def line_of(text):
    return SHAPES[:SHAPES.index(text)].count("\n") + 1


def markers_for(covfarm, place, expect=0):
    answer = covfarm("tests-for", "--per-test", "tests.index", place, expect=expect)
    return answer.stdout.splitlines()


@pytest.fixture
def shapes(covfarm, build):
    return Index(covfarm, build(SHAPES, language="cpp"), 6)


@pytest.mark.parametrize("producer", ["clang-14", "clang-22"])
def test_the_index_equals_each_test_run_alone(covfarm, build, producer):
    program = build(SHAPES, language="cpp", producer=producer)
    Index(covfarm, program, 6).assert_equals_runs_alone(program, producer)


def test_rust(covfarm, build):
    program = build(RUST, producer="rustc")
    index = Index(covfarm, program, 3)
    index.assert_equals_runs_alone(program, "rustc")
    for place, tests in {"Meter::show": [1, 2], "<program::Meter as Show>::show": [1, 2],
                         "pick": [0], "Meter::pick::<u8>": [0], "program.rs:6": [2]}.items():
        assert index.tests_for(place) == tests, place


def test_functions_are_found_however_they_are_spelled(shapes):
    for name, tests in {
            "_ZNK3geo6Square4areaEv": [0], "geo::Square::area": [0], "Square::area()": [0],
            "Square::area() const": [0], "area": [0, 5], "::area": [5], "_ZL4areav": [5],
            "Square::Square": [0, 3], "operator<": [3], "Square::operator <": [3], "twice": [1, 2],
            "twice<int>": [1], "scale": [4, 5], "scale(int)": [4], "geo::scale(char const *)": [5],
            "main": [0, 1, 2, 3, 4, 5]}.items():
        assert shapes.tests_for(name) == tests, name
    assert "geo::Square::area() const\n" in shapes.ask("reached-by", "--functions",
                                                       "./program 0").stdout
    for name in ("rea", "quare::area", "geo", "", "<", "operator"):
        assert "no function or source file" in shapes.ask("tests-for", name, expect=2).stderr


def test_every_name_that_is_printed_can_be_asked(covfarm, build):
    program = build({
        "h.h": "static inline int shared(int x) { return x; }\n",
        "a.cpp": '#include "h.h"\nnamespace { template <class T> struct Box {\n'
                 "  operator bool() const { return true; }\n"
                 "  template <class U> int operator<<(const U &) { return 0; } }; }\n"
                 "inline int call(int x) { return [x](auto y) { return x + y; }(1); }\n"
                 "int main(int, char **v) {\n  Box<int> box;\n"
                 "  if (*v[1] == '1' && box)\n    [&] { box << shared(call(1)); }();\n}\n"},
        language="cpp")
    index = Index(covfarm, program, 2)
    for option in ("--functions", "--symbols"):
        names = set(index.ask("reached-by", option, "./program 1").stdout.splitlines()) - {"main"}
        assert len(names) == 6
        for name in names:
            assert index.tests_for(name) == [1], name
    for name in ("a.cpp:shared", "h.h:shared", "Box::operator bool", "a.cpp:Box<int>::operator<<",
                 "operator<<(const int &)", "main::$_0", "int call(int)"):
        assert index.tests_for(name) == [1], name


def test_files_and_lines(shapes):
    otherwise = line_of("[&]")  # it has no counter of its own
    assert shapes.tests_for(f"program.cpp:{otherwise}") == [5]
    assert shapes.tests_for(f"program.cpp:{otherwise}:13:") == [5]
    assert shapes.tests_for(f"program.cpp:{line_of('return x + x')}", "scale(int)") == [1, 4]
    assert shapes.tests_for(f"program.cpp:{line_of('int scale')}-{line_of('never')}") == [4, 5]
    assert shapes.tests_for((shapes.path.parent / "program").resolve().with_suffix(".cpp")) == [
        0, 1, 2, 3, 4, 5]
    unreached = shapes.ask("tests-for", f"program.cpp:{line_of('never')}")
    assert (unreached.stdout, unreached.stderr) == ("", "covfarm: no test reaches it\n")
    comment = line_of("// nothing")
    for place, message in {f"program.cpp:{comment}": f"the next line with some is {comment + 1}",
                           "program.cpp:99999999999": "none follows", "gram.cpp": "no function",
                           "program.cpp:9-3": "comes before"}.items():
        assert message in shapes.ask("tests-for", place, expect=2).stderr


def test_a_file_name_that_fits_twice_is_refused(covfarm, build):
    program = build({"a/u.c": "int b(void);\nint main(int n, char **v) { return *v[1] & b(); }\n",
                     "b é/u.c": "int b(void) { return 0; }\n"})
    index = Index(covfarm, program, 1)
    refusal = index.ask("tests-for", "u.c", expect=2).stderr
    assert "/a/u.c" in refusal and "/b é/u.c" in refusal
    assert index.tests_for("b é/u.c:1") == [0]


def test_a_function_is_found_within_its_file(covfarm, build):
    program = build({
        "a.cpp": "int f(int), f(long), g(int);\nint main(int, char **v) {\n"
                 "  return *v[1] == '0' ? f(0) : *v[1] == '1' ? f(0L) : g(0);\n}\n",
        "b.cpp": "int f(int x) { return x; }\nint idle() { return 0; }\n",
        "c.cpp": "int f(long x) { return x; }\nstatic int h() { return 0; }\n"
                 "namespace n { int k() { return h(); } }\nint g(int) { return n::k(); }\n"},
        language="cpp")
    index = Index(covfarm, program, 3)
    for place, tests in {"f": [0, 1], "b.cpp:f": [0], "c.cpp:f": [1], "c.cpp:f(long)": [1],
                         "c.cpp:h": [2], "c.cpp:n::k": [2], "c.cpp:::g": [2],
                         "a.cpp:main": [0, 1, 2], "b.cpp:idle": []}.items():
        assert index.tests_for(place) == tests, place
    for place in ("b.cpp:g", "c.cpp:idle", "a.cpp:", "a.cpp:mian"):
        assert ".cpp has no function" in index.ask("tests-for", place, expect=2).stderr


def test_without_a_mapping_functions_are_still_known(covfarm, build):
    index = Index(covfarm, build(SHAPES, language="cpp", instrument=["-fprofile-generate"]), 3)
    assert index.job.problems("no-lines")
    assert index.tests_for("twice") == [1, 2]
    assert "lines are unknown" in index.ask("tests-for", "main").stderr
    assert "no coverage mapping" in index.ask("tests-for", "program.cpp:9", expect=2).stderr


def test_only_the_final_attempt_counts(covfarm, marker):
    flaky = f"if test -e tried; then {marker} 1; else touch tried; {marker} 0 fail; fi"
    covfarm.run([flaky], "--retries", 1, "--per-test", "tests.index", expect=0)
    assert markers_for(covfarm, "mark_0") == []
    assert markers_for(covfarm, "mark_1") == [flaky]


def test_the_bytes_depend_on_neither_workers_nor_capture(covfarm, marker, tmp_path):
    # Enough tests for sets of both forms: every third one, and a few in a row.
    tests = [f"{marker} {number % 3} && {marker} {3 + number // 5} # {number:02}"
             for number in range(70)]
    covfarm.run(tests, "--per-test", "tests.index", expect=0)
    covfarm.run(tests[::-1], "--per-test", "other.index", "--workers", 3, "--raw-files", expect=0)
    assert (tmp_path / "tests.index").read_bytes() == (tmp_path / "other.index").read_bytes()
    assert markers_for(covfarm, "mark_1") == sorted(tests[1::3])
    assert markers_for(covfarm, "mark_16") == sorted(tests[65:])


def test_a_farm_keeps_it_through_a_lost_worker_and_a_restart(farm, covfarm, marker, tmp_path):
    farm.start_coordinator("--lease", 1)
    first = farm.start_worker(env={"MARK": 1})
    tests = [f"{marker} 0", f"{marker} $MARK; {held(tmp_path, 1)}"]
    job = farm.detach(tests, "--per-test", "tests.index")
    farm.await_start(1)
    farm.await_passed(job, 1)
    first.stop(signal.SIGKILL)
    farm.coordinator.stop(signal.SIGKILL)
    farm.start_coordinator("--lease", 1)
    farm.start_worker(env={"MARK": 2})
    wait_until(lambda: len((tmp_path / "started.1").read_text().split()) == 2)
    farm.release()
    farm.client("wait", job, "--per-test", "tests.index", expect=0)
    assert [markers_for(covfarm, f"mark_{n}") for n in range(3)] == [tests[:1], [], tests[1:]]

    plain = farm.detach(tests[:1])
    assert "without --per-test" in farm.client("wait", plain, "--per-test", "x", expect=2).stderr


def test_an_incomplete_job_says_so_and_spares_the_earlier_index(farm, covfarm, marker, tmp_path):
    (tmp_path / "tests.index").write_text("last night's")
    farm.start_coordinator()
    farm.start_worker()
    job = farm.detach([f"{marker} 0", held(tmp_path, 1)], "--per-test", "tests.index")
    farm.await_passed(job, 1)
    farm.client("cancel", job, expect=0)
    farm.client("wait", job, "--per-test", "tests.index", expect=3)
    assert (tmp_path / "tests.index.earlier").read_text() == "last night's"
    answer = covfarm("tests-for", "--per-test", "tests.index", "main", expect=3)
    assert answer.stdout == f"{marker} 0\n"
    assert "1 more may reach it" in answer.stderr and "incomplete job" in answer.stderr


def test_a_narrowed_job_says_so_and_spares_the_whole_index(covfarm, marker, tmp_path):
    (tmp_path / "covfarm.conf").write_text("[job]\nper-test = tests.index\n")
    tests = [f"{marker} 0", f"{marker} 1"]
    covfarm.run(tests, expect=0)
    whole = (tmp_path / "tests.index").read_bytes()
    covfarm.run(tests, "--filter", "1$", expect=0)
    assert (tmp_path / "tests.index.earlier").read_bytes() == whole
    answer = covfarm("tests-for", "main", expect=0)
    assert answer.stdout == f"{marker} 1\n" and "knows only the 1 " in answer.stderr


def test_a_damaged_index_never_gives_a_wrong_answer(shapes):
    whole = shapes.path.read_bytes()
    right = shapes.ask("tests-for", "area", "program.cpp:14").stdout
    refused = 0
    for place in range(20, len(whole), len(whole) // 16):
        shapes.path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1:])
        answer = shapes.ask("tests-for", "area", "program.cpp:14", expect=None)
        assert (answer.code, answer.stdout) in ((0, right), (3, ""))
        refused += answer.code == 3
    assert refused > 8
    for content, code, message in ((whole[:-9], 3, "cut short"), (b"", 2, "not a per-test index"),
                                   (whole[:16] + b"\7" + whole[17:], 2, "version 7")):
        shapes.path.write_bytes(content)
        assert message in shapes.ask("tests-for", "main", expect=code).stderr
