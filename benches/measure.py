"""Times one query on each engine in turn, and checks every answer against the reference's."""

import math
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engines import Decompress, Engine, Postgres, Rows
from workload import Entrant, Query

Times = dict[str, float | str]  # median milliseconds, or why there are none
Engines = Callable[[str], Engine]

SETTLE_SECONDS = 3  # an engine may distrust what it learns of a file that changed just now
SAMPLE_SECONDS = 0.002


def same_value(a: object, b: object) -> bool:
    try:
        return math.isclose(float(str(a)), float(str(b)), rel_tol=1e-9)
    except ValueError:
        return str(a).removesuffix(" 00:00:00") == str(b).removesuffix(" 00:00:00")


def same_rows(a: Rows, b: Rows) -> bool:
    def ordered(rows: Rows) -> Rows:
        return sorted(rows, key=lambda row: [str(value) for value in row])

    pairs = zip(ordered(a), ordered(b))
    return len(a) == len(b) and all(
        len(x) == len(y) and all(map(same_value, x, y)) for x, y in pairs
    )


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # dirty pages would stay
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def condition_files(entrant: Entrant, state: str) -> None:
    """Make the next scan a first one, unless the files are to be "kept"."""
    if state == "kept":
        return
    for path in (path for table in entrant.tables for path in table.files):
        path.touch()
        if state == "cold":
            evict(path)


def run(
    engine: Engine, entrant: Entrant, state: str = "kept", times: int = 1
) -> tuple[Rows, float]:
    """The answer and the milliseconds. An EXPLAIN ANALYZE's answer is its top node's row count."""
    engine.prepare(entrant.tables, entrant.settings)
    if entrant.before:
        engine.run(entrant.before)
    condition_files(entrant, state)
    start = time.perf_counter()
    for _ in range(times):
        rows = engine.run(entrant.sql)
    elapsed = (time.perf_counter() - start) * 1e3
    if entrant.check:
        rows = engine.run(entrant.check)
    if entrant.sql.startswith("EXPLAIN"):
        rows = [re.findall(r"actual rows=(\d+)", rows[0][0])]
    return rows, elapsed


def measure(query: Query, entrants: dict[str, Entrant], engines: Engines, runs: int) -> Times:
    """Median milliseconds for each entrant after one warm-up, or why it has none."""
    reference = query.entrant("reference")
    expected, _ = run(engines(reference.engine), reference)
    state = query.spec.get("files", "touched")
    if state == "kept":
        time.sleep(SETTLE_SECONDS)
    failures: Times = {}
    samples: dict[str, list[float]] = {role: [] for role in entrants}
    for _ in range(
        min(runs, query.spec.get("max_runs", runs)) * query.spec.get("more_runs", 1) + 1
    ):
        for role in [role for role in entrants if role not in failures]:
            engine = engines(entrants[role].engine)
            try:
                rows, elapsed = run(engine, entrants[role], state, query.spec.get("times", 1))
            except Exception as error:
                failures[role] = "timeout" if isinstance(error, TimeoutError) else "error"
                print(f"{role}: {str(error).splitlines()[0][:150]}", file=sys.stderr)
                continue
            samples[role].append(elapsed)
            # Decompression alone has no answer but its checksum, which raises.
            if not isinstance(engine, Decompress) and not same_rows(rows, expected):
                failures[role] = "differs"
    return {role: failures.get(role) or statistics.median(samples[role][1:]) for role in entrants}


def peak_private_megabytes(entrant: Entrant, engine: Engine) -> float:
    """The most private memory that the backend was seen to hold during one more, untimed, scan."""
    assert isinstance(engine, Postgres)
    peak = engine.private_megabytes()
    with ThreadPoolExecutor(1) as pool:
        scan = pool.submit(run, engine, entrant, "touched")
        while not scan.done():
            peak = max(peak, engine.private_megabytes())
            time.sleep(SAMPLE_SECONDS)
        scan.result()
    return peak
