"""Raw profiles of Windows and Darwin programs. Those programs cannot run here, so the real compiler
and linker make their sections, and the test writes them out as that system's runtime does."""
import re
import struct
from dataclasses import dataclass

import pytest

from samples import CPP, as_text
from support import llvm_tool, tool

# The runtime finds each section between two markers. Before the records, the marker is a record.
WINDOWS_MARKERS = "".join(
    f'__attribute__((used, aligned({align}), section("{name}${end}"))) {kind} '
    f"char marker_{name[1:]}_{end}[{size}] = {{0}};\n"
    for name, kind, size, align in [(".lprfd", "", "RECORD", 8), (".lprfc", "", 1, 1),
                                    (".lprfb", "", 1, 1), (".lprfn", "const", 1, 1)]
    for end in "AZ")
DARWIN_PAGE = 16384


@dataclass
class Section:
    address: int
    content: bytes

    def between_markers(self, size):
        return Section(self.address + size, self.content[size:-size])


def sections_of(program):
    image = program.read_bytes()
    found = {}
    for text in tool("llvm-readobj-19", "--sections", program).split("Section {")[1:]:
        field = dict(re.findall(r"^ +(\w+): (\S+)", text, re.MULTILINE))
        address, size, offset = (int(field.get(coff) or field[macho], 0) for coff, macho in [
            ("VirtualAddress", "Address"), ("VirtualSize", "Size"), ("PointerToRawData", "Offset")])
        found[field["Name"]] = Section(address, image[offset:offset + size])
    return found


def raw_profile(version, records, counters, bitmap, names, *, delta_bits=64, page=8):
    """Every counter gets another count. Continuous mode pads the counters to whole pages."""
    count = -(-len(counters.content) // 8)
    skew = -counters.address % 8
    counts = (bytes(skew) + struct.pack(f"<{count}Q", *range(900, 900 - count, -1)))[:8 * count]
    bits = b"\x15" * len(bitmap.content)
    deltas = [(each.address - records.address) % 2**delta_bits for each in (counters, bitmap)]
    record_size, header_size = (48, 88) if version == 8 else (64, 128)
    before = -(header_size + len(records.content)) % page
    after, after_bits = -len(counts) % page, -len(bits) % page
    words = [0xff6c70726f667281, version, 0, len(records.content) // record_size, before, count,
             after]
    if version == 8:
        words += [len(names.content), deltas[0], names.address, 1]
        bits, after_bits = b"", 0
    else:
        words += [len(bits), after_bits, len(names.content), *deltas, names.address, 0, 0, 2]
    return b"".join([struct.pack(f"<{len(words)}Q", *words), records.content, bytes(before), counts,
                     bytes(after), bits, bytes(after_bits), names.content,
                     bytes(-len(names.content) % page)])


def link(build, producer, target, source, linker):
    unit = build(source, "-c", "-O1", "-fno-rtti", "-fno-exceptions", f"--target={target}",
                 *(["-fcoverage-mcdc"] if producer != "clang-14" else []), producer=producer,
                 language="cpp", name="program.o")
    folder = build.once(f"linked {unit}", lambda folder: tool(*linker, unit, cwd=folder))
    return sections_of(folder / "program")


def windows_profile(build, producer, version):
    record = 48 if version == 8 else 64
    markers = WINDOWS_MARKERS.replace("RECORD", str(record))
    found = link(build, producer, "x86_64-pc-windows-msvc",
                 f'{CPP}extern "C" {{ int __llvm_profile_runtime;\n{markers}}}',
                 ["lld-link-19", "/entry:main", "/nodefaultlib", "/force:unresolved",
                  "/out:program"])
    counters = found[".lprfc"].between_markers(1)
    assert counters.address % 8 == 1
    return raw_profile(version, found[".lprfd"].between_markers(record), counters,
                       found[".lprfb"].between_markers(1), found[".lprfn"].between_markers(1),
                       delta_bits=32)


def darwin_profile(build, producer, version, page=8):
    found = link(build, producer, "arm64-apple-macos13", CPP,
                 ["ld64.lld-19", "-arch", "arm64", "-platform_version", "macos", "13", "13",
                  "-undefined", "dynamic_lookup", "-o", "program"])
    return raw_profile(version, found["__llvm_prf_data"], found["__llvm_prf_cnts"],
                       found.get("__llvm_prf_bits", Section(0, b"")), found["__llvm_prf_names"],
                       page=page)


SYSTEMS = {"windows": windows_profile, "darwin": darwin_profile,
           "darwin-continuous": lambda *arguments: darwin_profile(*arguments, DARWIN_PAGE)}


@pytest.mark.parametrize("producer, version", [("clang-14", 8), ("clang-19", 10)])
@pytest.mark.parametrize("system", SYSTEMS)
def test_equals_llvm_profdata(covfarm, build, tmp_path, system, producer, version):
    """The second file holds two profiles, as that of a program with a library does."""
    raw = SYSTEMS[system](build, producer, version)
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/one.profraw").write_bytes(raw)
    (tmp_path / "raw/two.profraw").write_bytes(raw * 2)
    covfarm("merge", "-o", "ours", "raw", expect=0)
    tool(llvm_tool("llvm-profdata", producer), "merge", "-o", "theirs", "raw", cwd=tmp_path)
    text = as_text(tmp_path / "ours", producer, [])
    assert text == as_text(tmp_path / "theirs", producer, [])
    assert "\n2700\n" in text and ("Bitmap" in text) == (version == 10)


def test_counters_that_are_merely_misplaced_are_still_damage(covfarm, build, tmp_path):
    raw = bytearray(darwin_profile(build, "clang-19", 10))
    struct.pack_into("<Q", raw, 80, (struct.unpack_from("<Q", raw, 80)[0] - 7) % 2**64)
    (tmp_path / "bad.profraw").write_bytes(raw)
    refused = covfarm("merge", "-o", "ours", "bad.profraw")
    assert refused.code != 0 and "points outside its counters" in refused.stderr
