"""CMake names a library of the wrong version before anything is compiled."""
import subprocess

import pytest

from support import ROOT, TIMEOUT

WRONG = {
    "include/nng/nng.h": ("#define NNG_MAJOR_VERSION 2\n#define NNG_MINOR_VERSION 0\n",
                          "needs nng 1.5 or later, but older than 2"),
    "include/mbedtls/build_info.h": (
        "#define MBEDTLS_VERSION_MAJOR  2\n#define MBEDTLS_VERSION_MINOR  16\n",
        "has version '2.16'"),
    "lib/pkgconfig/libxxhash.pc": ("Name: xxhash\nDescription: old\nVersion: 0.7.3\n", "0.7.3"),
}


@pytest.mark.parametrize("file", WRONG)
def test_a_library_of_the_wrong_version_is_refused(tmp_path, file):
    content, complaint = WRONG[file]
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(content)
    done = subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path / "build",
                           f"-DCMAKE_PREFIX_PATH={tmp_path}"], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT)
    assert done.returncode != 0 and complaint in " ".join(done.stdout.split())
