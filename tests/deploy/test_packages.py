"""Each way to install covfarm gives one that runs a suite, far from any checkout."""
import shutil
import subprocess
from pathlib import Path

from farm_support import marks_in, once_each
from support import ROOT, assert_same_profile, reference_run, tool

FILES = ("bin/covfarm", "share/man/man1/covfarm.1", "share/bash-completion/completions/covfarm",
         "lib/systemd/system/covfarm-nightly.timer", "share/covfarm/slurm/covfarm.sbatch",
         "share/doc/covfarm/reference.md", "bin/covfarm-nightly",
         "share/doc/covfarm/third-party.txt", "share/doc/covfarm/licences/node-prismjs",
         "share/doc/covfarm/licences/libiberty-dev", "share/doc/covfarm/licences/LGPL-2.1")


def assert_works(prefix, project):
    assert [file for file in FILES if not (prefix / file).is_file()] == []
    tool("./build-with-coverage", cwd=project)
    tool("bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT, "--setenv", "HOME", project,
         prefix / "bin/covfarm", "run", "--workers", 2, "--lit", "build/test",
         "--lit-program", "build/bin/llvm-lit", "-o", "out.profdata", cwd=project)
    assert marks_in(project / "out.profdata") == once_each(16)
    assert_same_profile(project / "out.profdata",
                        reference_run([f"build/bin/marker {n}" for n in range(16)], project))


def test_the_deb(packages, project):
    deb, = packages.glob("*.deb")
    needed = tool("dpkg-deb", "--field", deb, "Depends")
    assert "libnng" in needed and "zlib1g" in needed
    tool("dpkg", "--install", deb)
    assert_works(Path("/usr"), project)
    assert "--fleet-max" in tool("man", "covfarm")
    tool("getent", "passwd", "covfarm", "covfarm-worker")

    tool("dpkg", "--install", deb)  # an upgrade runs the scripts again
    tool("dpkg", "--purge", "covfarm")
    assert [file for file in FILES if Path("/usr", file).exists()] == []


def test_the_tarball(packages, project, tmp_path):
    prefix = tmp_path / "any place é"
    prefix.mkdir()
    tool("tar", "--strip-components=1", "-C", prefix, "-xf", *packages.glob("*.tar.gz"))
    assert_works(prefix, project)


def test_a_clone(project, tmp_path):
    """Of what is committed, by the README's commands."""
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    # Under sudo, the checkout is another user's.
    tool("git", "config", "--system", "--add", "safe.directory", "*")
    tool("git", "clone", ROOT.as_uri(), clone)
    shown = subprocess.run(["deploy/quickstart"], cwd=clone, stdout=subprocess.PIPE, text=True)
    assert shown.returncode == 0 and "TOTAL" in shown.stdout, shown.stdout
    # Not even root can write to this, as a user cannot to the one that sudo has left.
    (clone / "build/install_manifest.txt").symlink_to("missing/file")
    tool("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    assert_works(prefix, project)
