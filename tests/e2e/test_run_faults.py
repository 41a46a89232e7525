"""`covfarm run` when its processes are killed or it is told to stop."""
import json
import signal

import psutil
import pytest

from farm_support import held, marks_in, once_each
from support import wait_until


class Run:
    """Tests 0 to 3 pass at once; 4 and 5 count their marks and are then held."""

    def __init__(self, covfarm, marker, *arguments):
        self.covfarm = covfarm
        self.folder = covfarm.folder
        self.temporary = self.folder / ("long-name-" * 12)
        self.temporary.mkdir()
        self.commands = [f"{marker} {n}; touch done.{n}" for n in range(4)] + [
            f"{marker} {n}; trap '' TERM; {held(self.folder, n)}" for n in (4, 5)]
        (self.folder / "list").write_text("\n".join(self.commands))
        self.process = covfarm.start("run", "--commands", "list", "--workers", 2, "-j", 2, "-o",
                                     "out", "--summary", "summary", "--spool", self.temporary,
                                     *arguments, env={"TMPDIR": self.temporary})
        for name in ("started.4", "started.5", *(f"done.{n}" for n in range(4))):
            wait_until((self.folder / name).exists)
        self.tree = psutil.Process(self.process.pid).children(recursive=True)

    def children(self, command):
        return [child for child in psutil.Process(self.process.pid).children()
                if child.cmdline()[1:2] == [command]]

    def starts(self, number):
        return len((self.folder / f"started.{number}").read_text().split())

    def leftovers(self):
        def lives(process):
            try:
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False
        return list(filter(lives, self.tree)) + list(self.temporary.iterdir())

    def summary(self):
        return json.loads((self.folder / "summary").read_text())


def test_a_killed_workers_tests_run_again_and_count_once(covfarm, marker, tmp_path):
    run = Run(covfarm, marker)
    for worker in run.children("worker"):
        worker.kill()
    wait_until(lambda: run.starts(4) > 1 and run.starts(5) > 1)
    (tmp_path / "go").touch()
    assert "killed by signal 9" in covfarm.finish(run.process, expect=0).stderr
    assert marks_in(tmp_path / "out") == once_each(6)
    wait_until(lambda: not run.leftovers())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_what_finished_and_leaves_nothing_behind(covfarm, marker, tmp_path,
                                                                    stop):
    (tmp_path / "out").write_text("earlier")
    run = Run(covfarm, marker)
    run.process.send_signal(stop)
    covfarm.finish(run.process, expect=3)
    assert run.leftovers() == []
    assert (tmp_path / "out").read_text() == "earlier"
    unrun = run.summary()["not_run_tests"]
    assert set(run.commands[4:]) <= set(unrun)
    assert marks_in(tmp_path / "out.partial") == {
        number: 1 for number, command in enumerate(run.commands) if command not in unrun}


def test_even_a_killed_run_leaves_nothing_behind(covfarm, marker):
    run = Run(covfarm, marker)
    run.process.kill()
    wait_until(lambda: not run.leftovers())


def test_a_killed_coordinator_ends_the_run(covfarm, marker, tmp_path):
    run = Run(covfarm, marker)
    run.children("coordinator")[0].kill()
    assert "the coordinator was killed" in covfarm.finish(run.process, expect=3).stderr
    assert run.leftovers() == [] and not (tmp_path / "out").exists()


def test_other_machines_workers_can_join_one_job(covfarm, marker, tmp_path):
    (tmp_path / "list").write_text("".join(f"test $MINE = 1 && {marker} {n}\n" for n in range(9)))
    run = covfarm.start("run", "--commands", "list", "--workers", 0, "--listen", "127.0.0.1:0",
                        "--access-out", "access", "-o", "out", env={"MINE": "1"})
    wait_until((tmp_path / "access").exists)
    covfarm("worker", "--access", tmp_path / "access", cwd="/", expect=0)
    covfarm.finish(run, expect=0)
    assert marks_in(tmp_path / "out") == once_each(9)
