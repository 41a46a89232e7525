"""Reading lcov files, and judging covfarm's with llvm-cov."""
from collections import Counter

JUDGE = "llvm-cov-22"  # where versions differ, covfarm follows the newest
TOTALS = ("LF", "LH", "FNF", "FNH", "BRF", "BRH")


def read_lcov(lines):
    """For each path: its lines' counts, its functions, its branches' counts by line, its totals."""
    files = {}
    for line in lines:
        key, _, value = line.rstrip("\n").partition(":")
        if key == "SF":
            file = files[value] = {"lines": {}, "functions": Counter(), "branches": {},
                                   "totals": {}}
        elif key == "DA":
            number, count = value.split(",")
            file["lines"][int(number)] = int(count)
        elif key in ("FN", "FNDA"):
            file["functions"][line.rstrip("\n")] += 1
        elif key == "BRDA":
            number, _, _, count = value.split(",")
            file["branches"].setdefault(int(number), []).append(0 if count == "-" else int(count))
        elif key in TOTALS:
            file["totals"][key] = int(value)
    return files


def lcov_differences(ours, theirs):
    """What differs in anything but the branches, of which llvm-cov lists some twice."""
    found = [f"only one has {path}" for path in ours.keys() ^ theirs.keys()]
    for path in ours.keys() & theirs.keys():
        for part in ("lines", "functions", "totals"):
            a, b = ours[path][part], theirs[path][part]
            found += [f"{path}: {key}: {a.get(key)}, not {b.get(key)}"
                      for key in sorted(a.keys() | b.keys()) if a.get(key) != b.get(key)]
    return found


def shares(summary):
    """The measures that have something to count, from llvm-cov's JSON or a saved report."""
    return {measure: (summary[measure]["covered"], summary[measure]["count"])
            for measure in ("lines", "functions", "regions", "branches", "mcdc")
            if summary.get(measure, {}).get("count")}
