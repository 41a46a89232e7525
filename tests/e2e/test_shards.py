"""run --shard on runners that share nothing, and the merge that accounts for them."""
import json
import re
import shutil

import pytest

from support import assert_same_profile, function_counts, reference_run

SOURCE = "void step(void) {}\nint main(int n, char **words) { while (n--) step(); return %s; }\n"
COMMANDS = [f"./cc{' x' * words}" for words in range(7)]
STEPS = sum(range(1, 8))


@pytest.fixture
def runner(covfarm, build, tmp_path):
    """Runs one shard in a checkout of its own, and uploads to the folder `artifacts`."""
    (tmp_path / "artifacts").mkdir()

    def run(shard, *options, commands=COMMANDS, result="0", name=None, expect=0):
        name = name or shard.replace("/", "-of-")
        checkout = tmp_path / name
        checkout.mkdir(exist_ok=True)
        shutil.copy(build(SOURCE % result, "-Wl,--build-id"), checkout / "cc")
        (checkout / "tests").write_text("\n".join(commands))
        profile = tmp_path / f"artifacts/{name}.profdata"
        done = covfarm("run", "--commands", "tests", "--shard", shard, "-o", profile, *options,
                       cwd=checkout, expect=expect)
        return profile if expect != 2 else done

    return run


def merge(covfarm, *options, expect=3):
    merged = covfarm("merge", "-o", "all.profdata", "artifacts", *options, expect=expect)
    return dict(line[::-1] for line in re.findall(r"covfarm: (.*) \[(.*)\]", merged.stderr))


def test_shards_add_up_and_each_is_accounted_for(covfarm, runner, tmp_path):
    total = tmp_path / "all.profdata"
    runner("1/3")
    assert "missing: 2 to 3" in merge(covfarm)["missing-shard"]
    runner("3/3", commands=COMMANDS[::-1])
    assert "missing: 2;" in merge(covfarm, "--failure-mode=all")["missing-shard"]
    assert not merge(covfarm, "--ignore-manifests", expect=0)

    second = runner("2/3")
    assert not merge(covfarm, "--shards", "3", expect=0)
    assert_same_profile(total, reference_run(COMMANDS, tmp_path / "1-of-3"))
    assert "not one of 4" in merge(covfarm, "--shards", "4")["foreign-shard"]

    retried = runner("2/3", name="retried")
    assert list(merge(covfarm)) == ["repeated-shard"]
    assert function_counts(total, "step") == [STEPS]
    retried.unlink()

    shutil.copy(total, second)
    assert list(merge(covfarm)) == ["bad-manifest", "missing-shard"]
    for manifest in tmp_path.glob("artifacts/*.json"):
        manifest.unlink()
    assert "missing: 1 to 3" in merge(covfarm, "--shards", "3")["missing-shard"]


@pytest.mark.parametrize("change, words", [({"result": "n + 1"}, "another build of cc"),
                                           ({"commands": COMMANDS[1:]}, "another list of tests")])
def test_shard_of_another_build_or_suite(covfarm, runner, change, words):
    runner("1/2")
    runner("2/2", **change)
    problems = merge(covfarm)
    assert list(problems) == ["foreign-shard"] and words in problems["foreign-shard"]


def test_incomplete_shard(covfarm, runner):
    damaging = 'printf damaged > "${LLVM_PROFILE_FILE%/*}/1-1_0.profraw"'
    runner("1/1", commands=["./cc", damaging], expect=3)
    assert list(merge(covfarm)) == ["incomplete-shard"]


def test_one_shard_without_a_profile_is_fine_but_not_all(covfarm, runner, tmp_path):
    runner("2/2", commands=["./cc", "true"])
    assert list(merge(covfarm)) == ["missing-shard", "no-profile"]
    runner("1/2", commands=["./cc", "true"])
    assert not merge(covfarm, expect=0)
    assert function_counts(tmp_path / "all.profdata", "step") == [1]


def test_damaged_newer_and_stale_manifests(covfarm, runner, tmp_path):
    profile = runner("1/1")
    manifest = profile.with_name(f"{profile.name}.shard.json")
    sound = json.loads(manifest.read_text())
    for text, words in (("", "damaged"), (json.dumps({**sound, "modules": [1]}), "damaged"),
                        (json.dumps({"version": 2}), "version 2")):
        manifest.write_text(text)
        assert words in merge(covfarm)["bad-manifest"]
    covfarm("run", "--commands", "tests", "-o", profile, cwd=tmp_path / "1-of-1", expect=0)
    assert not manifest.exists()


def test_bad_usage(runner):
    for shard in ("0/2", "3/2", "2", "a/b", "1/10001"):
        assert "I from 1 to N" in runner(shard, expect=2).stderr
    assert "fewer tests than shards" in runner("8/8", expect=2).stderr
