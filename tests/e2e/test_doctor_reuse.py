"""What `covfarm doctor` says about a build's fitness for --reuse."""

PLAIN = "int main(void) { return %d; }\n"


def advice(result):
    return [line for line in result.stdout.splitlines() if line.startswith("advice ")]


def test_a_missing_flag_is_named_once_and_is_only_advice(covfarm, build):
    first, second = build(PLAIN % 0), build(PLAIN % 1)
    result = covfarm("doctor", first, second, build(PLAIN % 2, "-Wl,--emit-relocs"), expect=0)
    (line,) = advice(result)
    assert f"after any change to {first}, --reuse will run all of its tests again" in line
    assert "link with -Wl,--emit-relocs" in line
    assert line.endswith("The same holds for 1 more")
    assert "can tell which functions" not in result.stdout


def test_a_build_with_relocations_needs_no_advice(covfarm, build):
    result = covfarm("doctor", build(PLAIN % 2, "-Wl,--emit-relocs"), expect=0)
    assert advice(result) == []
    assert "--reuse can tell which functions an edit changes" in result.stdout
