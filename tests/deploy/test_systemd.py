"""systemd checks the installed units. It is not booted: `service` starts their commands instead."""
import shlex
import shutil
import socket
import subprocess
from pathlib import Path
from string import Template

import pytest

from farm_support import MARKER, marks_in, once_each
from support import COVERAGE, ROOT, tool, wait_until

UNITS = Path("/usr/lib/systemd/system")
pytestmark = pytest.mark.usefixtures("installed")


def settings_of(file):
    lines = file.read_text().replace("\\\n", " ").splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def service(name):
    """The unit's command, with its user, folders, credential, variables and read-only system."""
    unit = settings_of(UNITS / f"covfarm-{name}.service")
    user = unit["User"]
    variables = {"PATH": "/usr/bin", "HOME": Path(f"~{user}").expanduser(),
                 **dict(word.split("=", 1) for word in shlex.split(unit["Environment"]))}
    file = Path(unit["EnvironmentFile"].lstrip("-"))
    if file.exists() or not unit["EnvironmentFile"].startswith("-"):
        variables |= settings_of(file)
    if "LoadCredential" in unit:
        credential, source = unit["LoadCredential"].split(":")
        variables["CREDENTIALS_DIRECTORY"] = folder = f"/run/credentials/{name}"
        tool("install", "-D", "-m", "400", "-o", user, source, f"{folder}/{credential}")

    system = "--ro-bind" if unit.get("ProtectSystem") == "strict" else "--bind"
    sandbox = ["bwrap", "--die-with-parent", "--unshare-pid", system, "/", "/", "--chdir", "/",
               "--dev-bind", "/dev", "/dev", "--proc", "/proc"]
    if unit.get("PrivateTmp") == "yes":
        sandbox += ["--perms", "1777", "--tmpfs", "/tmp"]
    for kind, parent in (("State", "/var/lib"), ("Cache", "/var/cache")):
        if f"{kind}Directory" in unit:
            folder = f"{parent}/{unit[f'{kind}Directory']}"
            tool("install", "-d", "-o", user, "-m", unit.get(f"{kind}DirectoryMode", 755), folder)
            sandbox += ["--bind", folder, folder]
    return [*sandbox, "setpriv", "--reuid", user, "--regid", user, "--clear-groups",
            "env", "-i", *(f"{key}={value}" for key, value in variables.items()),
            *shlex.split(Template(unit["ExecStart"]).substitute(variables))]


@pytest.mark.parametrize("unit", sorted(file.name for file in ROOT.glob("deploy/systemd/cov*")))
def test_systemd_finds_no_fault(unit):
    checked = subprocess.run(["systemd-analyze", "verify", UNITS / unit], text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert checked.returncode == 0 and "covfarm" not in checked.stdout, checked.stdout


def test_the_coordinator_is_restarted_if_its_port_is_in_use(covfarm, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = covfarm("coordinator", "--state", tmp_path / "state", "--listen",
                          f"127.0.0.1:{taken.getsockname()[1]}")
    assert "in use" in refused.stderr and refused.code != 0
    unit = settings_of(UNITS / "covfarm-coordinator.service")
    assert unit["Restart"] == "on-failure"
    assert str(refused.code) not in unit.get("RestartPreventExitStatus", "").split()


def test_a_night(daemons, project):
    daemons(*service("coordinator"))
    for role in ("worker", "client"):
        issued = Path(f"/var/lib/covfarm/{role}.access")
        wait_until(issued.exists)
        tool("install", "-D", "-m", "600", issued, f"/etc/covfarm/{role}.access")
    daemons(*service("worker"))

    tool("./build-with-coverage", cwd=project)
    # Whoever may submit must not get the coordinator's keys.
    (project / "build/test/keys.test").write_text("RUN: test ! -r /var/lib/covfarm/certificates\n")
    shutil.copytree(project, "/run/nightly")
    # The worker has a /tmp of its own, and must see the source for its lines to be followed.
    Path("/run/nightly/marker.c").write_text(MARKER)
    tool("clang-19", *COVERAGE, "marker.c", "-o", "build/bin/marker", cwd="/run/nightly")
    tool("chown", "-R", "covfarm-worker", "/run/nightly")
    Path("/etc/covfarm/nightly.env").write_text(
        "OPTIONS=--shared-fs --directory /run/nightly --lit /run/nightly/build/test "
        "--lit-program /run/nightly/build/bin/llvm-lit "
        "--per-test /var/lib/covfarm-nightly/nightly.index\nREPORT_OPTIONS=--fail-on-drop 0\n")
    tool(*service("nightly"))
    assert marks_in("/var/lib/covfarm-nightly/nightly.profdata") == once_each(16)
    report = Path("/var/lib/covfarm-nightly/report.md")
    assert "Written lines: 0 lost" in report.read_text()

    Path("/run/nightly/build/test/3.test").unlink()
    second = subprocess.run([str(word) for word in service("nightly")], capture_output=True,
                            text=True)
    assert second.returncode == 1 and "coverage fell" in second.stderr, second.stderr
    assert "`marks :: 3.test (removed)` | `mark_3`" in report.read_text()
