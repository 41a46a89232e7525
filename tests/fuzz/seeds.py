"""seed_NAME(build) yields the first inputs of fuzz_NAME.c. `build` is support.Builder."""
import json
import struct
import subprocess

from actor import place_actor
from samples import CPP, IR, llvm, sample
from support import COVERAGE, DEFAULT_PRODUCER, ROOT, llvm_tool, reference_run, tool

CELLS = [("coverage", "clang-14"), ("ir-32", "clang-16"), ("mcdc", "clang-19"),
         ("single-byte", "clang-19"), ("temporal", "clang-19"), ("vtables", "clang-22"),
         ("context-sensitive", "clang-22")]
# With compressed names, nearly every mutation would only break a checksum.
PLAIN_NAMES = llvm("-enable-name-compression=false")


def pair(first, second):
    """For fuzz_split."""
    return struct.pack("<I", len(first)) + first + second


def seed_raw(build):
    files = [sample(build, *cell).files[-1].read_bytes() for cell in CELLS]
    program = build(CPP, *PLAIN_NAMES, *llvm("-enable-vtable-value-profiling"), language="cpp",
                    instrument=IR)
    plain = next(reference_run([program], program.parent).rglob("*.profraw")).read_bytes()
    return [*files, plain, plain + plain, files[0] + files[2]]


seed_module = seed_raw


def seed_indexed(build):
    return [sample(build, *cell).indexed.read_bytes() for cell in CELLS]


def seed_text(build):
    for cell in CELLS:
        each = sample(build, *cell)
        yield pair(*(tool(llvm_tool("llvm-profdata", each.producer), "merge", "--text", "-o", "-",
                          profile).encode() for profile in (each.indexed, each.files[0])))


def small_library(build, *flags):
    """Without the runtime, which would be most of the file."""
    source = "#define BOTH(a, b) (a && b)\nint f(int a, int b) { return BOTH(a, b) ? a : 2; }\n"
    return build(source, "-shared", "-nostdlib", "-noprofilelib", "-fuse-ld=lld", "-fPIC",
                 "-fcoverage-mcdc", *flags, instrument=COVERAGE)


def seed_binary(build):
    for flags in (["-m32"], [*PLAIN_NAMES, *llvm("-profile-correlate=binary")],
                  ["-g", *llvm("-profile-correlate=debug-info")]):
        yield small_library(build, *flags).read_bytes()


def seed_fingerprints(build):
    source = """long __llvm_profile_raw_version = 10;
                static const char *const words[] = {"one", "two"};
                static __thread int last;
                void use(const char *, double), tidy(int *);
                int f(int i) {
                    __attribute__((cleanup(tidy))) int guard = i;
                    switch (i) { case 0: use("a", 1.5); case 1: use(words[last], 2);
                                 case 2: last++; case 3: use("b", i); case 4: last--; }
                    return last;
                }
                __attribute__((destructor)) static void finish(void) { f(1); }"""
    for target in ("x86_64-linux-gnu", "aarch64-linux-gnu"):
        yield build(source, "-fexceptions", "-O1", f"--target={target}", "-shared", "-nostdlib",
                    "-noprofilelib", "-fuse-ld=lld", "-fPIC", "-Wl,--emit-relocs",
                    instrument=COVERAGE).read_bytes()


def section(binary, name):
    dump = binary.with_name(name)
    tool(llvm_tool("llvm-objcopy"), f"--dump-section={name}={dump}", binary, "/dev/null")
    return dump.read_bytes()


def seed_mapping(build):
    for binary in (small_library(build, *PLAIN_NAMES), sample(build, "mcdc").program,
                   sample(build, "coverage", "clang-14").program):
        yield pair(section(binary, "__llvm_covmap"), section(binary, "__llvm_covfun"))


def seed_spool(build):
    """What the capture library leaves of a few processes, as a template and a journal."""
    def run_in(folder):
        for part in ("0", "lib/any", "templates"):
            (folder / part).mkdir(parents=True)
        tool(DEFAULT_PRODUCER, "-shared", "-fPIC", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", "-o",
             folder / "lib/any/capture.so", *ROOT.glob("worker/capture/preload/*.c"))
        (folder / "settings").write_bytes(struct.pack("=q?", 2**63 - 1, True))
        place_actor(build, folder, instrument=IR)

    folder = build.once("spool", run_in)
    variables = {"LD_PRELOAD": f"{folder}/0/../lib/any/capture.so",
                 "LLVM_PROFILE_FILE": f"{folder}/0/%p-%m.profraw"}
    for command in ("./actor red; ./actor blue _exit", "./actor red [ green exit ] red _exit",
                    "./actor red [ blue exec true ] abort", "env -i ./actor; ./actor rename own"):
        (folder / "0/journal").write_bytes(b"")
        subprocess.run(command, shell=True, cwd=folder, env=variables, capture_output=True)
        template = next(file for file in (folder / "templates").iterdir() if not file.suffix)
        yield pair(template.read_bytes(), (folder / "0/journal").read_bytes())


def encoded(kind, text):
    return subprocess.run(["protoc-c", f"--encode={kind}", "proto/wire.proto"], cwd=ROOT,
                          input=text.encode(), stdout=subprocess.PIPE, check=True).stdout


def seed_inputs(build):
    """A stored record, a trace, and a loader's cache."""
    def entry(kind, path):
        return struct.pack("=BBBxIQQ16s", kind, 1, 1, 40, 7, 0, path)

    yield (b"\1" + bytes(48) + b"\1TZ\0" + bytes(8) + b"\3\0/a/b\0\x21" + bytes(8)
           + b"\3c\0\4\0libc.so.6\0\x81\1" + bytes(8))
    yield b"".join(entry(kind, path) for kind, path in (
        (14, b"/bin/sh"), (16, b"/bin/sh"), (10, b"/a"), (1, b"/a/b"), (2, b"/own/../c")))
    yield (b"glibc-ld.so.cache1.1" + struct.pack("<I24x", 1) + struct.pack("<III12x", 3, 73, 72)
           + b"/libc.so.6\0")


def seed_message(build):
    for kind, text in (("Results", 'results { index: 1 output: "a" problems { kind: "b" } }'),
                       ("Counts", 'modules { path: "/a" processes: 2 counts: "\\1\\5\\0\\0\\0" }'),
                       ("Request", "poll {}"), ("Reply", "refusal {}")):
        yield encoded(kind, text)


def seed_kept(build):
    """A test's record, and a file whose one record is an lz4 block of three literal bytes."""
    files = [("a", "FOLDER", ""), ("a/b", "LINK", "./c.."), ("a/..c", "PROGRAM", "x"),
             ("d", "LINK", "a"), ("e.", "FOLDER", ""), ("e./b", "FILE", "")]
    yield encoded("KeptTest", " ".join(
        f'files {{ path: "{path}" kind: KEPT_{kind} content: "{content}" }}'
        for path, kind, content in files))
    yield b"covfkept" + struct.pack("<III", 1, 8, 3) + b"\x30" + encoded("KeptTest", 'name: "t"')


def seed_suites(build):
    def test(name, **properties):
        return {"name": name, "command": ["true"],
                "properties": [{"name": key, "value": value} for key, value in properties.items()]}

    tests = [test("a", FIXTURES_SETUP=["f"], DEPENDS=["b"]),
             test("b", FIXTURES_REQUIRED=["f"], DEPENDS=["a"]),
             test("c", FIXTURES_CLEANUP=["f"], DEPENDS=["a", "b"])]
    texts = [json.dumps({"tests": tests}),
             '{"testsuites":[{"name":"T/a-b","testsuite":[{"name":"x"},{"name":"x"}]}]}',
             "a::b: test\nc: benchmark\n", r"^a{2}[^]\[]\d\.(b|c)*$",
             "ccache c++ -MD -MF a.d -Xclang -include-pch -Xclang a.pch -Xclang -include "
             "-Xclang a.h -fmodules-cache-path=m -mllvm -o -c a.c -oa.o"]
    return [text.encode() for text in texts]


def seed_manifest(build):
    def manifest(index, build_id):
        return json.dumps({"version": 1,
                           "shard": {"index": index, "count": 3, "suite": "s", "directory": "/b"},
                           "complete": True, "profile": "99aa06d3014798d86001c324468d497f",
                           "modules": [{"path": "/b/cc", "build": build_id}]},
                          separators=(",", ":")).encode()

    return [pair(manifest(1, "a"), manifest(index, "b")) for index in (1, 3)]


def seed_report(build):
    def report(root, covered):
        share = {"covered": covered, "count": 4}
        return json.dumps({"report_version": 1, "title": "a", "incomplete": False, "files": [
            {"path": f"{root}/{name}", "summary": {"lines": share}, "functions": {"f|`": share}}
            for name in ("a.c", "lib/b.c", "lib/deep/er/c.c")]}, separators=(",", ":")).encode()

    return [pair(report("/a", 1), report(root, 2)) for root in ("/a", "/b/c", "")]


def seed_program(build):
    for flags in ([], ["-m32"]):
        yield build("int main(void) {}", *flags, instrument=()).read_bytes()[:1024]
    yield from (b"#!/usr/bin/env -S python3 -u\n", b"MZ" + bytes(58) + b"\x40\0\0\0PE\0\0")


def seed_tree(build):
    file = b"\1a\0" + struct.pack("<HBq", 0o644, 5, 10**18)
    folder = b"\2b\0" + struct.pack("<H", 0o755)
    return [b"\1\0text", b"\2\2" + bytes(32), b"\3\0\3..a\0../..\0",
            b"\3\2" + bytes(32) + file + folder + b"\3c\0a\0"]


def seed_patch(build):
    return [b'diff --git "a/\\303\\251.c" "b/\\303\\251.c"\nindex 1..2\n--- "a/\\303\\251.c"\n'
            b'+++ "b/\\303\\251.c"\n@@ -1,3 +1,3 @@ f\n a\n-case \'x\': /* b */ g("\\"");\n'
            b"+#if A // c\n\n\\ No newline at end of file\n",
            b"diff --git a/x y b/z\nrename from x y\nrename to z\ndiff --git a/n b/n\n"
            b"new file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+{\n",
            b"Only in a: b\r\nBinary files a/c and b/c differ\r\n--- d.orig\t2020\r\n+++ d\r\n"
            b"@@ -4 +3,0 @@\r\n-x => 1,\r\n"]


def seed_function_query(build):
    return [pair(b"Square::operator<(geo::Square const&)", b"a.cpp:_ZNK3geo6SquareltERKS0_"),
            pair(b"twice<int>", b"_ZN3geo5twiceB5cxx11IiEET_S1_"),
            pair(b"<Meter as Show>::show", b"_RNvXCs1_1pNtB2_5MeterNtB2_4Show4show")]


def seed_probe_map(build):
    """One function with a branch, a skipped line, a gap and an empty region."""
    areas = [(4, 1, 0, 8, 0, 1), (0, 1, 9, 8, 2, 2), (0, 2, 9, 2, 4, 3), (2, 3, 1, 0, 9, 0),
             (3, 4, 4, 1, 5, 4), (1, 5, 5, 0, 9, 4), (0, 5, 9, 0, 9, 4)]
    return [pair(bytes([0, 1, 0b1011]), struct.pack("<I16x", 1) + b"\2\4\1\1/a.c\0"
                 + b"".join(bytes([0, *area]) for area in areas))]


def seed_per_test(build):
    """Two sets, the tests, the functions, one source and the root."""
    def at(block):
        return bytes([0x80, 4 * block])

    blocks = [b"T\0\1", b"B\3", b"\2s :: t.s\0\5\0cc t.s\0\7\1", b"f\0\2" + at(1) + at(2),
              b"\1\1\5\1" + at(2) + b"\1\1\1" + at(2) + b"\2\0\0\1\2\1" + at(1),
              b"\1\0\0" + at(3) + at(4) + b"/a.c\0" + at(5)]
    return [b"".join(bytes([number >= 2, len(block)]) + block
                     for number, block in enumerate(blocks))]


def seed_bundle(build):
    """Two shards, and two files that have one function in two builds."""
    def hashes(*numbers):
        return b"".join(bytes([number]) + bytes(15) for number in numbers)

    def mapping(*flags):
        """Of a library's one function, whose numbers each fit a byte."""
        record = section(small_library(build, *flags), "__llvm_covfun")
        encoded = record[28:28 + struct.unpack_from("<I", record, 8)[0]]
        body = encoded[1 + encoded[0]:]
        return b"\1f\0" + record[:8] + record[12:20] + bytes([0, encoded[0], len(body)]) + body

    def file(path, *mappings):
        return (path + b"\0\0" + hashes(0) + b"\1\2" * 5 + bytes([len(mappings)])
                + b"".join(b"\0" + hashes(number, 5, 6) for number in mappings))

    root = (b"\2" + hashes(0, 1, 2, 0) * 2 + b"\1/p\0ab\0\1a warning\0\2" + file(b"/a.c", 3, 4, 3)
            + file(b"/b.c", 3))
    blocks = [root, b'{"shard":{"index":1,"count":2}}', b"t\0\1PASS\0\7\1", mapping(),
              mapping("-fno-coverage-mcdc"), b"\4\7\3\2\1\1\7", b"\1\1\3\2\0\5\1\1\0\x09\5\0"]
    table = b"covfarm bundle\r\n" + struct.pack("<II16sQQ", 1, 1, hashes(1), 1, 1)
    return [b"".join(struct.pack("<H", len(block)) + block for block in blocks), table + bytes(17)]


def seed_reuse(build):
    """A layout of two functions with counters, a bitmap and a value site, and counts for it."""
    layout = (bytes(8) + b"\2\5\1\1" + struct.pack("<8Q", 1, 2, 3, 4, 5, 6, 7, 8)
              + b"\0\2\0\1\0\0\0\0" + b"\0\3\0\0\0\1\0\0")
    return [pair(layout, b"\1\7\3\x81\1\0" + b"\1\3\0" + b"\1\1\4\2\0"),
            pair(b"\1\7\2\7\1\3\0", b"\3\1\3\2\x33\x09\5\0\0"),
            pair(layout, b"\x08\1\x12\6\n\1t\x1a\1x")]
