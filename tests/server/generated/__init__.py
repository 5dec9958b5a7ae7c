"""Seeded random tables and queries, checked against an ordinary table that holds the same rows.

CSVFDW_QUERIES chooses how many queries run, and CSVFDW_SEED which ones.
"""

import os

QUERIES = int(os.environ.get("CSVFDW_QUERIES", "20000"))
SEED = os.environ.get("CSVFDW_SEED", "0")
