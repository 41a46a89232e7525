"""What lit's tests depend on, for a job that may be reused. lit_inputs.c is the other side.

The executor preloads the tracing library into lit, so a runner's own work is traced like that of
any process: reading the test, redirections, globs and searches of PATH. What the configs did while
they loaded is not traced. Their text and their results are hashed instead.

When it is asked to, the driver sends one list of words. It is empty if the library should be there
and is not.

    the hash of lit's code, and the number of configs
    for each config   its hash, the number of its variables, and those
    for each test     its name, the number of its config, its description, its working folder
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
import types
from typing import Any, Iterable, Iterator

import lit.LitConfig
import lit.Test
import lit.TestingConfig

from covfarm_processes import libc

LIBRARY_VARIABLE = "COVFARM_TRACING_LIBRARY"
TEXTS = "covfarm_texts"  # an attribute of each config: the hashes of the files that made it

# These differ from run to run, have no bearing on a verdict, or are compared in another way.
LEFT_OUT = {
    lit.LitConfig.LitConfig: {"numErrors", "numWarnings", "parallelism_groups", "progname"},
    lit.TestingConfig.TestingConfig: {"environment", "parent"},
    lit.Test.Test: {"config", "suite", "gtest_json_file", "previous_elapsed", "previous_failure"},
}
PLAIN = (str, bytes, int, float, type(None))
ADDRESS = re.compile(" at 0x[0-9a-f]+")


class Tracing:
    is_wanted = False
    is_on = False
    shared_modules: set[str] = set()  # those that the hash of lit's code covers


def hash_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def hash_of_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hash_of(file.read())
    except OSError as error:
        return str(error.strerror)


def attributes_of(value: Any) -> dict[str, Any]:
    left_out = {name for kind in LEFT_OUT if isinstance(value, kind) for name in LEFT_OUT[kind]}
    return {name: item for name, item in vars(value).items() if name not in left_out}


def spell(value: Any, enclosing: tuple[int, ...] = ()) -> str:
    """Like repr, but it looks inside objects, and has no addresses and no order of chance."""
    if isinstance(value, PLAIN):
        return repr(value)
    if id(value) in enclosing:
        return "..."
    enclosing = (*enclosing, id(value))

    def each(items: Iterable[Any]) -> list[str]:
        return [repr(one) if isinstance(one, PLAIN) else spell(one, enclosing) for one in items]

    if isinstance(value, (list, tuple)):
        parts = each(value)
    elif isinstance(value, (set, frozenset)):
        parts = sorted(each(value))
    elif isinstance(value, dict):
        parts = sorted(map(":".join, zip(each(value), each(value.values()))))
    elif isinstance(value, (type, types.ModuleType)):
        parts = [value.__name__]
    elif isinstance(value, types.MethodType):
        parts = each((value.__func__, value.__self__))
    elif isinstance(value, types.FunctionType):
        parts = each((value.__qualname__, value.__defaults__, surroundings_of(value)))
    elif isinstance(value, re.Pattern):
        parts = each((value.pattern, value.flags))
    elif value is os.environ:
        parts = []
    elif getattr(value, "__dict__", None):
        parts = each([attributes_of(value), *methods_of(value)])
    else:
        parts = [ADDRESS.sub("", repr(value)), *each(methods_of(value))]
    return f"{type(value).__name__}({','.join(parts)})"


def is_of_config(function: Any) -> bool:
    return isinstance(function, types.FunctionType) and "lit_config" in function.__globals__


def methods_of(value: Any) -> list[Any]:
    """Those that a config defines, as for a test format of its own."""
    kinds = [kind for kind in type(value).__mro__ if kind.__module__ == "lit.TestingConfig"]
    return [item for kind in kinds for item in vars(kind).values() if is_of_config(item)]


def surroundings_of(function: types.FunctionType) -> list[Any]:
    """A config may work out a value while it loads, and leave it for a function to use."""
    found = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            found.append(cell.cell_contents)
    codes = [function.__code__] if is_of_config(function) else []
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
        names = [name for name in code.co_names if name not in ("config", "lit_config")]
        found += [function.__globals__.get(name) for name in names]
    return found


def files_of_modules(names: Iterable[str]) -> dict[str, str]:
    """Python's version stands for its own library."""
    library = os.path.dirname(os.__file__) + "/"
    paths = {name: getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in names}
    return {name: path for name, path in paths.items()
            if path and (not path.startswith(library) or "-packages/" in path)}


def hash_of_code() -> str:
    files = files_of_modules(Tracing.shared_modules)
    hashes = {name: hash_of_file(path) for name, path in files.items()}
    return hash_of(os.fsencode(spell((sys.version, hashes))))


def install() -> None:
    """Hides the library from the configs, and from the programs that they run."""
    library = os.environ.pop(LIBRARY_VARIABLE, None)
    if library:
        others = [name for name in os.environ.pop("LD_PRELOAD", "").split(":") if name != library]
        if any(others):
            os.environ["LD_PRELOAD"] = ":".join(others)
        Tracing.is_wanted = True
        Tracing.is_on = hasattr(libc, "covfarm_trace_into")
    load = lit.TestingConfig.TestingConfig.load_from_path

    def load_and_note(config: Any, path: str, *more: Any, **named: Any) -> Any:
        setattr(config, TEXTS, (*getattr(config, TEXTS, ()), hash_of_file(path)))
        return load(config, path, *more, **named)

    lit.TestingConfig.TestingConfig.load_from_path = load_and_note


def prepare_for_runners(lit_config: Any) -> None:
    Tracing.shared_modules = set(sys.modules)
    if Tracing.is_on:
        lit_config.getBashPath()  # or only the first test of each runner would search for it
        sys.dont_write_bytecode = True


def describe_config(config: Any, shared: str) -> list[str]:
    variables = list(config.environment.items())
    if not type(config.test_format).__module__.startswith("lit.formats."):
        variables += os.environ.items()  # a format of the suite's own may use lit's environment
    digest = hash_of(os.fsencode(shared + spell(config)))
    return [digest, str(len(variables)), *(f"{name}={value}" for name, value in variables)]


def describe(tests: dict[str, Any], lit_config: Any) -> list[str]:
    if Tracing.is_wanted and not Tracing.is_on:
        return []
    lit_config.getBashPath()
    shared = spell(lit_config)
    numbers: dict[int, str] = {}
    configs, words = [], []
    for name, test in tests.items():
        if id(test.config) not in numbers:
            numbers[id(test.config)] = str(len(numbers))
            configs += describe_config(test.config, shared)
        place = test.getExecPath()
        description = spell((test.getSourcePath(), place, test))
        words += [name, numbers[id(test.config)], description, os.path.dirname(place)]
    return [hash_of_code(), str(len(numbers)), *configs, *words]


@contextlib.contextmanager
def traced_into(trace_file: str) -> Iterator[None]:
    """Does nothing for an empty name."""
    if not trace_file or not Tracing.is_on:
        yield
        return
    if not libc.covfarm_trace_into(os.fsencode(trace_file)):
        raise OSError(0, "it cannot be mapped", trace_file)
    try:
        yield
        # An earlier test of this runner may have imported a module that this one used too.
        for path in files_of_modules(sys.modules.keys() - Tracing.shared_modules).values():
            os.path.exists(path)
    finally:
        libc.covfarm_trace_into(None)
