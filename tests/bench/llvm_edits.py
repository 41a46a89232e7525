"""Edits to LLVM 14, and a scratch build of one tool that takes them, outside LLVM's own tree."""
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import require
from support import tool


@dataclass(frozen=True)
class Edit:
    kind: str
    source: str  # the name of the file to compile
    old: str  # its first occurrence is replaced
    new: str
    header: str = None  # the file to edit, if that is not the source; no other source may use it


USING = "using namespace llvm;"
EDITS = [
    Edit("Blank lines", "MCSymbolELF.cpp", "namespace llvm {", "\n\n\nnamespace llvm {"),
    Edit("A message", "AsmLexer.cpp", "invalid sign in float", "bad sign in float"),
    Edit("A new statement", "LEB128.cpp", "bool IsMore;", "bool IsMore; if (!Value) return 1;"),
    Edit("A constant", "SourceMgr.cpp", "TabStop = 8", "TabStop = 4"),
    Edit("A character", "MCSectionELF.cpp", "OS << 'G'", "OS << 'g'"),
    Edit("A macro", "MD5.cpp", "((x) ^ (y) ^ (z))", "((x) ^ (y) ^ ~(z))"),
    Edit("A string in a table", "MCSectionMachO.cpp", '"cstring_literals"', '"cstring_literalz"'),
    Edit("An unused function", "MCValue.cpp", USING, USING + " int unused(int X) { return -X; }"),
    Edit("A new `cl::opt`", "MCValue.cpp", USING,
         f'#include "llvm/Support/CommandLine.h"\n{USING} static cl::opt<bool> Extra("extra");'),
    Edit("A field's first value", "MCAsmInfoCOFF.cpp", "UseLogicalShr = false",
         "UseLogicalShr = true"),
    Edit("A header's inline function", "Unicode.cpp", "return std::binary_search(",
         "return C != 0x10FFFF && std::binary_search(", "include/llvm/Support/UnicodeCharRanges.h"),
    Edit("A string in a switch", "X86InstPrinterCommon.cpp", '"unord"', '"unorb"'),
    Edit("A comparison", "MCSectionCOFF.cpp", "if (COMDATSymbol)", "if (!COMDATSymbol)"),
    Edit("An enumerator", "MCSymbolELF.cpp", "BindingSet_Shift = 12", "BindingSet_Shift = 13"),
    Edit("An alignment", "StringTableBuilder.cpp", "alignTo(Size, 4)", "alignTo(Size, 16)"),
    Edit("A number in a table", "Unicode.cpp", "0x0300, 0x036F", "0x0300, 0x036E"),
    Edit("A lost `case`", "MCAsmInfoDarwin.cpp", "case MachO::S_8BYTE_LITERALS:", ""),
    Edit("A new branch", "NativeFormatting.cpp", "unsigned Nibbles =",
         "if (N == 0xFEEDFACE1234) S.flush(); unsigned Nibbles ="),
    Edit("A string's tail", "MCSectionELF.cpp", '"preinit_array"', '"preinit_arrays"'),
    Edit("A crash", "LEB128.cpp", "unsigned Size = 0;",
         "if (Value > 127) __builtin_trap(); unsigned Size = 0;"),
    Edit("A macro that fills a table", "MCSectionMachO.cpp", "{ MachO::ENUM,",
         "{ MachO::ENUM & ~MachO::S_ATTR_NO_DEAD_STRIP,"),
    Edit("A type", "NativeFormatting.cpp", "size_t W =", "unsigned char W ="),
    Edit("A jump table", "X86InstPrinterCommon.cpp", 'case    0: O << "o";  break;\n  case    1:',
         'case    1: O << "o";  break;\n  case    0:'),
    Edit("A deleted statement", "MCAsmInfoDarwin.cpp", "HasAggressiveSymbolFolding = false;", ""),
    Edit("A renamed function", "StringTableBuilder.cpp", USING,
         USING + "\n#define charTailAt characterFromEnd"),
    Edit("A static initialiser", "MD5.cpp", USING,
         USING + " static volatile int Seed = 1; int Started = Seed + 1;"),
    Edit("A message", "AsmLexer.cpp", "unterminated comment", "endless comment"),
    Edit("A mask", "FormattedStream.cpp", "(8 - (Column & 0x7)) & 0x7", "(4 - (Column & 3)) & 3"),
    Edit("An override's result", "MCSectionCOFF.cpp", "getKind().isText()", "false"),
    Edit("A message", "SourceMgr.cpp", '"Included from "', '"Included by "'),
]


class ScratchBuild:
    """A build folder that lit accepts, with one tool of its own. Other tools are links."""

    def __init__(self, original, scratch, name="llvm-mc"):
        self.original, self.scratch, self.folder = original, scratch, scratch / "llvm/build"
        self.program = self.folder / "bin" / name
        for part in ("bin", "test"):
            (self.folder / part).mkdir(parents=True)
        (scratch / "llvm/src").symlink_to(original.parent / "src")
        for file in ("bin/llvm-lit", "test/lit.site.cfg.py"):  # their paths are relative
            shutil.copy(original / file, self.folder / file)
        for program in (original / "bin").iterdir():
            if program.name not in ("llvm-lit", name):
                (self.folder / "bin" / program.name).symlink_to(program)
        self.commands = tool("ninja", "-t", "commands", f"bin/{name}", cwd=original).splitlines()
        self.edits = []  # in force, each with its object file
        self.link()

    def compiler_for(self, source):
        """The command's words up to its outputs, and the source's path."""
        words, = (shlex.split(line) for line in self.commands if line.endswith(f"/{source}"))
        return words[:words.index("-MD")], words[-1]

    def apply(self, edit):
        """Clang reads the edited copies under the originals' names, as after an edit in place."""
        compiler, source = self.compiler_for(edit.source)
        texts = {}
        for each in [each for each, _ in self.edits if each.source == edit.source] + [edit]:
            path = self.original.parent / "src/llvm" / (each.header or source)
            text = texts.get(path) or path.read_text()
            require(each.old in text, f"{path} lacks {each.old!r}")
            texts[path] = text.replace(each.old, each.new, 1)
        for path, text in texts.items():
            (self.scratch / path.name).write_text(text)
            compiler += ["-Xclang", "-remap-file", "-Xclang", f"{path};{self.scratch / path.name}"]
        output = self.scratch / f"edit-{len(self.edits)}/{edit.source}.o"
        output.parent.mkdir(exist_ok=True)
        subprocess.run([*compiler, "-c", source, "-o", output], check=True)
        self.edits.append((edit, output))
        self.link()

    def forget_last_edit(self):
        """The program keeps it until the next edit."""
        self.edits.pop()

    def link(self):
        """Edited objects replace their members in copies of the libraries, so the order stays."""
        words = shlex.split(self.commands[-1].split(" && ")[1].replace(r"\$", "$"))
        words[words.index("-o") + 1] = self.program
        for source, output in {edit.source: output for edit, output in self.edits}.items():
            library, = re.findall(rf"qc (\S+\.a) .*/{source}\.o ", "\n".join(self.commands))
            copy = self.scratch / Path(library).name
            if library in words:
                shutil.copy(self.original / library, copy)
                words = [copy if word == library else word for word in words]
            tool("llvm-ar-19", "r", copy, output)
        subprocess.run([*words, "-Wl,--emit-relocs"], cwd=self.original, check=True)
