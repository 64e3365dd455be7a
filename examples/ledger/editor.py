"""A scripted editor: when totals come out too high, it removes the filter on the amounts."""

import json
import sys
from decimal import Decimal
from pathlib import Path

runs = json.load(sys.stdin)["examples"]
if any(Decimal(run["output"]) > Decimal(run["task"]["expect"]) for run in runs):
    script = Path("total.py")
    lines = script.read_text().splitlines(keepends=True)
    script.write_text("".join(line for line in lines if "if amount > 0" not in line))
    print("Count negative amounts too")
