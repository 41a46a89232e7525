"""`covfarm credential`, on a state folder as a local coordinator leaves it."""
import pytest


@pytest.fixture
def credential(covfarm, tmp_path):
    state = tmp_path / "état de ferme"
    state.mkdir()
    (state / "credentials").write_text("[covfarm credentials]\nversion=1\nurl=ipc://socket\n")
    return lambda *words, expect=0: covfarm("credential", *words, "--state", state, expect=expect)


def listed(credential):
    return [line.split()[:3] for line in credential("list").stdout.splitlines()[1:]]


def test_add_list_and_revoke(credential, tmp_path):
    credential("add", "node7", "--role", "worker", "-o", "node7.access")
    added = credential("add", "board", "--role", "viewer", "-o", "board.token")
    credential("revoke", "node7")
    assert listed(credential) == [["node7", "worker", "revoked"], ["board", "viewer", "valid"]]
    assert "url=ipc://socket" in (tmp_path / "node7.access").read_text()
    assert (tmp_path / "board.token").stat().st_mode & 0o777 == 0o600
    token = (tmp_path / "board.token").read_text().strip()
    assert len(token) == 64 and token not in added.output + credential("list").output


@pytest.mark.parametrize("words, cause", [
    ("add taken --role client -o new", "already"),
    ("add a --role admin -o new", "--role worker, client or viewer"),
    ("add a --role client", "-o FILE"),
    ("add a] --role client -o new", "letters, digits"),
    ("add a --role client -o nowhere/new", "cannot write nowhere/new"),
    ("revoke nobody", "no credential 'nobody'"),
    ("revoke", "expected add NAME"),
])
def test_a_mistake_changes_nothing(credential, tmp_path, words, cause):
    credential("add", "taken", "--role", "worker", "-o", "taken.access")
    assert cause in credential(*words.split(), expect=2).stderr
    assert listed(credential) == [["taken", "worker", "valid"]]
    assert not (tmp_path / "new").exists()


def test_a_mistyped_state_folder_is_not_made(covfarm, tmp_path):
    assert "state folder" in covfarm("credential", "list", "--state", "typo", expect=2).stderr
    assert not (tmp_path / "typo").exists()


def test_concurrent_changes_are_all_kept(covfarm, credential, tmp_path):
    names = [f"node{number}" for number in range(8)]
    for process in [covfarm.start("credential", "add", name, "--role", "worker", "-o", name,
                                  "--state", tmp_path / "état de ferme") for name in names]:
        covfarm.finish(process, expect=0)
    assert sorted(row[0] for row in listed(credential)) == names


def test_a_credential_is_not_written_over_the_state(farm):
    farm.start_coordinator()
    certificates = farm.state / "certificates"
    content = certificates.read_bytes()
    refused = farm.covfarm("credential", "add", "ci", "--role", "client", "--state", farm.state,
                           "-o", certificates, expect=2)
    assert "part of the coordinator's state" in refused.stderr
    assert certificates.read_bytes() == content
