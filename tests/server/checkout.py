"""What the tests take from the source tree."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def option_scopes():
    """Each option in the engine's catalog, with the name of its scope."""
    catalog = (ROOT / "src/engine/options/catalog.rs").read_text()
    return dict(re.findall(r"^ +(\w+): (\w+), \|", catalog, re.MULTILINE))
