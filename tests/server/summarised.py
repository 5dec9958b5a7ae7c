"""Files that are large and old enough to be summarised, and what a scan of them skips."""

import contextlib
import tempfile
import time
from pathlib import Path

COLUMNS = "id int, at timestamptz, note text"
ROWS = 60_000
NARROW = "SELECT count(*) FROM t WHERE id BETWEEN 100 AND 199"
SETTLING_SECONDS = 2.1


def line(n):
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1704067200 + n))
    return f"{n:07},{moment},{'x' * 99}\n".encode()


def log(first=0):
    """7 MB in order of id and of time, one row a second from the start of 2024."""
    return b"id,at,note\n" + b"".join(map(line, range(first, first + ROWS)))


@contextlib.contextmanager
def aged_folder(files):
    """A folder of files old enough to be summarised, made at once so that all share one wait."""
    with tempfile.TemporaryDirectory(prefix="csvfdw-test-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for file, data in files.items():
            (folder / file).write_bytes(data)
        time.sleep(SETTLING_SECONDS)
        yield folder


def summaries(store):
    return [path for path in store.rglob("*") if path.is_file() and path.stat().st_size]


def skipped(db, query):
    return db.explain(query, "ANALYZE").scan["Blocks Skipped"]


def warm(db, query):
    """The query's only value, which must be the same once it is answered from summaries."""
    cold = db.value(query)
    assert skipped(db, query) > 0
    assert db.value(query) == cold
    return int(cold)
