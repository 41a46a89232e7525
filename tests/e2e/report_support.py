"""A small project in git, for the tests of what report says about lines."""
import json
import re

from support import COVERAGE, tool

SHAPES = """\
#include <stdio.h>
int area(int sides, int size) {
    if (sides == 3) {
        size *= size;
        /* half of the square */
        return size / 2;
    }
    return size * size;
}
int perimeter(int sides, int size) {
    return sides * size;
}
"""
MAIN = """\
#include <stdio.h>
int area(int, int), perimeter(int, int);
int main(int argc, char **argv) {
    int sides = 0, size = 0;
    fscanf(fopen(argv[1], "r"), "%d %d", &sides, &size);
    return area(sides, size) < 0 || perimeter(sides, size) < 0;
}
"""
FILES = {"lib/shapes.c": SHAPES, "main.c": MAIN, "test/triangle": "3 2", "test/square": "4 2",
         ".gitignore": "/out\n"}


class Project:
    """Each C file under tools/ is a program of its own, and the other C files are out/cc. Each file
    under test/ is a test, which out/cc reads."""

    def __init__(self, covfarm, folder, files=FILES):
        self.covfarm = covfarm
        self.folder = folder
        self.write(files)
        self.git("init", "-q", "-b", "main")
        self.commit()

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(text.encode())

    def git(self, *words):
        return tool("git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words,
                    cwd=self.folder)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "change")

    def names(self, pattern):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.glob(pattern))

    def build(self):
        (self.folder / "out").mkdir(exist_ok=True)
        tools = self.names("tools/*.c")
        programs = {"cc": [name for name in self.names("**/*.c") if name not in tools],
                    **{name[len("tools/"):-2]: [name] for name in tools}}
        for program, units in programs.items():
            tool("clang-19", *COVERAGE, "-w", *units, "-o", f"out/{program}", cwd=self.folder)

    def run(self, *options, more=(), expect=0):
        """Returns the profile. Its per-test index is beside it, as NAME.index."""
        index = self.covfarm.folder / f"job{self.covfarm.jobs + 1}.index"
        tests = [f"out/cc {name}" for name in self.names("test/*")]
        return self.covfarm.run([*tests, *more], "--per-test", index, *options, cwd=self.folder,
                                expect=expect).profile

    def bundle(self, *options, **settings):
        """Builds, runs, and returns the bundle."""
        self.build()
        profile = self.run(*options, **settings)
        self.report(profile, "--per-test", profile.with_suffix(".index"), "--bundle",
                    profile.with_suffix(".bundle"))
        return profile.with_suffix(".bundle")

    def report(self, *arguments, expect=0, **options):
        return self.covfarm("report", *arguments, expect=expect, **{"cwd": self.folder, **options})

    def saved(self, *arguments, **options):
        return json.loads(self.report(*arguments, "--save", "-", **options).stdout)


def places(listed):
    """The places of a saved report, as "file:first-last function"."""
    return [f"{each['path'].rpartition('/')[2]}:{each['first_line']}-{each['last_line']} "
            f"{each['function']}" for each in listed]


def rows_after(title, text):
    """The cells of the table that follows a title in the text for a terminal."""
    table = text.split(title, 1)[1].split("\n\n")[1]
    return [re.split(r"   +", line) for line in table.splitlines()[1:]]
