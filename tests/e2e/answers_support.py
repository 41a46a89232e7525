"""What one test reaches: according to a per-test index, and according to LLVM's own tools."""
import re

from support import DEFAULT_PRODUCER, llvm_tool, profile_records, tool


def indexed_reach(ask, test):
    """Sets of functions and of (path, line). `ask(*words)` gives what `reached-by` prints."""
    lines = {(path, line)
             for path, first, last in re.findall(r"(?m)^(.*):(\d+)-(\d+)$", ask(test))
             for line in range(int(first), int(last) + 1)}
    return set(ask("--symbols", test).splitlines()), lines


def stock_reach(raw, binaries, producer=DEFAULT_PRODUCER):
    """The same, from a folder of raw profiles."""
    profile = raw / "alone.profdata"
    tool(llvm_tool("llvm-profdata", producer), "merge", "-o", profile, *raw.rglob("*.profraw"))
    functions = {name for (name, _), (counters, _) in profile_records(profile, producer)[1].items()
                 if any(counters)}
    lines = set()
    for binary in binaries:
        report = tool(llvm_tool("llvm-cov", producer), "export", "-format=lcov", "-skip-functions",
                      "-instr-profile", profile, binary)
        for path, body in re.findall(r"(?ms)^SF:(.*?)$(.*?)^end_of_record", report):
            lines.update((path, int(line)) for line in re.findall(r"(?m)^DA:(\d+),[1-9]", body))
    return functions, lines
