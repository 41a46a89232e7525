"""The judges must be able to fail."""
import pytest

from support import PRODUCERS, assert_same_profile, function_counts, reference_run

PROGRAM = "static int f(void) { return 0; } int main(int n, char **v) { while (n--) f(); }"
RUST_PROGRAM = "#[no_mangle] fn f() {} fn main() { for _ in std::env::args() { f() } }"


@pytest.mark.parametrize("producer", PRODUCERS)
def test_profiles_are_told_apart(build, tmp_path, producer):
    program = build(RUST_PROGRAM if producer == "rustc" else PROGRAM, producer=producer)
    one, same, other = (reference_run([f"{program} {words}"], tmp_path)
                        for words in ("a", "b", "a b"))
    assert function_counts(other, "f", producer)[0] == 3
    assert_same_profile(one, same, producer)
    with pytest.raises(AssertionError):
        assert_same_profile(one, other, producer)
