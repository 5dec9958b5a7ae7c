"""Judges a query's rows and its plan."""

import json
import math
from decimal import Decimal

PUSHED = ("Pushed Filter", "Pushed Aggregates", "Pushed Group Key", "Pushed Top-N")


def canonical(expr, text):
    """The same for just those values that PostgreSQL holds equal."""
    if text is None or text == "NaN":
        return text
    if expr.family in ("numeric", "float"):
        return Decimal(text)
    if expr.collation and not expr.collation.deterministic:
        text = text.lower()
    return text.rstrip(" ") if expr.type == "bpchar" else text


def excused(output, got, expected, spellings):
    if got == expected or got is None or expected is None:
        return got == expected
    if output.rounding:
        return math.isclose(float(got), float(expected), abs_tol=output.rounding * 1e-11)
    expr = output.stands_for
    equal = expr is not None and canonical(expr, got) == canonical(expr, expected)
    return equal and got in json.loads(spellings)


def same_groups(query, rows, witness_rows):
    """Whether grouped rows differ only by float rounding and by the choice among equal values."""
    width = len(query.outputs)

    def key(row):
        keys = query.outputs[: query.key_count]
        return tuple(canonical(o.stands_for, text) for o, text in zip(keys, row, strict=False))

    got, expected = ({key(row): row for row in side} for side in (rows, witness_rows))
    if len(rows) != len(witness_rows) or got.keys() != expected.keys():
        return False
    if query.ordered and list(got) != list(expected):
        return False
    return all(
        all(map(excused, query.outputs, got[k], row[:width], row[width:]))
        for k, row in expected.items()
    )


def plan_fault(query, plan):
    """What is wrong with the plan of a query for which pushdown is on, if anything."""
    nodes = plan.nodes()
    if not plan.nodes("Foreign Scan") or any("One-Time Filter" in node for node in nodes):
        return None  # the planner found the filter constant
    scan = plan.scan
    aggregated = "Pushed Aggregates" in scan or "Pushed Group Key" in scan
    grouping_above = any(node["Node Type"] in ("Aggregate", "Group", "Unique") for node in nodes)
    sort_keys = max((len(node["Sort Key"]) for node in plan.nodes("Sort")), default=0)
    local = "Filter" in scan and not aggregated  # over groups, it is HAVING
    top = "Pushed Top-N" in scan
    faults = {
        "no filter was pushed": True in query.filters and "Pushed Filter" not in scan,
        "a filter was not pushed": all(query.filters) and local,
        "a filter must not be pushed": False in query.filters and not local,
        "the aggregate was not pushed": query.aggregate_push and grouping_above,
        "the aggregate must not be pushed": query.aggregate_push is False and aggregated,
        "the top-N was not pushed": query.topn_push and sort_keys and not top,
        # The planner drops a sort key that the filter fixes.
        "the top-N must not be pushed": query.topn_push is False
        and sort_keys == query.sort_keys
        and top,
    }
    return next((fault for fault, found in faults.items() if found), None)
