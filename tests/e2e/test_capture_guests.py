"""Guests of qemu-user hear nothing of the capture library. Each guest is its processor's C library,
which prints its version when it is run."""
import pytest

from actor import assert_invisible, colours, place_actor
from support import tool

GUESTS = {"aarch64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf",
          "riscv64": "riscv64-linux-gnu"}


def guest(processor):
    return f"/usr/{GUESTS[processor]}/lib/libc.so.6"


def assert_guests_ran(folder, count):
    outputs = [file.read_text() for file in folder.glob("with/*")]
    assert sum(text.startswith("GNU C Library") for text in outputs) == count


@pytest.mark.parametrize("processor", GUESTS)
def test_an_emulator_that_a_test_names(covfarm, build, tmp_path, processor):
    """A static launcher stands for one that the library is not in, such as lit."""
    place_actor(build, tmp_path)
    place_actor(build, tmp_path, "-static", name="launcher", instrument=("-fprofile-generate",))
    arguments = f"-L /usr/{GUESTS[processor]} {guest(processor)}"
    commands = [f"qemu-{processor} {arguments}", f"env qemu-{processor}-static {arguments}",
                f"./launcher exec-rest /usr/bin/qemu-{processor} {arguments}"]
    if processor != "riscv64":
        commands.append(f"./launcher exec-rest /usr/bin/qemu-{processor}-static {arguments}")
    job = assert_invisible(covfarm, [*commands, "./actor red"])
    assert_guests_ran(tmp_path, len(commands))
    assert colours(job) == (1, 0, 0)


def test_a_program_for_another_processor_does_not_get_the_library(covfarm, build, tmp_path):
    """Whether the kernel would start an emulator depends on the machine, so this looks at the
    environment that it is offered."""
    place_actor(build, tmp_path)
    trace = "strace -v -s 999 -e trace=execve -o"
    covfarm.run([f"{trace} foreign {guest('riscv64')}; {trace} native ./actor red"], expect=0)
    assert "capture.so" in tool("head", "-1", tmp_path / "native")
    assert "LD_PRELOAD=" in (offered := tool("head", "-1", tmp_path / "foreign"))
    assert "capture.so" not in offered
