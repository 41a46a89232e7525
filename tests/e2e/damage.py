"""Ways to damage a 64-bit raw profile of version 10, and what each must be called."""
import struct

VERSION, IDS_SIZE, RECORDS, COUNTERS, NAMES_SIZE, HEADER_SIZE = 8, 16, 24, 40, 72, 128
RECORD_SIZE, COUNTER_POINTER = 64, 16


def word(data, offset):
    return struct.unpack_from("<Q", data, offset)[0]


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<Q", value) + data[offset + 8:]


def records_start(data):
    return HEADER_SIZE + word(data, IDS_SIZE)


def counters_start(data):
    return records_start(data) + word(data, RECORDS) * RECORD_SIZE


def names_start(data):
    return counters_start(data) + word(data, COUNTERS) * 8


def with_greedy_sites(data):
    """Each record claims 196,605 value sites."""
    header, record = data[:records_start(data)], data[records_start(data):][:RECORD_SIZE]
    pointer, copies = word(record, COUNTER_POINTER), 1000
    record = record[:52] + b"\xff" * 6 + record[58:]
    return (with_word(header, RECORDS, copies)
            + b"".join(with_word(record, COUNTER_POINTER, (pointer - i * RECORD_SIZE) % 2**64)
                       for i in range(copies))
            + data[counters_start(data):])


# name: (how, the problem's kind, words of its message)
DAMAGE = {
    "cut in the magic": (lambda data: data[:5], "truncated-profile", "5 bytes, within a header"),
    "cut in the header": (lambda data: data[:50], "truncated-profile", "50 bytes, within a header"),
    "cut in the body": (lambda data: data[:300], "truncated-profile", "cut short (300 of "),
    "cut in a second profile": (lambda data: data + data[:-8], "truncated-profile", "cut short"),
    "text": (lambda data: b"no profile at all\n", "not-a-profile", "wrong magic number"),
    "zeros": (lambda data: bytes(len(data)), "not-a-profile", "wrong magic number"),
    "big-endian": (lambda data: data[7::-1] + data[8:], "unsupported-profile", "big-endian"),
    "too new": (lambda data: with_word(data, VERSION, 99), "unknown-profile-version",
                "raw version 99"),
    "too old": (lambda data: with_word(data, VERSION, 7), "unknown-profile-version",
                "raw version 7"),
    "new flag": (lambda data: with_word(data, VERSION, 10 | 1 << 40), "unknown-profile-version",
                 "unknown flags"),
    "32 GB of counters": (lambda data: with_word(data, COUNTERS, 4 * 10**9), "inconsistent-profile",
                          "a section of 32000000000 bytes"),
    "32 GB of names": (lambda data: with_word(data, NAMES_SIZE, 32 * 10**9), "inconsistent-profile",
                       "a section of 32000000000 bytes"),
    "32 GB when unpacked": (lambda data: with_word(data, names_start(data), 0x0a_77_99_e5_80_80),
                            "inconsistent-profile", "function names are damaged"),
    "endless value sites": (with_greedy_sites, "inconsistent-profile", "far more"),
    "stray pointer": (lambda data: with_word(data, records_start(data) + COUNTER_POINTER, 2**40),
                      "inconsistent-profile", "record 1 of"),
    "overwritten names": (lambda data: with_word(data, names_start(data) + 16, 2**64 - 1),
                          "inconsistent-profile", "function names are damaged"),
    "unknown name": (lambda data: with_word(data, records_start(data), 1), "inconsistent-profile",
                     "not among its names"),
    "bad build id": (lambda data: with_word(data, HEADER_SIZE, 4000), "inconsistent-profile",
                     "build ids"),
    "two writers": (lambda data: data + data[200:], "inconsistent-profile", "two processes"),
}
