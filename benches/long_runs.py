"""Measures what long runs cost a tracemend binary: disk, `show` and the page. Prints Markdown tables.

It exits 1 if a run does not come back whole, or takes more disk than five times its distinct content plus 1 MB.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import HERE, QUERY_ROUNDS, Bench, Cost, fetch, script, table

SHAPES = ["short", "wide", "long", "images"]
WAYS = {
    "as-it-goes": "8 spans at a time, among other runs",
    "http": "512, HTTP",
    "http-gzip": "512, HTTP, gzip",
    "http-json": "512, HTTP, JSON",
    "grpc": "512, gRPC",
    "grpc-gzip": "512, gRPC, gzip",
    "file": "`import`",
}
HEADINGS = ["way in", "disk MB", "slowest answer, s", "CPU-s", "peak MiB", "`show` ms", "MiB", "page ms", "MiB"]
OTHER_RUNS = 2_000


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.2f}"


def allowed_bytes(run: Any) -> int:
    return int(5 * run["distinct_bytes"] + 10**6)


def take_in(bench: Bench, store: Path, shape: str, way: str, seconds: float) -> tuple[Any, Cost]:
    """What the sender says of the run, and what it cost to store."""
    if way == "file":
        file = bench.scratch / "run.pb"
        run = script("long_sender.py", shape, way, file)
        cost = bench.run(store, "import", str(file))
        file.unlink()
        return run, cost
    with bench.serving(store, cost := Cost()) as port:
        run = script("long_sender.py", shape, way, port, "--others", bench.workload, "--seconds", seconds)
    return run, cost


def check_whole(bench: Bench, store: Path, run: Any) -> None:
    command = [bench.binary, "show", run["run_id"], "--format", "json", "--store", str(store)]
    shown = json.loads(subprocess.check_output(command))
    if shown["answer"] != run["answer"] or len(shown["tree"]) != run["spans"]:
        raise SystemExit(f"the run came back with {len(shown['tree'])} of {run['spans']} spans")


def reading(bench: Bench, store: Path, run_id: str) -> tuple[Cost, Cost]:
    """The slowest and largest of five calls of `show` in each format, and the same for the page and its JSON."""
    commands = [["show", run_id, "--format", name] for name in ("text", "json")] * QUERY_ROUNDS
    shows = [bench.run(store, *command) for command in commands]
    with bench.serving(store, served := Cost()) as port:
        loads = [fetch(port, path) for path in [f"/run?id={run_id}", f"/api/v1/runs/{run_id}"] * QUERY_ROUNDS]
    show = Cost(max(cost.seconds for cost in shows), 0, max(cost.peak_mib for cost in shows))
    return show, Cost(max(loads), 0, served.peak_mib)


def disk_bytes(bench: Bench, store: Path, run: Any, way: str) -> int:
    """All files, with the tables. Other runs are deleted first, which merges nothing."""
    if way == "as-it-goes":
        bench.run(store, "delete", f"--where=-agent:{run['agent']}", "--yes")
        bench.run(store, "metrics")
    return sum(file.stat().st_size for file in store.rglob("*") if file.is_file())


def measure(bench: Bench, shape: str, ways: list[str], seconds: float) -> bool:
    """False if the run takes too much disk."""
    rows, fits = [], True
    for way in ways:
        store = bench.new_store("long")
        run, cost = take_in(bench, store, shape, way, seconds)
        show, page = reading(bench, store, run["run_id"])
        disk = disk_bytes(bench, store, run, way)
        check_whole(bench, store, run)
        fits &= disk <= allowed_bytes(run)
        answer = "" if run["slowest_answer_s"] is None else f"{run['slowest_answer_s']:.1f}"
        taking = (megabytes(disk), answer, f"{cost.cpu_seconds:.1f}", cost.peak_mib)
        showing = (f"{1e3 * show.seconds:.0f}", show.peak_mib, f"{1e3 * page.seconds:.0f}", page.peak_mib)
        rows.append((WAYS[way], *taking, *showing))
    sizes = (megabytes(size) for size in (run["distinct_bytes"], run["sent_bytes"], allowed_bytes(run)))
    print("{}: {} MB distinct, {} MB sent; the aim is {} MB of disk.\n".format(run["label"], *sizes))
    table(HEADINGS, rows)
    return fits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder on a disk, with 4 GB free")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="only this run; may be repeated")
    parser.add_argument("--way", action="append", choices=WAYS, help="only this way in; may be repeated")
    parser.add_argument("--seconds", type=float, default=60, help="how long a run takes that is sent as it goes")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        others = Path(scratch, "others")
        subprocess.check_output([sys.executable, HERE / "workload.py", others, "--runs", str(OTHER_RUNS)])
        bench = Bench(args.binary, others, Path(scratch))
        fits = [measure(bench, shape, args.way or list(WAYS), args.seconds) for shape in args.shape or SHAPES]
    if not all(fits):
        raise SystemExit("a run takes more disk than it may")


if __name__ == "__main__":
    main()
