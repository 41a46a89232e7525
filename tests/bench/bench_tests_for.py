"""How long tests-for and affected take on an index of 100,000 tests.

The index is grown from that of a real job: it has the same functions and lines, and each of its
tests reaches what two real ones do, picked at random. The questions are about the code that the
most tests reach. A time is that of the whole process, with the index in the page cache.
"""
import functools
import re
from collections import Counter

from harness import interleave, measure, positive, print_table, require, size, spread
from suites import add_suite_options, open_suite
from support import tool


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--tests", type=positive, default=100_000, help="default: 100000")


def choose_questions(ask, patch):
    """The largest file, a line of it and a function, of what the first test reaches."""
    test = ask("tests-for", "main").splitlines()[0]
    spans = re.findall(r"(?m)^(.*):(\d+)-\d+$", ask("reached-by", test))
    path = Counter(path for path, _ in spans).most_common(1)[0][0]
    lines = [line for each, line in spans if each == path]
    patch.write_text(f"--- {path}\n+++ {path}\n"
                     + "".join(f"@@ -{line} +{line} @@\n-old;\n+new;\n" for line in lines[:20]))
    symbol = max(ask("reached-by", "--symbols", test).splitlines(), key=len)
    names = re.findall(r"(?m)^(?:\S+\.\w+:)?(\w[\w:]*)(?:\(|$)",
                       ask("reached-by", "--functions", test))
    common = Counter(name.rpartition("::")[2] for name in names).most_common(1)[0][0]
    return {"`tests-for`, a line": ["tests-for", f"{path}:{lines[0]}"],
            f"`tests-for`, all of `{path.rpartition('/')[2]}`": ["tests-for", path],
            "`tests-for`, a symbol": ["tests-for", symbol],
            f"`tests-for {names[len(names) // 2]}`": ["tests-for", names[len(names) // 2]],
            f"`tests-for {common}`, the commonest name": ["tests-for", common],
            f"`affected`, {len(lines[:20])} edits": ["affected", "--diff", patch, "--or-all"]}


def run(options):
    suite = open_suite(options)
    real, grown = options.scratch / "real.index", options.scratch / "grown.index"
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "-j", options.slots,
             "-o", options.scratch / "out.profdata", "--per-test", real],
            cwd=suite.folder, accept=(0, 1))
    tool("cmake", "--build", options.covfarm.parent, "--target", "grow_index")
    growing = measure([options.covfarm.parent / "tests/grow_index", real, grown, options.tests])

    def ask(*words):
        return tool(options.covfarm, *words, "--per-test", grown)

    questions = choose_questions(ask, options.scratch / "change.patch")
    answers = {label: ask(*words).count("\n") for label, words in questions.items()}
    require(all(answers.values()), f"a question has no answer: {answers}")
    samples = interleave(
        {label: functools.partial(measure, [options.covfarm, *words, "--per-test", grown])
         for label, words in questions.items()}, options.rounds)
    print(f"The index of {options.tests:,} tests takes {size(grown.stat().st_size)}. It was made "
          f"in {growing.seconds:.1f} s and {size(growing.largest_process)} of memory.\n")
    print_table(["Question", "Tests in the answer", "Milliseconds", "CPU milliseconds"],
                [[label, f"{answers[label]:,}", spread((each.seconds * 1e3 for each in own), 0),
                  spread((each.cpu_seconds * 1e3 for each in own), 0)]
                 for label, own in samples.items()])
