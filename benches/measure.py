"""Measures a tracemend binary on a workload, with the yardsticks in the same run. Prints Markdown tables.

Senders and yardsticks run as child processes: a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peers

HERE = Path(__file__).parent
INGEST_ROUNDS, QUERY_ROUNDS = 7, 5
WEEK = "2026-W52"
PAGES = ["/", "/finding?id=repeated-empty-retrieval", "/runs", "/compare?baseline=h1&candidate=h2", "/report"]
PAGES += ["/doctor", "/metrics"]


@dataclass
class Cost:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_mib: int = 0

    def collect(self, process: "subprocess.Popen[bytes]", started: float) -> None:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{process.args!r} exited with {process.returncode}")
        self.seconds = time.perf_counter() - started
        self.cpu_seconds, self.peak_mib = usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def script(name: str, *args: object) -> Any:
    return json.loads(subprocess.check_output([sys.executable, HERE / name, *map(str, args)]))


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for cells in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)


class Bench:
    def __init__(self, binary: Path, workload: Path, scratch: Path) -> None:
        self.binary, self.workload, self.scratch = str(binary), workload, scratch
        self.manifest = json.loads((workload / "manifest.json").read_text())

    def new_store(self, name: str) -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def serve_command(self, store: Path, port: int) -> list[str]:
        return [self.binary, "serve", "--store", str(store), "--http", f"127.0.0.1:{port}", "--grpc", "127.0.0.1:0"]

    @contextmanager
    def serving(self, store: Path, cost: Cost) -> Iterator[int]:
        port, started = peers.free_port(), time.perf_counter()
        server = subprocess.Popen(self.serve_command(store, port), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert server.stdout and server.stdout.readline(), "serve did not start"
            yield port
        finally:
            server.terminate()
            cost.collect(server, started)

    def run(self, store: Path, *args: str) -> Cost:
        cost, started, quiet = Cost(), time.perf_counter(), subprocess.DEVNULL
        cost.collect(subprocess.Popen([self.binary, *args, "--store", store], stdout=quiet, stderr=quiet), started)
        return cost

    def best(self, store: Path, args: Sequence[str], cached: bool) -> Cost:
        """The quickest of several calls, as for DuckDB, with the highest peak of memory."""
        costs = []
        for _ in range(QUERY_ROUNDS):
            if not cached:
                shutil.rmtree(store / "cache", ignore_errors=True)
            costs.append(self.run(store, *args))
        return Cost(min(cost.seconds for cost in costs), 0, max(cost.peak_mib for cost in costs))

    def check_findings(self, store: Path, copies: int) -> str:
        """Stops unless exactly the planted runs are found. Gives the id of one."""
        found = json.loads(subprocess.check_output([self.binary, "findings", "--store", store, "--format", "json"]))
        (finding,) = (item for item in found["findings"] if item["kind"] == "repeated-empty-retrieval")
        runs = {version["harness_version"]: version["runs"] for version in finding["versions"]}
        planted = {version: copies * self.manifest[version]["planted_runs"] for version in ("h1", "h2")}
        if runs != planted:
            raise SystemExit(f"found {runs}, but {planted} were planted")
        return str(finding["examples"][0])

    def ingest(self) -> Path:
        ours, theirs = [], []
        for _ in range(INGEST_ROUNDS):
            theirs.append(peers.rotel(self.workload))
            store, port = self.new_store("million"), peers.free_port()
            ours.append(peers.ingest_cost(self.serve_command(store, port), port, self.workload))

        def middle(rounds: list[dict[str, float]]) -> tuple[float, float, float]:
            cpu, rate = (statistics.median(r[key] for r in rounds) for key in ("cpu_s_per_100k_spans", "spans_per_s"))
            return cpu, rate, max(r["peak_mib"] for r in rounds)

        ways = {"rotel, discarding, HTTP": middle(theirs), "`serve`, HTTP": middle(ours)}
        for way, label in (("grpc", "`serve`, gRPC"), ("single", "`serve`, one span a request, 100 connections")):
            with self.serving(self.new_store("other"), cost := Cost()) as port:
                sent = script("senders.py", way, self.workload, port)
            ways[label] = (cost.cpu_seconds * 1e5 / sent["spans"], sent["spans"] / sent["seconds"], cost.peak_mib)
        spans = self.manifest["spans"]
        cost = self.run(self.new_store("other"), "import", *map(str, sorted(self.workload.glob("*.pb"))))
        ways["`import`"] = (cost.cpu_seconds * 1e5 / spans, spans / cost.seconds, cost.peak_mib)
        rows = [
            (way, f"{cpu:.2f}", f"{cpu / middle(theirs)[0]:.2f}x", f"{rate:,.0f}", peak)
            for way, (cpu, rate, peak) in ways.items()
        ]
        table(("way in", "CPU-s per 100k spans", "against rotel", "spans a second", "peak MiB"), rows)
        return store

    def disk(self, store: Path) -> None:
        def bytes_a_span() -> str:
            return f"{sum(file.stat().st_size for file in store.rglob('*') if file.is_file()) / spans:.1f}"

        spans = self.manifest["spans"]
        bare = bytes_a_span()
        self.run(store, "metrics")
        table(("disk", "bytes a span"), [("after `serve` exits", bare), ("with the cache", bytes_a_span())])

    def questions(self, store: Path, copies: int) -> dict[str, tuple[Cost, Cost]]:
        run = self.check_findings(store, copies)
        commands = [["show", run], ["findings"], ["compare", "h1", "h2"], ["report", "--week", WEEK], ["metrics"]]
        commands += [["doctor"], ["runs"]]
        first = {args[0]: self.best(store, args, cached=False) for args in commands}
        self.run(store, "metrics")
        return {args[0]: (first[args[0]], self.best(store, args, cached=True)) for args in commands}

    def pages(self, store: Path) -> None:
        def fetch(url: str) -> float:
            started = time.perf_counter()
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
                reply.read()
            return time.perf_counter() - started

        with self.serving(store, Cost()) as port:
            times = {path: [fetch(f"http://127.0.0.1:{port}{path}") for _ in range(QUERY_ROUNDS)] for path in PAGES}
        table(("page", "slowest of five, ms"), [(f"`{path}`", f"{1e3 * max(t):.0f}") for path, t in times.items()])


def compared(cost: Cost, yardstick: Cost) -> str:
    return f"{1e3 * cost.seconds:,.0f} ms, {cost.seconds / yardstick.seconds:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--skip-tenfold", action="store_true", help="leave out the ten-million-span store")
    args = parser.parse_args()

    # Beside the workload, because /tmp may be memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=args.workload.parent) as scratch:
        bench = Bench(args.binary, args.workload, Path(scratch))
        store = bench.ingest()
        bench.disk(store)
        duckdb = Cost(script("peers.py", "analysis", args.workload)["best_of_5_ms"] / 1e3)
        million = bench.questions(store, 1)
        rows = [("DuckDB's two queries", "", compared(duckdb, duckdb), "")]
        for name, costs in million.items():
            yardsticks = (duckdb, duckdb) if name == "findings" else million["findings"]
            first, later = map(compared, costs, yardsticks)
            rows.append((f"`{name}`", "DuckDB" if name == "findings" else "`findings`", first, later))
        table(("a million spans", "against", "first call", "later calls"), rows)
        bench.pages(store)
        if args.skip_tenfold:
            return
        with bench.serving(store := bench.new_store("tenfold"), Cost()) as port:
            script("senders.py", "tenfold", args.workload, port)
        rows = [
            (f"`{name}`", compared(first, million[name][0]), compared(later, million[name][1]), str(first.peak_mib))
            for name, (first, later) in bench.questions(store, 10).items()
        ]
        table(("ten million spans, against one", "first call", "later calls", "peak MiB"), rows)


if __name__ == "__main__":
    main()
