"""The man page and bash's completion say what --help says."""
import re
import subprocess

from support import COVFARM, ROOT, tool

PACKAGING = ROOT / "deploy/packaging"
COMPLETE = """
    source /usr/share/bash-completion/bash_completion
    source "$0"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${#COMP_LINE}
    _covfarm "$1"
    printf '%s\n' "${COMPREPLY[@]}"
"""


def commands(covfarm):
    return re.findall(r"^  ([a-z-]+) ", covfarm("--help", expect=0).stdout, re.M)


def options_in(text):
    return set(re.findall(r"^ +(?:-., )?(--(?!help)[a-z-]+)", text, re.M))


def complete(covfarm, *words):
    return set(tool("bash", "-c", COMPLETE, PACKAGING / "completion.bash", COVFARM, *words,
                    cwd=covfarm.folder, env=covfarm.env).split("\n")) - {""}


def test_the_manual_has_every_command_with_its_options_and_examples(covfarm, tmp_path):
    tool(PACKAGING / "write-manual", COVFARM, tmp_path / "covfarm.1", env=covfarm.env)
    shown = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbu", "-rLL=300n", "covfarm.1"],
                           cwd=tmp_path, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    _, *parts = re.split(r"^   ([a-z-]+)\n", shown.stdout, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2]))
    assert list(sections) == commands(covfarm) and "run" in sections
    del sections["version"]
    for command, section in sections.items():
        help_text = covfarm(command, "--help", expect=0).stdout
        assert options_in(section) == options_in(help_text) != set()
        for example in help_text.partition("Examples:\n")[2].splitlines():
            assert example.strip() in section


def test_completion_of_commands_and_options(covfarm):
    assert complete(covfarm, "") == set(commands(covfarm))
    assert complete(covfarm, "w") == {"wait", "worker"}
    assert complete(covfarm, "run", "--") - {"--help"} == options_in(covfarm("run", "-h").stdout)
    assert complete(covfarm, "coordinator", "--fleet-m") == {"--fleet-max"}
    assert complete(covfarm, "credential", "") == {"add", "list", "revoke"}
    assert complete(covfarm, "no-such-command", "--") == set()


def test_completion_of_values(covfarm, tmp_path):
    (tmp_path / "a folder").mkdir()
    (tmp_path / "a file").touch()
    assert complete(covfarm, "run", "--abrupt-exits", "") == {"drop", "exits", "all"}
    assert complete(covfarm, "run", "--ctest", "a") == {"a folder"}
    assert complete(covfarm, "run", "--timeout", "") == set()
    for before in (["run", "-o"], ["run", "--lit-program"], ["merge"], ["merge", "--sparse"]):
        assert complete(covfarm, *before, "a") == {"a file", "a folder"}
