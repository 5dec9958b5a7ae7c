"""Draws the headline classes of a report as SVG: chart.py report.json > chart.svg"""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

CLASSES = {
    "filter": "Filter",
    "aggregate": "Aggregate and top-N",
    "join": "Join",
    "count": "Count",
    "rows": "Return every row",
    "repeat": "Query the same file again",
}
ENGINES = {
    "csvfdw": "csvfdw",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "clickhouse": "ClickHouse",
    "file_fdw": "file_fdw",
}
CAPTION = "Milliseconds, as the geometric mean of each class of queries. Shorter is better."
COLUMNS, MARGIN, TOP = 2, 20, 44
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 400, 80, 250, 21
PANEL_HEIGHT = ROW_HEIGHT * (len(ENGINES) + 2)
OURS, THEIRS = "#1f6fd0", "#aab2bd"


def class_times(report: dict[str, Any], kind: str) -> dict[str, float]:
    """The mean time of each engine that answered all the class's queries rightly."""
    entries = [entry["ms"] for name, entry in report.items() if name.startswith(f"{kind}.")]
    columns = {engine: [entry.get(engine) for entry in entries] for engine in ENGINES}
    return {
        engine: statistics.geometric_mean(times)
        for engine, times in columns.items()
        if times and all(isinstance(time, float) for time in times)
    }


def text(x: float, y: float, content: str, bold: bool = False) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-weight="{700 if bold else 400}">{content}</text>'


def panel(place: int, title: str, times: dict[str, float]) -> list[str]:
    x = MARGIN + place % COLUMNS * PANEL_WIDTH
    y = TOP + place // COLUMNS * PANEL_HEIGHT + ROW_HEIGHT
    shapes = [text(x, y, title, bold=True)]
    for engine, ms in times.items():
        y += ROW_HEIGHT
        ours = engine == "csvfdw"
        width = max(1, BAR_WIDTH * ms / max(times.values()))
        shapes += [
            text(x, y, ENGINES[engine], ours),
            f'<rect x="{x + LABEL_WIDTH}" y="{y - 12}" width="{width:.1f}" height="15"'
            f' fill="{OURS if ours else THEIRS}"/>',
            text(x + LABEL_WIDTH + width + 6, y, f"{ms:,.{int(ms < 10)}f}", ours),
        ]
    return shapes


def draw(report: dict[str, Any]) -> str:
    """The chart, or nothing if the report has no headline class."""
    panels = {title: t for kind, title in CLASSES.items() if (t := class_times(report, kind))}
    if not panels:
        return ""
    width = MARGIN + COLUMNS * PANEL_WIDTH
    height = TOP + -(-len(panels) // COLUMNS) * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{CAPTION}</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
        text(MARGIN, MARGIN + 8, CAPTION),
    ]
    for place, (title, times) in enumerate(panels.items()):
        lines += panel(place, title, times)
    return "\n".join([*lines, "</svg>", ""])


if __name__ == "__main__":
    sys.stdout.write(draw(json.loads(Path(sys.argv[1]).read_text())))
