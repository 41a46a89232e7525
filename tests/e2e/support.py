"""Running covfarm, compiling programs for it, and judging its profiles with LLVM's own tools."""
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
COVFARM = Path(os.environ.get("COVFARM", ROOT / "build/covfarm")).resolve()
TIMEOUT = 120
MEASURED = "LLVM_PROFILE_FILE" in os.environ  # as under tests/coverage

# clang-23 comes without llvm-cov, so it is not among these. Tests name it where they can judge it.
CLANGS = ("clang-14", "clang-16", "clang-19", "clang-22")
PRODUCERS = (*CLANGS, "rustc")
DEFAULT_PRODUCER = "clang-19"
COVERAGE = ("-fprofile-instr-generate", "-fcoverage-mapping")
RUST_COVERAGE = ("-Cinstrument-coverage",)


def tool(*command, timeout=TIMEOUT, **options):
    """Runs a program that must succeed, and returns its standard output."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="surrogateescape", timeout=timeout, **options)
    assert done.returncode == 0, f"{done.args} ended with {done.returncode}:\n{done.stderr}"
    return done.stdout


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def let_exit(process):
    """Stops a process, and the covfarm that it may wrap. One that is killed writes no profile."""
    family = [psutil.Process(process.pid)]
    family += family[0].children(recursive=True)
    os.killpg(process.pid, signal.SIGTERM)
    os.killpg(process.pid, signal.SIGCONT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    for survivor in psutil.wait_procs(family[1:], 5)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            survivor.kill()


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@functools.cache
def llvm_major(producer):
    if producer == "rustc":
        return int(re.search(r"LLVM version: (\d+)", tool("rustc", "-vV"))[1])
    return int(producer.rpartition("-")[2])


def llvm_tool(name, producer=DEFAULT_PRODUCER):
    """The producer's own llvm-profdata, llvm-cov and so on."""
    if (name, producer) == ("llvm-profdata", "clang-23"):
        return str(ROOT / "tests/e2e/profdata_23.py")
    return f"{name}-{llvm_major(producer)}"


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


@dataclass
class Job(Result):
    summary: dict  # None if covfarm wrote none
    profile: Path

    def problems(self, kind=None):
        return [each for each in self.summary["problems"] if kind in (None, each["kind"])]


class Covfarm:
    """Runs covfarm in `folder`, with its cache, state and configuration under `home`.

    Every method takes `cwd` and `env` (added to the environment; None removes a variable).
    Those that wait also take `expect` (the exit code; None for any), `timeout` and `input`.
    """

    def __init__(self, folder, home, program=COVFARM):
        self.program = program
        self.folder = folder
        self.home = home
        self.started = []
        self.jobs = 0
        self.env = {name: value for name, value in os.environ.items() if name != "COVFARM_ACCESS"}
        for kind in ("CACHE_HOME", "CONFIG_HOME", "DATA_HOME", "STATE_HOME", "RUNTIME_DIR"):
            (home / kind.lower()).mkdir(mode=0o700)
            self.env[f"XDG_{kind}"] = str(home / kind.lower())
        # %b is the program's name, so sanitised programs under test still report as usual.
        (home / f"{program.name}.options").write_text(
            f"log_path='{home}/sanitizer' print_stacktrace=1")
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            self.env[name] = f"include_if_exists='{home}/%b.options'"

    def start(self, *arguments, cwd=None, env=None, prefix=(), **popen):
        """A Popen in a session of its own, killed when the test ends. `prefix` wraps it."""
        environment = {name: str(value) for name, value in {**self.env, **(env or {})}.items()
                       if value is not None}
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                    "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
        process = subprocess.Popen([str(word) for word in (*prefix, self.program, *arguments)],
                                   cwd=cwd or self.folder, env=environment,
                                   start_new_session=True, **{**defaults, **popen})
        self.started.append(process)
        return process

    def finish(self, process, expect=None, timeout=TIMEOUT, input=None):
        """Waits for a started process."""
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            raise AssertionError(f"{late}:\n{late.stdout}\n{late.stderr}") from None
        result = Result(process.returncode, stdout or "", stderr or "")
        self.check_sanitizers()
        assert expect in (None, result.code), f"exit {result.code}, not {expect}:\n{result.output}"
        return result

    def __call__(self, *arguments, expect=None, timeout=TIMEOUT, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*arguments, **options), expect, timeout, input)

    def job(self, *arguments, **options):
        """Any subcommand that takes -o and --summary, such as job("run", "--lit", suite)."""
        self.jobs += 1
        profile = self.folder / f"job{self.jobs}.profdata"
        summary = self.folder / f"job{self.jobs}.json"
        result = self(*arguments, "-o", profile, "--summary", summary, **options)
        parsed = json.loads(summary.read_text()) if summary.exists() else None
        return Job(result.code, result.stdout, result.stderr, parsed, profile)

    def run(self, commands, *arguments, **options):
        """`covfarm run` on a list of shell commands."""
        listing = self.folder / "commands.txt"
        listing.write_text("".join(f"{command}\n" for command in commands))
        return self.job("run", "--commands", listing, *arguments, **options)

    def check_sanitizers(self):
        reports = "".join(path.read_text(errors="replace")
                          for path in self.home.glob("sanitizer.*"))
        assert not re.search(r"ERROR: |runtime error: |CHECK failed", reports), reports

    def close(self):
        for process in reversed(self.started):
            if MEASURED and process.poll() is None:
                let_exit(process)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass
        self.check_sanitizers()


class Builder:
    """Compiles into a cache that tests share: copy a program before changing it."""

    def __init__(self, cache):
        self.cache = cache

    def __call__(self, source, *flags, producer=DEFAULT_PRODUCER, name="program", language=None,
                 instrument=None):
        """Returns the path of a program, or with -shared or -c of a library or object.

        `source` is the text, a Path, or a dict of file names and texts; the files lie beside
        the program. `language` ("c", "cpp" or "rs") is for a text. `instrument` replaces the
        flags for front-end coverage; () gives a plain program.
        """
        rust = producer == "rustc"
        if isinstance(source, Path):
            source = {source.name: source.read_text()}
        elif isinstance(source, str):
            source = {f"{Path(name).stem}.{language or ('rs' if rust else 'c')}": source}
        if instrument is None:
            instrument = RUST_COVERAGE if rust else COVERAGE
        units = [file for file in source if not file.endswith(".h")]
        if any(file.endswith(".cpp") for file in units):
            producer = producer.replace("clang", "clang++")
        command = [producer, *instrument, *(units[:1] if rust else units), *flags, "-o", name]

        def compile_in(folder):
            for file, text in source.items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_text(text)
            tool(*command, cwd=folder)

        return self.once(repr((command, source)), compile_in) / name

    def once(self, key, make):
        """The folder that `make(folder)` filled, at the first call with this key."""
        folder = self.cache / hashlib.sha256(key.encode()).hexdigest()[:12]
        self.cache.mkdir(exist_ok=True)
        with open(folder.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.with_suffix(".done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                folder.with_suffix(".done").touch()
        return folder


def reference_run(commands, cwd, env=None, pattern="%p-%m.profraw"):
    """Runs shell commands without covfarm, and returns the folder of their raw profiles."""
    raw = Path(tempfile.mkdtemp(prefix="reference-", dir=cwd))
    for number, command in enumerate(commands):
        variables = {**os.environ, "LLVM_PROFILE_FILE": f"{raw}/{number}/{pattern}", **(env or {})}
        subprocess.run(str(command), shell=True, cwd=cwd, env=variables, timeout=TIMEOUT,
                       stdin=subprocess.DEVNULL, capture_output=True)
    return raw


def profile_records(path, producer=DEFAULT_PRODUCER):
    """What llvm-profdata reads from a profile, a folder of raw ones, or a list of either.

    Returns the kind's flags and a dict from (name, hash) to (counters, all else in the record).
    """
    paths = [Path(each) for each in (path if isinstance(path, list) else [path])]
    files = [file for each in paths
             for file in (sorted(each.rglob("*.profraw")) if each.is_dir() else [each])]
    text = tool(llvm_tool("llvm-profdata", producer), "merge", "--text", "-j", "1", "-o", "-",
                "-f", "/dev/stdin", input="".join(f"1,{file}\n" for file in files))
    lines = [line for line in text.split("\n") if not line.startswith("#")]
    flags = sorted(line for line in lines if line.startswith(":"))
    body = "\n".join(line for line in lines if not line.startswith(":"))
    records = {}
    for block in filter(str.strip, body.split("\n\n")):
        name, function_hash, size, *rest = block.strip().split("\n")
        counters, rest = [int(count) for count in rest[:int(size)]], rest[int(size):]
        records[name, function_hash] = counters, sort_value_sites(rest)
    assert records, f"{path} holds no function"
    return flags, records


def sort_value_sites(lines):
    """Equal counts leave the order of a site's "value:count" lines open."""
    groups = []
    for line in lines:
        if ":" in line:
            groups[-1][1].append(line)
        else:
            groups.append((line, []))
    return [(line, sorted(values)) for line, values in groups]


def assert_same_profile(actual, expected, producer=DEFAULT_PRODUCER):
    """Same kind, functions, hashes, counters, MC/DC bitmaps and value sites."""
    assert profile_records(actual, producer) == profile_records(expected, producer)


def function_counts(profile, function, producer=DEFAULT_PRODUCER):
    """A function's counters; for front-end coverage the first is the number of calls.

    A static function needs no file prefix. Returns None if the profile lacks the function.
    """
    found = [counters for (name, _), (counters, _) in profile_records(profile, producer)[1].items()
             if function in (name, re.split("[:;]", name)[-1])]
    assert len(found) <= 1, f"{len(found)} records are named {function}"
    return found[0] if found else None
