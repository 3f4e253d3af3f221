"""oversize.py KIND [PROGRAM] > FILE: small inputs that stand for huge ones.

Recordings follow docs/format.md. The kinds of ELF file are made from PROGRAM.
"""

import random
import struct
import subprocess
import sys
import zlib

ROWS = 65536  # in a chunk
STRINGS, EVENTS, IMAGES, FUNCTIONS, LOCATIONS, STACKS, PROCESSES, THREADS = range(1, 9)
RUN, SAMPLES, END = 32, 33, 35
BY_THREAD = 1
SHF_COMPRESSED = 0x800


def zstd(data):
    return subprocess.run(["zstd", "-1c"], input=data, stdout=subprocess.PIPE, check=True).stdout


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def plain(values):
    return b"".join(map(number, values))


def ids(values):
    return plain(2 * value for value in values)


def checksummed(data):
    return data + struct.pack("<I", zlib.crc32(data))


def chunk(kind, payload):
    packed = zstd(payload)
    sizes = struct.pack("<HHIIII", kind, 0, 1, len(packed), len(payload), zlib.crc32(packed))
    return checksummed(b"\xf5OPS" + sizes) + packed


def rows(kind, first, count, *columns):
    return chunk(kind, plain([first, count]) + b"".join(number(len(c)) + c for c in columns))


def start(functions=2, threads=1, flags=0):
    """Up to the samples. Each function is a stack by itself, and both count from 2."""
    names = b"".join(b"f%d\0" % i for i in range(functions))
    each = range(2, 2 + functions)
    return b"".join([
        checksummed(b"OPSAMPLE" + struct.pack("<HH", 1, 0)),
        chunk(STRINGS, number(2) + b"ticks\0/shop\0" + names),
        rows(EVENTS, 2, 1, ids([2]), b"", b"", ids([2])),
        rows(IMAGES, 2, 1, ids([3]), b"", plain([1]), plain([2])),
        rows(FUNCTIONS, 2, functions, ids([2] * functions), ids(i + 2 for i in each)),
        rows(LOCATIONS, 2, functions, ids(each)),
        rows(STACKS, 2, functions, plain(each), ids(each)),
        rows(PROCESSES, 2, 1, plain([2]), b"", b"", ids([3])),
        rows(THREADS, 2, threads, ids([2] * threads), plain([2] * threads), ids([2] * threads)),
        rows(RUN, 0, 1, plain([10**18]), *[b""] * 10, plain([flags])),
    ])


def samples(stacks, threads=None, time=0, allocations=b""):
    count = len(stacks)
    times = number(2 * time) + b"\x14" * (count - 1)
    return rows(SAMPLES, 0, count, times, b"", ids([2]) * count,
                ids(threads) if threads else ids([2]) * count, b"", ids(stacks), *[b""] * 4,
                allocations)


def fifty_million():
    """In 8 stretches of time, among 20,000 stacks."""
    stacks = random.Random(1).choices(range(2, 20002), k=62500)
    return start(20000) + b"".join(samples(stacks, time=i * 10**6) * 100 for i in range(8))


def many_columns():
    return start(20000, 4000, BY_THREAD) + samples(range(2, 20002), list(range(2, 4002)) * 5)


def many_strings():
    def long_names(first):
        return number(first) + b"".join(b"%d" % (first + i) + b"a" * 65000 + b"\0"
                                        for i in range(250))
    return start() + b"".join(chunk(STRINGS, long_names(6 + 250 * i)) for i in range(20))


def many_allocations():
    def numbered(first):
        return number(2 * first - 1) + b"\1" * (ROWS - 1)
    return start() + b"".join(samples([2] * ROWS, allocations=numbered(1 + ROWS * i))
                              for i in range(40))


def deep_stack():
    return start() + rows(STACKS, 4, 20000, b"\1" * 20000, ids([2]) * 20000) + samples([20003])


RECORDINGS = {
    "fifty-million": fifty_million,
    "columns": many_columns,
    "strings": many_strings,
    "allocations": many_allocations,
    "depth": deep_stack,
    "rows": lambda: start() + rows(THREADS, 2**24 + 1, 1),
    "chunk": lambda: start() + chunk(STRINGS, bytes(2**24 + 1)),
}


def perf_record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def perf_data(events, records=b""):
    """As in a pipe. Its events have an address, a thread and a time."""
    attr = struct.pack("<IIQQQ", 1, 112, 0, 1000, 7).ljust(112, b"\0")
    return b"PERFILE2" + struct.pack("<Q", 16) + perf_record(64, attr) * events + records


def packed_perf_records():
    sample = perf_record(9, struct.pack("<QIIQ", 0x1000, 5, 5, 1))
    return perf_data(1, perf_record(81, zstd(sample * 2**18)) * 20 + perf_record(70, bytes(60000)))


PERF_DATA = {"perf-events": lambda: perf_data(4097), "perf-records": packed_perf_records}


def with_section(program, name, content, flags=0):
    """PROGRAM, with other content in one of its sections."""
    table, = struct.unpack_from("<Q", program, 0x28)
    count, names = struct.unpack_from("<HH", program, 0x3c)
    names_at, = struct.unpack_from("<Q", program, table + 64 * names + 24)
    changed = bytearray(program + bytes(-len(program) % 8))
    for header in range(table, table + 64 * count, 64):
        its_name, = struct.unpack_from("<I", program, header)
        if program.startswith(name + b"\0", names_at + its_name):
            struct.pack_into("<QQQQ", changed, header + 8, flags, 0, len(changed), len(content))
    return changed + content


def packed_zeroes(declared):
    return struct.pack("<IIQQ", 2, 0, declared, 8) + zstd(bytes(2**24)) * 62


def shared_name(program):
    symbol = struct.pack("<IBBHQQ", 1, 0x12, 0, 15, 0x1000, 1)
    program = with_section(program, b".strtab", b"\0" + b"a" * 60000 + b"\0")
    return with_section(program, b".symtab", symbol * 30000)


ELF_FILES = {
    "packed-symbols": lambda p: with_section(p, b".symtab", packed_zeroes(100), SHF_COMPRESSED),
    "packed-names": lambda p: with_section(p, b".strtab", packed_zeroes(62 << 24), SHF_COMPRESSED),
    "shared-name": shared_name,
}


def make(kind, program=None):
    if kind in RECORDINGS:
        return RECORDINGS[kind]() + chunk(END, b"")
    if kind in PERF_DATA:
        return PERF_DATA[kind]()
    with open(program, "rb") as file:
        return ELF_FILES[kind](file.read())


sys.stdout.buffer.write(make(*sys.argv[1:]))
