"""Watching a backend from outside while it scans: large files, running queries and /proc."""

import contextlib
import functools
import os
import threading
import time
from concurrent.futures import Future
from pathlib import Path

# Long enough for a busy machine. It tells a hang from a result, and measures nothing.
DEADLINE = 20
MB = 1 << 20

BIG_COLUMNS = "id int, kind int, note text"
BIG_ROWS = 250_000
BIG_LINE = 128


def big_line(n):
    return f"{n:07},{n % 10},".ljust(BIG_LINE - 1, "x") + "\n"


@functools.cache
def big_content():
    """32 MB, so that it is mapped and outlasts any read-ahead. The ids run from 1."""
    return ("id,kind,note\n" + "".join(map(big_line, range(1, BIG_ROWS + 1)))).encode()


def big_table(db, **options):
    db.set({"csvfdw.max_threads": 4, "csvfdw.enable_summaries": False})
    return db.table(BIG_COLUMNS, big_content(), **options)


def endless_table(db, admin, cleanup):
    """Table `t`: a terabyte that takes the room of one file, under many names."""
    db.set({"csvfdw.max_threads": 4, "csvfdw.enable_summaries": False})
    cleanup.callback(admin.run, f"SELECT pg_terminate_backend({db.pid})")
    first = db.write("endless/0.csv", big_content() + big_content().partition(b"\n")[2] * 3)
    for n in range(1, 8000):
        os.link(first, first.with_name(f"{n}.csv"))
    db.table(BIG_COLUMNS, filename=first.with_name("*.csv"))


def in_background(function, *arguments):
    """A Future of the call. Its thread is a daemon, so that a hang fails one test alone."""
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:  # noqa: BLE001 - raised again by Future.result
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def eventually(condition):
    """The first true result of `condition`."""
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def status(pid, thread=None):
    """The fields of a process's or a thread's /proc status."""
    lines = Path(f"/proc/{pid}/task/{thread or pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def process_stat(pid):
    """/proc/PID/stat from its third field on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def has_ended(pid):
    try:
        return process_stat(pid)[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def cpu_ticks(pid):
    return sum(map(int, process_stat(pid)[11:13]))


def is_idle(pid):
    before = cpu_ticks(pid)
    time.sleep(0.2)
    return cpu_ticks(pid) == before


def start_scanning(db, function, sql):
    """Calls `function(sql)` in the background, and returns its Future once the backend is busy."""
    before = cpu_ticks(db.pid)
    future = in_background(function, sql)
    eventually(lambda: future.done() or cpu_ticks(db.pid) > before + 10)
    return future


def start_until_blocked(db, watcher, sql):
    """A Future of the rows of `sql`, once it waits for a lock or has ended."""
    future = in_background(db.rows, sql)
    eventually(lambda: future.done() or watcher.value(f"SELECT pg_blocking_pids({db.pid})") != "{}")
    return future


def worker_threads(pid):
    return [thread for thread in map(int, os.listdir(f"/proc/{pid}/task")) if thread != pid]


def private_memory(pid):
    return int(status(pid)["RssAnon"].split()[0]) * 1024


# Only the process's own user may read these two, so the server reads them.
def descriptors(admin, pid):
    return int(admin.value(f"SELECT count(*) FROM pg_ls_dir('/proc/{pid}/fd')"))


def mappings(admin, pid):
    return admin.value(f"SELECT pg_read_file('/proc/{pid}/maps')").splitlines()


@contextlib.contextmanager
def memory_under(db, limit):
    """Samples the backend's private memory throughout the block."""
    start, done = private_memory(db.pid), threading.Event()

    def peak():
        highest = start
        while not done.wait(0.002):
            highest = max(highest, private_memory(db.pid))
        return highest

    watcher = in_background(peak)
    try:
        yield
    finally:
        done.set()
    assert watcher.result(DEADLINE) < limit


def memory_growth_under(db, limit):
    return memory_under(db, private_memory(db.pid) + limit)
