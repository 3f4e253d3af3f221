"""calls.py MODE SECONDS: a target with known stacks. tests/cli/managed.bash lists the modes."""
import gc
import importlib
import os
import sys
import threading
import time

SECONDS = float(sys.argv[2])
# These take long to import, and need extension modules, which not every embedder can load.
asyncio = sys.argv[1] == "coroutines" and importlib.import_module("asyncio")
ctypes = sys.argv[1] in ("cycle", "sources") and importlib.import_module("ctypes")


def describe(frame):
    code = frame.f_code
    return f"{getattr(code, 'co_qualname', code.co_name)} {code.co_filename}:{frame.f_lineno}"


def print_stack():
    """Prints the callers of this function's caller, outermost first."""
    frame, lines = sys._getframe(2), []
    while frame:
        lines.insert(0, describe(frame))
        frame = frame.f_back
    print("\n".join(lines), flush=True)


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i
    return total


def keep_spinning(announce=None):
    if announce:
        announce()
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        spin(20000)


class Cart:
    def total(self):
        def größe():
            yield keep_spinning(print_stack)

        return list(größe())


def oracle():
    return sorted([1], key=lambda _: Cart().total())


def sixty():
    spin(6000)


def thirty():
    spin(3000)


def ten():
    spin(1000)


def shares():
    print("ready", flush=True)
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        sixty()
        thirty()
        ten()


def descend(depth):
    return descend(depth - 1) if depth > 1 else keep_spinning(lambda: print("ready", flush=True))


def deep():
    sys.setrecursionlimit(10000)
    descend(int(os.environ.get("DEPTH", 500)))


def churn():
    print("ready", flush=True)
    end, number = time.process_time() + SECONDS, 0
    while time.process_time() < end:
        number += 1
        source = (f"def inner_{number}():\n spin(20000)\n"
                  f"def outer_{number}():\n inner_{number}()\n")
        names = {"spin": spin}
        exec(compile(source, f"made_{number}", "exec"), names)
        names[f"outer_{number}"]()
        names.clear()


def nap():
    time.sleep(SECONDS)


def threads():
    for work in (nap, keep_spinning, keep_spinning):
        threading.Thread(target=work).start()
    print("ready", flush=True)


async def leaf_task():
    await asyncio.sleep(0)
    keep_spinning(print_stack)


async def parent_task():
    await leaf_task()


async def idle_task():
    await asyncio.sleep(SECONDS)


async def gather_tasks():
    idler = asyncio.ensure_future(idle_task())
    await asyncio.ensure_future(parent_task())
    idler.cancel()


def coroutines():
    asyncio.run(gather_tasks())


def child():
    keep_spinning()


def fork():
    """Forks once the file "go" is there."""
    print("ready", flush=True)
    while not os.path.exists("go"):
        time.sleep(0.01)
    if not os.fork():
        child()
        os._exit(0)
    os.wait()


def allocate(libc):
    # A free-threaded build has a heap of its own for objects of any size, so malloc is called.
    libc.free(ctypes.c_void_p(libc.malloc(1 << 20)))


def ask_for_parent():
    return os.getppid()


def sources():
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    time.sleep(0.3)  # BPF learns of a new interpreter a moment after it has started
    for _ in range(100):
        allocate(libc)
        ask_for_parent()
    time.sleep(SECONDS)


def collect():
    gc.collect()


def garbage():
    kept = [[number] for number in range(200000)]
    print("ready", flush=True)
    end = time.process_time() + SECONDS
    while kept and time.process_time() < end:
        collect()


def cycle():
    """Makes a frame its own caller, as a corrupted process might."""
    def words_at(address):
        return (ctypes.c_size_t * 16).from_address(address)

    def record_of(frame):
        return words_at(id(frame))[3 + 2 * ("t" in sys.abiflags)] if has_records else id(frame)

    has_records = sys.version_info >= (3, 11)
    own, caller = record_of(sys._getframe(0)), record_of(sys._getframe(1))
    words = words_at(own)
    words[list(words).index(caller)] = own
    keep_spinning(lambda: print("ready", flush=True))
    os._exit(0)


globals()[sys.argv[1]]()
