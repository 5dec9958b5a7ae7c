"""Time csvfdw beside its peers on the same files in one run, and check every answer."""

import argparse
import functools
import itertools
import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chart import draw
from engines import PEERS, connect
from measure import Engines, Times, measure, peak_private_megabytes
from workload import Query, load_queries

Report = dict[str, Any]

RIVALS = {"peer": list(PEERS), "file_fdw": ["file_fdw"], "baseline": ["baseline"]}
HEADINGS = {"peer": "x best peer", "file_fdw": "x file_fdw", "baseline": "x baseline"}


def speedup(times: Times, others: list[str]) -> float | None:
    """How many times faster csvfdw is than the fastest of `others` that answered rightly."""
    ours = times.get("csvfdw")
    theirs = [t for name in others if isinstance(t := times.get(name), float)]
    return min(theirs) / ours if theirs and isinstance(ours, float) else None


def class_means(report: Report) -> dict[str, dict[str, float | None]]:
    """The geometric mean of each speedup over each class of queries."""
    means = {}
    for kind, names in itertools.groupby(report, key=lambda name: name.split(".")[0]):
        ratios = [report[name]["speedup"] for name in names]
        columns = {key: [ratio[key] for ratio in ratios] for key in ratios[0]}
        means[kind] = {
            key: statistics.geometric_mean(xs) if all(xs) else None for key, xs in columns.items()
        }
    return means


def show(label: str, cells: Sequence[float | str | None]) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else cell or "-" for cell in cells)
    print(f"{label:30}" + "".join(f"{text:>12}" for text in texts), flush=True)


def run_workload(queries: list[Query], engines: Engines, args: argparse.Namespace) -> Report:
    entrants = {query.name: query.entrants(args.engines) for query in queries}
    for query in queries:
        for entrant in [query.entrant("reference"), *entrants[query.name].values()]:
            for table in entrant.tables:
                table.generate(args.scale)
    if args.generate_only:
        return {}
    present = {role for roles in entrants.values() for role in roles}
    roles = [role for role in [*args.engines, "baseline"] if role in present]
    rivals = {key: names for key, names in RIVALS.items() if present.intersection(names)}
    show(f"{queries[0].workload}: median ms", [*roles, *map(HEADINGS.get, rivals)])
    report: Report = {}
    for query in queries:
        times = measure(query, entrants[query.name], engines, args.runs)
        ratios = {key: speedup(times, names) for key, names in rivals.items()}
        report[query.name] = {"ms": times, "speedup": ratios}
        show(query.name, [*map(times.get, roles), *ratios.values()])
        if query.spec.get("memory") and isinstance(times.get("csvfdw"), float):
            peak = peak_private_megabytes(query.entrant("csvfdw"), engines("csvfdw"))
            report[query.name]["peak_private_mb"] = peak
            show("  peak private memory, MB", [peak if r == "csvfdw" else " " for r in roles])
    for kind, means in class_means(report).items():
        show(f"{kind}: geometric mean", [*[" "] * len(roles), *means.values()])
    print()
    return report


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="^yardstick/", help="regular expression on workload/query")
    add("--dsn", default="", help="superuser connection to a scratch database")
    add("--data", type=Path, default=Path(tempfile.gettempdir(), "csvfdw-yardstick"))
    add("--workloads", type=Path, default=Path(__file__).with_name("workloads"))
    engines = "csvfdw,duckdb,polars,clickhouse,file_fdw"
    add("--engines", type=lambda text: text.split(","), default=engines, help="also: heap")
    add("--set", type=setting, action="append", default=[], help="NAME=VALUE, for csvfdw")
    add("--scale", type=float, default=1.0)
    add("--runs", type=int, default=3)
    add("--large", action="store_true", help="allow the queries on 5 GB and 10 GB files")
    add("--list", action="store_true", help="name the queries that match, and stop")
    add("--generate-only", action="store_true", help="write their files, and stop")
    add("--json", type=Path, help="write the figures here too")
    add("--chart", type=Path, help="draw the headline classes here, as SVG")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    folder = args.data.resolve() / f"scale-{args.scale:g}"
    queries = [
        query
        for query in load_queries(args.workloads, folder)
        if re.search(args.pattern, f"{query.workload}/{query.name}")
        and (args.large or not query.spec.get("large"))
    ]
    if not queries:
        sys.exit(f"no query matches {args.pattern!r}: see --list with the pattern '.', and --large")
    if args.list:
        print(*(f"{query.workload}/{query.name}" for query in queries), sep="\n")
        return 0

    os.umask(0o022)  # the server may run as another user
    folder.mkdir(parents=True, exist_ok=True)
    report: Report = {}
    for _, group in itertools.groupby(queries, key=lambda query: query.workload):
        # Fresh sessions and tables, so that no workload inherits another's statistics.
        engines = functools.cache(lambda name: connect(name, args.dsn, dict(args.set)))
        report |= run_workload(list(group), engines, args)
    if args.json:
        args.json.write_text(json.dumps(report, indent=1))
    if args.chart and (svg := draw(report)):
        args.chart.write_text(svg)
    # A timeout is a figure to report; an error or a wrong answer is a failure.
    ours = [entry["ms"].get(role) for entry in report.values() for role in ("csvfdw", "baseline")]
    return int("error" in ours or "differs" in ours)


if __name__ == "__main__":
    sys.exit(main())
