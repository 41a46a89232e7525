"""The end-to-end tests' fixtures, the installed package, and daemons that end with their tests."""
import runpy
import subprocess
from pathlib import Path

import pytest

shared = runpy.run_path(str(Path(__file__).parents[1] / "e2e/conftest.py"))
globals().update({name: shared[name] for name in ("build", "covfarm", "farm", "marker")})

from support import COVFARM, tool  # noqa: E402

LIT_CONFIG = """\
import lit.formats, os
config.name, config.suffixes = "marks", [".test"]
config.test_format = lit.formats.ShTest()
config.substitutions.append(("%marker", os.path.dirname(__file__) + "/../bin/marker"))
"""
LIT = """\
#!/usr/bin/python3
import sys
sys.path.insert(0, "/usr/lib/llvm-19/build/utils/lit")
from lit.main import main
if __name__ == "__main__":
    main()
"""


def pytest_configure():
    if not Path("/run/layers/usr").is_dir():
        raise pytest.UsageError("these tests install packages and start daemons: "
                                "run them through tests/run-deploy")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run(["cpack", "--config", COVFARM.parent / "CPackConfig.cmake", "-B", folder],
                   check=True)
    return folder


@pytest.fixture(scope="module")
def installed(packages):
    """The .deb is installed, so `covfarm` is on PATH."""
    tool("dpkg", "--install", *packages.glob("*.deb"))
    yield
    tool("dpkg", "--purge", "covfarm")


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    """Starts a program with its output in a log, which pytest's folder keeps."""
    logs = tmp_path_factory.mktemp("logs")
    started = []

    def start(*command, **options):
        with open(logs / f"{len(started)}-{command[0]}.log", "w") as log:
            started.append(subprocess.Popen([str(word) for word in command], stdout=log,
                                            stderr=log, stdin=subprocess.DEVNULL, **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()


@pytest.fixture
def project(tmp_path, marker):
    """A checkout as the recipes expect one. Its build has 16 lit tests; test N counts mark N."""
    checkout = tmp_path / "project"
    (checkout / "test").mkdir(parents=True)
    (checkout / "test/lit.cfg").write_text(LIT_CONFIG)
    for number in range(16):
        (checkout / f"test/{number}.test").write_text(f"RUN: %marker {number}\n")
    (checkout / "llvm-lit").write_text(LIT)
    script = checkout / "build-with-coverage"
    script.write_text(f"#!/bin/sh -e\ninstall -D -t build/bin llvm-lit '{marker}'\n"
                      "cp -r test build\n")
    script.chmod(0o755)
    return checkout
