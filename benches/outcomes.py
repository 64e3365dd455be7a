"""Writes scores that give a fifth of a store's runs an outcome from which risk can be learned.

A run fails more often the more tools it called, and more often still with a hit. Prints how many were scored.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path

GRADED_SHARE = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("store")
    parser.add_argument("out", type=Path, help="a CSV file of scores named `correct`")
    args = parser.parse_args()

    runs = json.loads(subprocess.check_output([args.binary, "runs", "--store", args.store, "--format", "json"]))["runs"]
    rng, rows = random.Random(1), []
    for run in runs:
        if rng.random() < GRADED_SHARE:
            chance_of_failing = 0.1 + 0.3 * (run["tool_calls"] - 3) + 0.2 * bool(run["findings"])
            rows.append(f"{run['run_id']},correct,{int(rng.random() >= chance_of_failing)}\n")
    args.out.write_text("run_id,name,value\n" + "".join(rows))
    print(len(rows))


if __name__ == "__main__":
    main()
