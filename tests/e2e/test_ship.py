"""Jobs on workers that cannot see the submitter's files."""
import json
import os
import pty
import random
import re
import select
import shutil
import signal
import socket
import sqlite3
import struct
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from farm_support import MARKER, held, marks_in, once_each
from support import ROOT, assert_same_profile, reference_run, tool, wait_until

# Prints all that a tree's copy must keep.
DESCRIBE = (r"find . \( -type f -printf '%p %m %T@ ' -exec cksum {} \; \) "
            r"-o -printf '%p %y %m %l\n' | LC_ALL=C sort")


@pytest.fixture
def laptop(tmp_path):
    """A folder that the workers of `start_worker` find empty."""
    (tmp_path / "laptop").mkdir()
    return tmp_path / "laptop"


@pytest.fixture
def project(laptop, marker):
    folder = laptop / "home/my prójekt"
    folder.mkdir(parents=True)
    shutil.copy(marker, folder)
    return folder


def start_worker(farm, *arguments, **options):
    """As a user without privileges, in a mount namespace of its own."""
    apart = ["bwrap", "--unshare-user", "--uid", "1000", "--dev-bind", "/", "/"]
    laptop = farm.folder / "laptop"
    apart += ["--tmpfs", laptop, "--remount-ro", laptop]
    return farm.start_worker("--cache", farm.folder / "cache", *arguments, prefix=apart, **options)


@pytest.fixture
def worker(farm, laptop):
    farm.start_coordinator("--patience", 0)
    return start_worker(farm, slots=2)


def submit(farm, project, commands, *arguments, expect=0):
    return farm.job("submit", "--commands", "-", *arguments, cwd=project, expect=expect,
                    input="".join(f"{command}\n" for command in commands))


def seen_by_tests(farm, project, command, *arguments):
    """The command's output on a worker."""
    output = farm.folder / "seen"
    submit(farm, project, [f"./marker 0 && ({command}) > {output}"], *arguments)
    return output.read_bytes()


def assert_arrives_whole(farm, project):
    here = os.fsencode(tool("sh", "-c", DESCRIBE, cwd=project))
    assert seen_by_tests(farm, project, DESCRIBE, "--ship", ".") == here


def sent(result):
    if "the farm has it all" in result.stderr:
        return 0
    number, unit = re.search(r"; sent ([\d.]+)\s(\w+)", result.stderr).groups()
    return float(number) * {"bytes": 1, "kB": 1e3, "MB": 1e6}[unit]


def fetched(worker):
    return int(worker.events("tree-ready")[-1]["fetched_bytes"])


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tree_copies(farm):
    return sorted((farm.folder / "cache").glob("trees-*/*/tree"))


def test_a_lit_suite_is_shipped_by_default_and_counts_exactly(farm, worker, laptop, build):
    source, built = laptop / "checkout", laptop / "out/of/tree"
    shutil.copytree(ROOT / "tests/example", source / "pebble")
    write(source, {".git/HEAD": "", "pebble/suite/Inputs/kept.o": "", "stale.o": ""})
    write(built, {"CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={source}/pebble\n",
                  "test/CMakeFiles/main.c.o": ""})
    texts = {file.name: file.read_text() for file in (source / "pebble").glob("*.[ch]")}
    shutil.copy(build(texts, name="pebble"), built)
    suite = ("--lit", source / "pebble/suite", "--param", f"build={built}",
             "--only-source", build(texts, name="pebble").parent)

    job = farm.job("submit", *suite, "--audit", "--per-test", "index", cwd=laptop, expect=0)
    assert f"shipping {source}, {built}, less object files and .git" in job.stderr
    assert job.summary["audited"] and job.summary["tests"]["passed"] == 12
    assert [module["path"] for module in job.summary["modules"]] == [f"{built}/pebble"]
    assert_same_profile(job.profile, farm.covfarm.job("run", *suite, expect=0).profile)
    arrived = {path.name for path in tree_copies(farm)[0].rglob("*")}
    assert arrived & {".git", "kept.o", "stale.o", "main.c.o"} == {"kept.o"}
    assert "cannot enter" in farm.job("submit", *suite, "--shared-fs", cwd=source, expect=2).output


def test_modes_links_times_and_odd_names_survive_every_change(farm, worker, project):
    write(project, {"empty": "", "a/b/line\nbreak": "1", "a/-dash é": "2", "sealed/file": "3",
                    os.fsdecode(b"latin-\xe9"): "4", "script": "5", "swap/inner": "6"})
    (project / "bare").mkdir(mode=0o750)
    (project / "large").write_bytes(noise(700_000) + bytes(300_000))
    for name, target in (("relative", "a/b"), ("dangling", "/no/where"), ("loop", "loop")):
        (project / name).symlink_to(target)
    for name, mode in (("script", 0o711), ("sealed/file", 0o400), ("sealed", 0o555)):
        (project / name).chmod(mode)
    os.utime(project / "empty", ns=(0, -1_500_000_000))
    assert_arrives_whole(farm, project)

    shutil.rmtree(project / "swap")
    (project / "swap").symlink_to("a")
    (project / "relative").unlink()
    (project / "relative").mkdir()
    (project / "script").chmod(0o600)
    before = (project / "a/-dash é").stat()
    (project / "a/-dash é").write_text("7")
    os.utime(project / "a/-dash é", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_arrives_whole(farm, project)


def test_only_what_changed_travels(farm, worker, project):
    content = noise(3_000_000)
    (project / "large").write_bytes(content)
    assert sent(submit(farm, project, ["./marker 0"])) > 3e6 < fetched(worker)
    assert sent(submit(farm, project, ["./marker 0"])) == 0 == fetched(worker)
    (project / "large").write_bytes(content[:1000_000] + b"inserted" + content[1000_000:])
    assert 0 < sent(submit(farm, project, ["./marker 0"])) < 100_000
    assert 0 < fetched(worker) < 100_000
    assert_arrives_whole(farm, project)


def test_what_is_left_out(farm, worker, project):
    write(project, dict.fromkeys(["a.log", "docs/x", "src/docs", "src/gen/y", "gen/z", "b.o",
                                  ".git/HEAD", "covfarm.profdata", "private/x", "own/x",
                                  "covfarm.profdata.earlier", "covfarm.profdata.partial2",
                                  "covfarm.profdata.shard.json", "covfarm.profdata.txt"], ""))
    (project.parent / "shortcut").symlink_to(project)
    os.mkfifo(project / "pipe")
    shutil.copy(farm.client_access, project / "secret")
    (project / "covfarm.conf").write_text(
        "[farm]\naccess = secret\n[submit]\nship = .\nship-exclude = *.log; docs/; src/gen;"
        f"{project.parent}/shortcut/./private/; ../shortcut/own\n"
        "[job]\ncommands = ../list\n")
    (project.parent / "list").write_text(f"./marker 0; find . ! -type d > {farm.folder}/seen\n")
    assert f"leaving out {project}/pipe" in farm.covfarm("submit", cwd=project, expect=0).stderr
    assert set((farm.folder / "seen").read_text().split()) == {
        "./marker", "./covfarm.conf", "./src/docs", "./gen/z", "./b.o", "./.git/HEAD",
        "./covfarm.profdata.txt"}
    assert "shipping" not in farm.covfarm("submit", "--shared-fs", "--detach", cwd=project,
                                          expect=0).stderr
    assert "empty name" in farm.covfarm("submit", "--ship", "", cwd=project, expect=2).stderr


def test_a_tree_is_also_found_through_the_links_that_led_to_it(farm, worker, project, laptop):
    (laptop / "shortcut").symlink_to("home")
    (laptop / "elsewhere").mkdir()
    spelled = laptop / "shortcut" / project.name
    job = submit(farm, laptop / "elsewhere", [f"'{spelled}/marker' 0"], "--ship", spelled)
    assert [module["path"] for module in job.summary["modules"]] == [f"{project}/marker"]


@pytest.mark.parametrize("place",
                         ["/Users/me/work", "{}/link/work", "{}/crowd/work", "{}/file/work"])
def test_any_path_can_be_shown_and_nothing_is_made_for_it(farm, worker, project, tmp_path, place):
    machine = tmp_path / "machine"
    write(machine, {"real/own": "", "file": "", **{f"crowd/{n}": "" for n in range(300)}})
    (machine / "link").symlink_to("real")
    before = sorted(machine.rglob("*"))
    place = place.format(machine)
    elsewhere = ["bwrap"]
    for entry in Path("/").iterdir():
        elsewhere += ["--dev-bind-try", entry, entry]
    elsewhere += ["--tmpfs", machine, "--bind", project, place, "--chdir", place]
    job = farm.job("submit", "--commands", "-", prefix=elsewhere, expect=0,
                   input=f"./marker 0 && test -e {machine}/link/own")
    assert [module["path"] for module in job.summary["modules"]] == [f"{place}/marker"]
    assert sorted(machine.rglob("*")) == before and not os.path.exists(place)


def test_programs_outside_the_working_folder_are_shipped_too(farm, worker, project, laptop):
    (laptop / "tests").mkdir()
    job = submit(farm, laptop / "tests", [f"'{project}/marker' 0", "/bin/true"])
    assert f"shipping {laptop}/tests, {project}, less" in job.stderr


def test_two_jobs_with_one_path_run_side_by_side(farm, worker, project):
    (project / "large").write_bytes(noise(500_000))
    jobs = []
    for number in range(2):
        (project / "version").write_text(str(number))
        command = f"touch own{number}; {held(farm.folder, number)}; ./marker $(cat version) && " \
                  f"test \"$(echo own*)\" = own{number}"
        jobs.append(int(farm.client("submit", "--detach", "--commands", "-", cwd=project,
                                    input=command, expect=0).stdout))
        farm.await_start(number)
    assert fetched(worker) < 10_000
    farm.release()
    assert [marks_in(farm.job("wait", job, expect=0).profile) for job in jobs] == [{0: 1}, {1: 1}]
    assert not list(project.glob("own*"))


def test_what_tests_do_to_a_tree_is_undone_without_following_their_links(farm, worker, project):
    outside = farm.folder / "outside"
    write(outside, {"file": "untouched"})
    write(project, {"folder/file": "1", "file": "2", "edited": "3", "locked/file": "4"})
    submit(farm, project, [
        f"./marker 0; rm -r folder file; ln -s {outside} folder; ln -s {outside}/file file; "
        "cp -p edited was; echo -n 9 > edited; touch -r was edited; chmod 0 locked/file locked"])
    assert_arrives_whole(farm, project)
    assert len(tree_copies(farm)) == 1
    assert [path.read_text() for path in outside.iterdir()] == ["untouched"]


def test_damaged_caches_are_mended(farm, worker, project):
    (project / "data").write_bytes(noise(3000))
    assert_arrives_whole(farm, project)
    for path in (*tree_copies(farm)[0].glob("*/data"), tree_copies(farm)[0].with_name("outline"),
                 *farm.covfarm.home.glob("cache_home/covfarm/stamps/*")):
        path.write_bytes(noise(path.stat().st_size, seed=1))
    assert_arrives_whole(farm, project)

    next(tree_copies(farm)[0].glob("*/data")).unlink()
    with closing(sqlite3.connect(farm.state / "trees.db")) as store, store:
        store.execute("UPDATE contents SET packed = randomblob(9) WHERE instr(packed, ?)",
                      [noise(3000)[100:200]])
    assert "damaged or gone: submit it again" in submit(farm, project, ["true"], expect=2).output
    assert_arrives_whole(farm, project)


def test_caches_keep_to_their_limits(farm, laptop, marker):
    farm.start_coordinator("--patience", 0, "--tree-store", 0.003)
    worker = start_worker(farm, "--cache-size", 0.0025)

    def ship(name, size, expect=0):
        (laptop / name).mkdir(exist_ok=True)
        shutil.copy2(marker, laptop / name)
        (laptop / name / name).write_bytes(noise(size, seed=name))
        return submit(farm, laptop / name, ["./marker 0"], expect=expect)

    for name in "abcd":
        ship(name, 900_000)
    assert {path.name for tree in tree_copies(farm) for path in tree.glob("*/?")} == {"c", "d"}
    assert len(worker.events("tree-evicted")) == 2
    assert sent(ship("d", 900_000)) < 1000 < sent(ship("a", 900_000))
    assert "--cache-size is 2.5" in ship("e", 2_600_000, expect=2).output
    assert "--tree-store" in ship("f", 4_000_000, expect=2).stderr


def slow_line(port, limit):
    """Returns the port of a relay that passes on about 4 MB a second, and `limit` bytes in all,
    on each connection."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay():
        with listener.accept()[0] as near, suppress(OSError), \
                socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=relay, daemon=True).start()
            passed = 0
            while True:
                source = select.select([far, near] if passed < limit else [far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (far if source is near else near).sendall(data)
                passed += len(data)
                time.sleep(len(data) / 4e6)

    threading.Thread(target=relay, daemon=True).start()
    return listener.getsockname()[1]


def test_an_upload_shows_a_bar_and_resumes_after_a_kill(farm, project, tmp_path):
    farm.start_coordinator()
    (project / "large").write_bytes(noise(5_000_000))
    (tmp_path / "slow.access").write_text(farm.client_access.read_text().replace(
        f":{farm.port}", f":{slow_line(farm.port, 2_500_000)}"))
    arguments = ("--detach", "--commands", "/dev/null")
    screen, terminal = pty.openpty()
    first = farm.covfarm.start("submit", "--access", tmp_path / "slow.access", *arguments,
                               cwd=project, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while not re.search(rb"sending \[#+ +\] 4\d%", shown):
        shown += os.read(screen, 4096)
    first.kill()
    os.close(screen)
    farm.coordinator.stop(signal.SIGKILL)
    farm.start_coordinator()
    assert 2.5e6 < sent(farm.client("submit", *arguments, cwd=project, expect=0)) < 3.1e6


def test_a_killed_worker_s_tests_end_and_another_takes_its_tree(farm, project):
    farm.start_coordinator("--lease", 3)
    worker = start_worker(farm)
    job = int(farm.client("submit", "--detach", "--commands", "-", cwd=project, expect=0,
                          input=f"{held(farm.folder, 0)}; ./marker 0").stdout)
    farm.await_start(0)
    test = int((farm.folder / "started.0").read_text())
    os.killpg(worker.process.pid, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{test}"))
    farm.release()
    second = start_worker(farm)
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)
    assert fetched(second) == 0


def patched(program, offset, layout, value):
    content = bytearray(program.read_bytes())
    struct.pack_into(layout, content, offset, value)
    return content


def test_what_keeps_a_build_from_running_is_named_before_any_test(farm, worker, project, laptop,
                                                                  build, marker):
    library = build("void helper(void) {}", "-shared", "-fPIC", name="libhelper.so", instrument=())
    needy = build(MARKER, "-Wl,--no-as-needed", f"-L{library.parent}", "-lhelper")
    old, new = (build({"a.c": "void f(void) {}", "map.h": f"{version} {{ f; }};"}, "-shared",
                      "-Wl,--version-script=map.h", name="libold.so", instrument=())
                for version in ("V1", "V2"))
    programs = {
        "libold.so": old.read_bytes(),
        "modern": build("void f(void); int main(void) { f(); }", f"-L{new.parent}",
                        "-lold").read_bytes(),
        "needy": needy.read_bytes(),
        "loaded": build(MARKER, "-Wl,--dynamic-linker=/opt/ld.so").read_bytes(),
        "riscv": patched(marker, 18, "<H", 243),
        "bsd": patched(marker, 7, "B", 9),
        "mac": b"\xcf\xfa\xed\xfe" + bytes(100) + b"__llvm_prf_cnts",
        "direct": b"#!/opt/python9 -u\n",
        "by-env": b"#!/usr/bin/env python9\n",
        "unused": b"#!/opt/unused\n",
        "Inputs/sample": patched(marker, 18, "<H", 22),
    }
    for name, content in programs.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(content)
        (project / name).chmod(0o755)
    commands = [f"./marker 0; touch {farm.folder}/ran", "./direct || :", "A=1 ./by-env || :"]
    output = submit(farm, project, commands, expect=2).output
    for cause in ("needy needs the shared library libhelper.so, which is missing",
                  f"modern needs a newer {project}/libold.so, with the version V2",
                  "loaded needs the dynamic loader /opt/ld.so",
                  "riscv is built for Linux on RISC-V", "bsd is built for FreeBSD",
                  "mac is built for macOS", "direct needs the interpreter /opt/python9",
                  "by-env needs the interpreter python9"):
        assert f"{project}/{cause}" in output
    assert "unused" not in output and "sample" not in output
    assert not (farm.folder / "ran").exists()
    submit(farm, project, commands, "--no-preflight")

    shutil.copy(library, laptop)
    commands = [f"LD_LIBRARY_PATH={laptop} ./needy 1"]
    job = submit(farm, project, commands, "--ship", "needy", "--ship", laptop / library.name)
    assert_same_profile(job.profile, reference_run(commands, project))


def test_a_worker_of_another_platform_is_not_asked(farm, project, marker):
    farm.start_coordinator("--patience", 0)
    early = farm.start_worker("--cache", farm.folder / "cache")
    farm.coordinator.await_event("worker-joined")
    [listed] = json.loads(farm.client("status", "--json", expect=0).stdout)["workers"]
    assert listed["platform"] == "Linux on x86-64"
    (project / "marker").write_bytes(patched(marker, 18, "<H", 183))
    cause = "the job's programs are built for Linux on AArch64, and this is Linux on x86-64"
    assert cause in submit(farm, project, ["./marker 0"], expect=2).output
    assert early.stop(signal.SIGTERM) == 0
    farm.coordinator.await_event("worker-left")

    job = int(farm.client("submit", "--detach", "--commands", "-", cwd=project, expect=0,
                          input="./marker 0").stdout)
    late = start_worker(farm)
    assert cause in farm.job("wait", job, expect=2).output
    assert not early.events("tree-ready") + late.events("tree-ready")
    assert not farm.coordinator.events("worker-set-aside")


def test_root_in_a_container_may_not_mount_and_still_shows_the_tree(farm, project):
    farm.start_coordinator("--patience", 0)
    farm.start_worker("--cache", farm.folder / "cache", prefix=[
        "unshare", "--map-root-user", "setpriv", "--bounding-set=-sys_admin",
        "--inh-caps=-sys_admin"])
    assert marks_in(submit(farm, project, ["./marker 0"]).profile) == once_each(1)


@pytest.mark.parametrize("bwrap, cause", [(None, "there is no bwrap"),
                                          ("echo bwrap: not today >&2; exit 1", "not today")])
def test_a_worker_without_a_working_bubblewrap_says_so(farm, project, tmp_path, bwrap, cause):
    (tmp_path / "bin").mkdir()
    if bwrap:
        (tmp_path / "bin/bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (tmp_path / "bin/bwrap").chmod(0o755)
    farm.start_coordinator("--patience", 0)
    farm.start_worker(env={"PATH": tmp_path / "bin"})
    assert cause in submit(farm, project, ["./marker 0"], expect=2).output


def test_bad_roots_are_refused(farm, project):
    farm.start_coordinator()
    tool("mkdir", "-p", "deep/" + "d/" * 200, cwd=project)
    for arguments, cause in ((["--ship", "absent"], f"cannot ship {project}/absent"),
                             (["--ship", "/"], "each worker needs its own"),
                             (["--ship", "deep"], "limit of 200 levels"),
                             (["--ship", ".", "--shared-fs"], "not both")):
        assert cause in submit(farm, project, ["true"], *arguments, expect=2).stderr
    at_home = farm.client("submit", "--commands", "-", input="true", cwd=project,
                          env={"HOME": project}, expect=2)
    assert f"would send all of {project}" in at_home.stderr


def test_a_shipped_job_knows_the_lines_of_each_test(farm, worker, project):
    index = farm.folder / "tests.index"
    submit(farm, project, ["./marker 0", "./marker 1"], "--ship", ".", "--per-test", index)
    answer = farm.covfarm("tests-for", "--per-test", index, "marker.c:3", expect=0)
    assert answer.stdout == "./marker 1\n"
