"""Judges a query's rows and its plan."""

import json
import math
import re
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


def count_terms(sql):
    """The length of a list that commas separate."""
    sql, found = re.subn(r"'[^']*'", "", sql)[0], True
    while found:
        sql, found = re.subn(r"\([^()]*\)", "x", sql)
    return len(sql.split(",")) if sql else 0


def top_key_range(pushes, planned):
    """How many leading keys a top-N must and may have, if the plan sorts on `planned` keys."""
    if not pushes or planned != len(pushes):  # the planner drops a key that is fixed or repeated
        return int(bool(pushes and planned and all(pushes))), math.inf
    return [*map(bool, pushes), False].index(False), [*pushes, False].index(False)


def plan_fault(query, plan):
    """What is wrong with the plan of a query for which pushdown is on, if anything."""
    nodes = plan.nodes()
    if not plan.nodes("Foreign Scan") or any("One-Time Filter" in node for node in nodes):
        return None  # the planner found the filter constant
    if [node["Node Type"] for node in nodes] == ["Limit", "Group", "Foreign Scan"]:
        return None  # the filter fixes the keys, so the first group needs only the first row
    scan = plan.scan
    aggregated = "Pushed Aggregates" in scan or "Pushed Group Key" in scan
    grouping_above = any(node["Node Type"] in ("Aggregate", "Group", "Unique") for node in nodes)
    sort_keys = max((len(node["Sort Key"]) for node in plan.nodes("Sort")), default=0)
    local = "Filter" in scan and not aggregated  # over groups, it is HAVING
    top_keys = count_terms(scan.get("Pushed Top-N", ""))
    fewest, most = top_key_range(query.sort_keys, sort_keys)
    faults = {
        "no filter was pushed": True in query.filters and "Pushed Filter" not in scan,
        "a filter was not pushed": all(query.filters) and local,
        "a filter must not be pushed": False in query.filters and not local,
        "the aggregate was not pushed": query.aggregate_push and grouping_above,
        "the aggregate must not be pushed": query.aggregate_push is False and aggregated,
        "too few sort keys were pushed": top_keys < fewest,
        "too many sort keys were pushed": top_keys > most,
    }
    return next((fault for fault, found in faults.items() if found), None)
