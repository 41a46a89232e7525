#!/usr/bin/python3
"""`llvm-profdata merge` of LLVM 23, made of that release's own reader and writer.

clang 23 is packaged with libLLVM, but without LLVM's tools and headers. So this calls the library
by its symbols, and hands it zeroed memory for the objects whose layout it need not know.
"""
import argparse
import os
import shutil
import sys
from ctypes import (CDLL, CFUNCTYPE, Structure, addressof, c_char_p, c_int, c_uint32, c_uint64,
                    c_void_p, cast, create_string_buffer)
from pathlib import Path

LLVM = CDLL(str(Path(shutil.which("clang-23")).resolve().parents[1] / "lib/libLLVM.so.23.1"))
WRITER_KIND_OFFSET = 0x1498  # of InstrProfWriter::ProfileKind, which only an inline function sets
BINARY_ID_SIZE = 40  # SmallVector<unsigned char, 10>
END_OF_FILE = "end of File"
RAW_READER = "4llvm18RawInstrProfReaderImE"
CORRELATORS = {"debug_info": 1, "binary_file": 2}
kept = []


class Pair(Structure):
    """A StringRef, ArrayRef or function_ref."""
    _fields_ = [("first", c_uint64), ("second", c_uint64)]


class Result(Structure):
    """Room for anything that is returned through memory: an Error, an Expected, a string."""
    _fields_ = [("word", c_uint64 * 4)]


def memory(content):
    kept.append(create_string_buffer(content))
    return addressof(kept[-1])


def words(address, count):
    return list((c_uint64 * count).from_address(address))


def symbol(name):
    return cast(LLVM[name], c_void_p).value


def call(function, *arguments, returns=Result):
    address = symbol(function) if isinstance(function, str) else function
    types = [Pair if isinstance(each, Pair) else c_uint64 for each in arguments]
    return CFUNCTYPE(returns, *types)(address)(*arguments)


def virtual(reader, raw_method):
    """The reader's own method, from the slot that the raw reader's has."""
    slot = words(symbol(f"_ZTVN{RAW_READER}E") + 16, 40).index(symbol(raw_method))
    return words(words(reader, 1)[0], slot + 1)[slot]


def describe(error):
    return CFUNCTYPE(c_char_p, c_uint64)(symbol("LLVMGetErrorMessage"))(error).decode()


def check(result):
    if result.word[0]:
        sys.exit(describe(result.word[0]))


def expect(result):
    if result.word[1] & 1:
        sys.exit(describe(result.word[0]))
    return result.word[0]


def twine(text):
    c_string, empty = 3, 1
    return memory(memory(os.fsencode(text)).to_bytes(32, "little") + bytes([c_string, empty]))


def correlator_of(options):
    for option, kind in CORRELATORS.items():
        if path := getattr(options, option):
            name = os.fsencode(path)
            correlator = expect(call(
                "_ZN4llvm19InstrProfCorrelator3getENS_9StringRefENS0_18ProfCorrelatorKindEPKNS_6"
                "object14BuildIDFetcherENS_8ArrayRefINS_11SmallVectorIhLj10EEEEE",
                Pair(memory(name), len(name)), kind, 0, Pair(0, 0)))
            check(call("_ZN4llvm23InstrProfCorrelatorImplImE20correlateProfileDataEi",
                       correlator, 0))
            return correlator
    return 0


@CFUNCTYPE(None, c_uint64, c_uint64)
def on_warning(_, error):
    print(describe(words(error, 1)[0]), file=sys.stderr, flush=True)
    os._exit(1)


def add_file(writer, path, correlator):
    reader = expect(call(
        "_ZN4llvm15InstrProfReader6createERKNS_5TwineERNS_3vfs10FileSystemEPKNS_19InstrProfCorrela"
        "torEPKNS_6object14BuildIDFetcherENS7_18ProfCorrelatorKindESt8functionIFvNS_5ErrorEEE",
        twine(path), call("_ZN4llvm3vfs17getRealFileSystemEv").word[0], correlator, 0, 0,
        memory(32)))
    c_uint32.from_address(writer + WRITER_KIND_OFFSET).value |= call(
        virtual(reader, f"_ZNK{RAW_READER}14getProfileKindEv"), reader, returns=c_int)
    read = virtual(reader, f"_ZN{RAW_READER}14readNextRecordERNS_20NamedInstrProfRecordE")
    while not (error := call(read, reader, record := memory(1024)).word[0]):
        call("_ZN4llvm15InstrProfWriter9addRecordEONS_20NamedInstrProfRecordEmNS_12function_refIFv"
             "NS_5ErrorEEEE", writer, record, 1, Pair(cast(on_warning, c_void_p).value, 0),
             returns=None)
    if (message := describe(error)) != END_OF_FILE:
        sys.exit(f"{path}: {message}")
    check(call(virtual(reader, f"_ZN{RAW_READER}13readBinaryIdsERSt6vectorINS_11SmallVectorIhLj10"
                               "EEESaIS4_EE"), reader, ids := memory(24)))
    begin, end = words(ids, 2)
    call("_ZN4llvm15InstrProfWriter12addBinaryIdsENS_8ArrayRefINS_11SmallVectorIhLj10EEEEE", writer,
         Pair(begin, (end - begin) // BINARY_ID_SIZE), returns=None)


def input_files(options):
    listed = options.f.read_text().splitlines() if options.f else []
    for path in [*options.inputs, *(Path(line.removeprefix("1,")) for line in listed)]:
        yield from sorted(path.iterdir()) if path.is_dir() else [path]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("command", choices=["merge"])
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("-f", type=Path)
    parser.add_argument("-j", choices=["1"])
    parser.add_argument("-o", required=True)
    parser.add_argument("--text", action="store_true")
    parser.add_argument("--debug-info")
    parser.add_argument("--binary-file")
    options = parser.parse_intermixed_args()

    writer, stream = memory(1 << 16), memory(1024)
    call("_ZN4llvm15InstrProfWriterC1EbmmbNS_7memprof14IndexedVersionEbbj", writer,
         0, 0, 0, 0, 3, 0, 0, 0, returns=None)
    correlator = correlator_of(options)
    for path in input_files(options):
        add_file(writer, path, correlator)
    output = 1 if options.o == "-" else os.open(options.o, os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
                                                0o666)
    call("_ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE", stream, output, 0, 0, 0,
         returns=None)
    method = "9writeText" if options.text else "5write"
    check(call(f"_ZN4llvm15InstrProfWriter{method}ERNS_14raw_fd_ostreamE", writer, stream))
    call("_ZN4llvm14raw_fd_ostreamD1Ev", stream, returns=None)


if __name__ == "__main__":
    main()
