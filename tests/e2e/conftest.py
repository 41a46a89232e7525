"""Fixtures for every end-to-end test. The plain helpers are in support.py."""
import pytest

pytest.register_assert_rewrite("support", "farm_support", "http_support", "chromium")

from farm_support import MARKER, Farm  # noqa: E402
from support import Builder, Covfarm  # noqa: E402


@pytest.fixture
def covfarm(tmp_path, tmp_path_factory):
    """The binary under test, working in tmp_path. A sanitizer report fails the test."""
    runner = Covfarm(tmp_path, tmp_path_factory.mktemp("home"))
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def build(tmp_path_factory, worker_id):
    """Compiles small programs, each once a session, also across xdist's processes."""
    base = tmp_path_factory.getbasetemp()
    return Builder((base if worker_id == "master" else base.parent) / "programs")


@pytest.fixture
def farm(covfarm):
    """Nothing runs in it yet. A failed test shows the logs."""
    farm = Farm(covfarm)
    yield farm
    print(farm.logs())


@pytest.fixture(scope="session")
def marker(build):
    """`marker N` counts mark N once and passes; with a further argument it fails."""
    return build(MARKER, name="marker")
