"""Worker threads inside a backend, and many scans at once."""

import signal
import subprocess

from backend import BIG_ROWS, DEADLINE, big_table, in_background, status, worker_threads
from support import program

ASYNCHRONOUS = "SIGHUP SIGINT SIGQUIT SIGTERM SIGALRM SIGUSR1 SIGUSR2 SIGURG SIGCHLD"
SYNCHRONOUS = "SIGBUS SIGSEGV SIGILL SIGFPE"


def blocked_signals(pid, thread=None):
    mask = int(status(pid, thread)["SigBlk"], 16)
    return {number.name for number in signal.Signals if mask >> (number - 1) & 1}


def test_workers_leave_signals_to_the_backend(db):
    own = blocked_signals(db.pid)
    big_table(db)
    db.run("SELECT count(*) FROM t; BEGIN; DECLARE c CURSOR FOR SELECT * FROM t; MOVE 50000 FROM c")
    db.table("n int", name="piped", program="seq 100000000", header=False)
    db.run("DECLARE p CURSOR FOR SELECT * FROM piped; MOVE 500000 FROM p")
    assert worker_threads(db.pid)
    for thread in worker_threads(db.pid):
        blocked = blocked_signals(db.pid, thread)
        assert blocked >= set(ASYNCHRONOUS.split())
        assert not blocked & set(SYNCHRONOUS.split())
    assert blocked_signals(db.pid) == own


def test_threads_start_late_and_within_the_setting(db):
    big_table(db)
    db.explain("SELECT count(*) FROM t")
    assert worker_threads(db.pid) == []
    for limit in (1, 3):
        db.set({"csvfdw.max_threads": limit})
        assert db.explain("SELECT count(*) FROM t", "ANALYZE").scan["Threads"] <= limit
        assert len(worker_threads(db.pid)) <= limit


def test_a_hundred_open_cursors(db):
    big_table(db)
    db.run("BEGIN")
    for n in range(100):
        assert db.value(
            f"DECLARE c{n} CURSOR FOR SELECT id FROM t WHERE id > {n}; FETCH c{n}"
        ) == str(n + 1)
    assert len(worker_threads(db.pid)) <= 4
    # Idle scans must not hold the threads that this one needs.
    assert in_background(db.value, "SELECT count(*) FROM t").result(DEADLINE) == str(BIG_ROWS)
    for n in reversed(range(100)):
        assert db.value(f"MOVE 5000 FROM c{n}; FETCH c{n}") == str(n + 5002)
    assert db.run("MOVE ALL FROM c0").rowcount == BIG_ROWS - 5002
    db.run("COMMIT")


def test_forty_clients_get_right_answers(db):
    db.table(
        "id int, note text",
        "id,note\n" + "".join(f'{n},"{n},\n{"x" * 40}"\n' for n in range(40000)),
    )
    script = db.write(
        "client.sql",
        rf"""
        \set low random(0, 39000)
        SET csvfdw.max_threads = 4;
        SELECT count(*) AS n, sum(id) AS total FROM {db.schema}.t WHERE id BETWEEN :low AND :low + 999 \gset
        SELECT id AS found FROM {db.schema}.t WHERE note LIKE (:low)::text || ',%' \gset
        \if :n != 1000 OR :total != :low * 1000 + 499500 OR :found != :low
            SELECT 'wrong answer'::int;
        \endif
        """,
    )
    command = [
        program("pgbench"),
        "-n",
        "-c",
        "40",
        "-t",
        "5",
        "--random-seed=1",
        "-f",
        script,
        db.dbname,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    assert "processed: 200/200" in result.stdout
