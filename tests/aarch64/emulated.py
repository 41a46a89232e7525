"""A pytest plugin that leaves out what cannot be tried under qemu-user, and says why."""
import re
from collections import Counter

LEFT_OUT = {
    r"rust|clang[-_]23|llvm_23|gpu": "its compiler has no AArch64 runtime here",
    r"-32\b|word_sizes|widths|library_is_invisible": "it needs a 32-bit x86 program",
    r"test_capture_guests|test_merge_other_systems": "it chooses its own processors",
    r"saniti[sz]e|asan": "the sanitizers do not run under the emulator",
    r"seccomp|cut_off|sandbox_that_denies": "the emulator has neither seccomp nor Landlock",
    r"\[vfork\]|however_it_was_made": "the emulator turns vfork into fork, and lacks clone3",
    r"drop-root": "the emulator has a thread of its own, so it cannot enter a user namespace",
    r"ids_may_repeat|strays.*capture|make_passes": "it needs the library in an x86 launcher",
}


def pytest_collection_modifyitems(config, items):
    reasons = {item: next((reason for pattern, reason in LEFT_OUT.items()
                           if re.search(pattern, item.nodeid)), None) for item in items}
    config.hook.pytest_deselected(items=[item for item in items if reasons[item]])
    items[:] = [item for item in items if not reasons[item]]
    for reason, count in Counter(filter(None, reasons.values())).items():
        print(f"{count} left out: {reason}")
