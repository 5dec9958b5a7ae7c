"""Forty pgbench clients scan one file: worker threads must not cost a busy server its throughput.

Runs against the server that PGHOST, PGPORT, PGUSER and PG_CONFIG name, as `scripts/server start`
prints them. Fails on a wrong answer, or if the default `csvfdw.max_threads` gives less than 80% of
the throughput of one thread a client.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LEAST_RATIO = 0.8
ROWS = 1_000_000
ROUNDS = 3

CLIENT = rf"""
\set low random(0, {ROWS - 1000})
SELECT count(*) AS n, sum(id) AS total FROM t WHERE id BETWEEN :low AND :low + 999 \gset
\if :n != 1000 OR :total != :low * 1000 + 499500
    SELECT 'wrong answer'::int;
\endif
"""


def run(program: str, *arguments: str, script: str = "") -> str:
    """Runs one of the server's own programs and returns its output."""
    pg_config = os.environ.get("PG_CONFIG", "pg_config")
    bindir = Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip())
    return subprocess.check_output([str(bindir / program), *arguments], input=script, text=True)


def psql(database: str, script: str, **variables: str) -> None:
    settings = [f"--set={name}={value}" for name, value in variables.items()]
    run("psql", "-Xq", "--set=ON_ERROR_STOP=1", *settings, database, script=script)


def create_table(database: str, path: Path) -> None:
    with path.open("w") as file:
        file.write("id,kind,note\n")
        file.writelines(f'{n},{n % 7},"note {n}, with a comma in it"\n' for n in range(ROWS))
    path.chmod(0o644)
    script = """
        CREATE EXTENSION csvfdw;
        CREATE FOREIGN TABLE t (id int, kind int, note text) SERVER csvfdw OPTIONS (filename :'path');
        -- Summaries would answer without scanning.
        ALTER DATABASE :"DBNAME" SET csvfdw.enable_summaries = off;
    """
    psql(database, script, path=str(path))


def queries_per_second(database: str, threads: str, clients: int, seconds: int) -> float:
    psql(database, f"LOAD 'csvfdw'; ALTER DATABASE :\"DBNAME\" SET csvfdw.max_threads = {threads};")
    load = [f"--client={clients}", f"--time={seconds}", "--no-vacuum", "--file=-"]
    report = run("pgbench", *load, database, script=CLIENT)
    (rate,) = re.findall(r"^tps = ([\d.]+)", report, re.MULTILINE)
    return float(rate)


def compare(database: str, clients: int, seconds: int) -> float:
    """The settings take turns, so that a change in the machine's load touches both."""
    rates = {"1": 0.0, "DEFAULT": 0.0}
    for _ in range(ROUNDS):
        for threads in rates:
            rate = queries_per_second(database, threads, clients, max(1, seconds // ROUNDS))
            rates[threads] += rate / ROUNDS
    for threads, rate in rates.items():
        print(f"csvfdw.max_threads = {threads}: {rate:.1f} queries a second")
    return rates["DEFAULT"] / rates["1"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=60, help="in all, for each setting")
    arguments = parser.parse_args()

    database = f"csvfdw_concurrency_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix="csvfdw-bench-") as name:
        Path(name).chmod(0o755)
        run("createdb", database)
        try:
            create_table(database, Path(name, "t.csv"))
            ratio = compare(database, arguments.clients, arguments.seconds)
        finally:
            run("dropdb", "--force", database)
    print(f"ratio {ratio:.2f}; the least allowed is {LEAST_RATIO}")
    return 0 if ratio >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
