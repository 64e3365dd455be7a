"""Measures a tracemend binary on a workload, with the yardsticks in the same run. Prints Markdown tables.

Senders and yardsticks run as child processes: a child's peak memory starts from its parent's.
"""

import argparse
import itertools
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import crowds
import peers

HERE = Path(__file__).parent
INGEST_ROUNDS, QUERY_ROUNDS = 7, 5
WEEK = "2026-W52"
SIDES = "baseline=h1&candidate=h2"
PAGES = ["/", "/?where=attr.customer.tier:gold", "/finding?id=repeated-empty-retrieval", "/runs", "/runs?page=1000"]
PAGES += ["/runs?where=tool:run_sql+tool_errors:%3E0", "/runs?sort=risk", "/search?where={run}", "/suggest?typed=t"]
PAGES += ["/suggest?typed=tool:", "/run?id={run}", "/run?id={run}&view=waterfall", "/run?id={run}&conversation=true"]
PAGES += ["/pair?left={run}&right={other}", "/stats", "/stats?by=day,attr.customer.tier", f"/compare?{SIDES}"]
PAGES += [f"/report?week={WEEK}", f"/task?id=refund&{SIDES}", "/doctor", "/stamp", "/metrics"]
MOST_PAGE_MS = 300
CROWD_VIEWS = [
    "/",
    "/finding?id=tool-error",
    "/runs",
    "/compare?baseline=v0&candidate=v1{agent}",
    f"/report?week={WEEK}",
]
CROWD_VIEWS += ["/doctor", "/metrics", "/api/v1/findings", "/api/v1/versions", f"/api/v1/report?week={WEEK}"]
CROWD_COMMANDS = [["findings"], ["findings", "--format", "json"], ["report", "--week", WEEK], ["doctor"], ["runs"]]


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


def fetch(port: int, path: str, body: object = None) -> float:
    """The seconds that a GET takes, or a POST of JSON."""
    data = None if body is None else json.dumps(body).encode()
    return timed(urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "application/json"}))


def review(port: int, parameters: str) -> float:
    """The seconds from sending the page's form until the next run has come."""
    origin = f"http://127.0.0.1:{port}"
    return timed(urllib.request.Request(f"{origin}/review?{parameters}", b"value=bad", {"Origin": origin}))


def timed(request: urllib.request.Request) -> float:
    started = time.perf_counter()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        reply.read()
    return time.perf_counter() - started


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
    def serving(self, store: Path, cost: Cost, *options: str) -> Iterator[int]:
        port, started = peers.free_port(), time.perf_counter()
        command = [*self.serve_command(store, port), *options]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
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

    def ingest(self) -> tuple[Path, Cost]:
        """Also gives the median cost of the first `findings` after `serve` has exited."""
        ours, theirs, first_calls = [], [], []
        for _ in range(INGEST_ROUNDS):
            theirs.append(peers.rotel(self.workload))
            store, port = self.new_store("million"), peers.free_port()
            ours.append(peers.ingest_cost(self.serve_command(store, port), port, self.workload))
            first_calls.append(self.run(store, "findings").seconds)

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
        return store, Cost(statistics.median(first_calls))

    def disk(self, store: Path) -> None:
        def bytes_a_span(folder: Path) -> str:
            files = (file for file in folder.rglob("*") if file.is_file())
            return f"{sum(file.stat().st_size for file in files) / self.manifest['spans']:.1f}"

        table(("disk", "bytes a span"), [("store", bytes_a_span(store)), ("its tables", bytes_a_span(store / "cache"))])

    def questions(self, store: Path, copies: int) -> dict[str, tuple[Cost, Cost]]:
        run = self.check_findings(store, copies)
        commands = [["show", run], ["findings"], ["compare", "h1", "h2"], ["report", "--week", WEEK], ["metrics"]]
        commands += [["doctor"], ["runs"]]
        named = {args[0]: args for args in commands} | {"findings --format json": ["findings", "--format", "json"]}
        first = {name: self.best(store, args, cached=False) for name, args in named.items()}
        self.run(store, "metrics")
        return {name: (first[name], self.best(store, args, cached=True)) for name, args in named.items()}

    def count(self, store: Path, query: str) -> int:
        command = [self.binary, "stats", "--by", "version", "--where", query, "--format", "json", "--store", str(store)]
        return sum(group["runs"] for group in json.loads(subprocess.check_output(command))["groups"])

    def queries(self, store: Path, duckdb: Cost) -> None:
        """Stops unless each query selects as many runs as the workload says."""
        selected, searches = self.manifest["selected"], self.manifest["searches"]
        for query, runs in selected.items():
            if (found := self.count(store, query)) != runs:
                raise SystemExit(f"{query} selects {found} runs, but the workload has {runs}")

        commands = [["runs", "--where", query] for query in selected if query not in searches.values()]
        commands += [["stats", "--by", field] for field in ("version", "attr.customer.tier")]
        costs = {shlex.join(args): self.best(store, args, cached=True) for args in commands}
        rows = [(f"`{command}`", compared(cost, duckdb), cost.peak_mib) for command, cost in costs.items()]
        table(("a query without text", "against DuckDB; the aim is 0.5x", "peak MiB"), rows)

        search_rows = []
        for label, word in searches.items():
            # `stats` searches every run, and does not spend its time on printing them.
            whole = self.best(store, ["stats", "--by", "version", "--where", word], cached=True)
            page = self.best(store, ["runs", "--where", word], cached=True)
            figures = (f"{1e3 * whole.seconds:,.0f}", whole.peak_mib, f"{1e3 * page.seconds:,.0f}", page.peak_mib)
            search_rows.append((f"{label}, `{word}`", f"{selected[word]:,}", *figures))
        table(("a search for", "runs", "all text, ms", "peak MiB", "first page, ms", "peak MiB"), search_rows)

    def risk(self, store: Path) -> None:
        """Adds scores to the store. Stops unless a risk is learned from them."""
        scores, config = self.scratch / "scores.csv", self.scratch / "risk.toml"
        config.write_text('[scores.correct]\nbetter = "high"\nfails_below = 1\n')
        command = ["runs", "--sort", "risk", "--config", str(config)]
        costs = {"no outcomes": self.best(store, command, cached=True)}
        graded = script("outcomes.py", self.binary, store, scores)
        self.run(store, "score", "--file", str(scores))
        first = [self.binary, *command, "--store", str(store), "--limit", "1", "--format", "json"]
        (model,) = json.loads(subprocess.check_output(first))["risk_models"]
        if model["status"] != "learned":
            raise SystemExit(model["summary"])
        costs[f"{graded:,} outcomes"] = self.best(store, command, cached=True)
        costs["the same, every run as JSON"] = self.best(store, [*command, "--format", "json"], cached=True)
        rows = [(label, f"{1e3 * cost.seconds:,.0f}", cost.peak_mib) for label, cost in costs.items()]
        table(("`runs --sort risk` with", "ms", "peak MiB"), rows)
        with self.serving(store, Cost(), "--config", str(config)) as port:
            paths = {"the first time": "", "again": "", "its second page": "&page=2"}
            loads = [(label, f"{1e3 * fetch(port, '/runs?sort=risk' + page):,.0f}") for label, page in paths.items()]
        table((f"`/runs?sort=risk` with {graded:,} outcomes", "ms"), loads)

    def served_store(self) -> Path:
        store, port = self.new_store("million"), peers.free_port()
        peers.ingest_cost(self.serve_command(store, port), port, self.workload)
        return store

    def pages(self, store: Path) -> None:
        """Adds a few reviews to the store, and one task under both versions."""
        command = [self.binary, "findings", "repeated-empty-retrieval", "--store", str(store), "--format", "json"]
        run, other, *_ = json.loads(subprocess.check_output(command))["findings"][0]["examples"]
        with self.serving(store, Cost()) as port:
            for version in ("h1", "h2"):
                fetch(port, "/v1/traces", crowds.trial("support", version, "refund"))
            paths = {f"`{path}`": path.format(run=run, other=other) for path in PAGES}
            times = {name: [fetch(port, path) for _ in range(QUERY_ROUNDS)] for name, path in paths.items()}
            for label, selection in (("a review, and the next run", ""), ("the same by risk", "&sort=risk")):
                times[label] = [review(port, f"id={run}{selection}") for _ in range(QUERY_ROUNDS)]
            download = fetch(port, "/runs.csv")
        rows = [
            (
                name,
                f"{1e3 * statistics.median(t):.0f}",
                f"{1e3 * max(t):.0f}",
                "" if 1e3 * max(t) <= MOST_PAGE_MS else "over",
            )
            for name, t in times.items()
        ]
        rows.append(("all runs as CSV, once", "", f"{1e3 * download:.0f}", ""))
        table(("page", "median of five, ms", "slowest", f"the aim is {MOST_PAGE_MS}"), rows)

    def crowded_store(self, crowd: str) -> Path:
        file, store = self.scratch / "crowd.jsonl", self.new_store("crowd")
        script("crowds.py", crowd, file)
        self.run(store, "import", str(file))
        self.run(store, "metrics")
        return store

    def crowded_day(self) -> None:
        store = self.crowded_store("day")
        with self.serving(store, Cost()) as port:
            asks: dict[str, Callable[[], float]] = {
                "`report`": lambda: self.run(store, "report", "--week", WEEK).seconds,
                "a scrape": lambda: fetch(port, "/metrics"),
            }
            quiet = {name: min(ask() for _ in range(QUERY_ROUNDS)) for name, ask in asks.items()}
            rows, seeds = [], itertools.count()
            for name, ask in asks.items():
                after_a_run = []
                for _ in range(QUERY_ROUNDS):
                    fetch(port, "/v1/traces", crowds.one_more_run(next(seeds)))
                    after_a_run.append(ask())
                rows.append((name, f"{1e3 * quiet[name]:.0f}", f"{1e3 * statistics.median(after_a_run):.0f}"))
        table(("a day of 200,000 runs", "ms", "after one new run, median ms"), rows)

    def many_names(self) -> None:
        rows = []
        labels = {"agents": "10,000 agents", "versions": "10,000 versions", "errors": "50,000 error texts"}
        for crowd, label in labels.items():
            store, agent = self.crowded_store(crowd), "&agent=agent-0" if crowd == "agents" else ""
            times = {" ".join(args): self.run(store, *args).seconds for args in CROWD_COMMANDS}
            with self.serving(store, Cost()) as port:
                times |= {path: fetch(port, path.format(agent=agent)) for path in CROWD_VIEWS}
            slowest = max(times, key=times.__getitem__)
            rows.append((label, f"`{slowest}`", f"{1e3 * times[slowest]:,.0f}"))
        table(("a store with", "slowest view", "ms"), rows)


def compared(cost: Cost, yardstick: Cost) -> str:
    return f"{1e3 * cost.seconds:,.0f} ms, {cost.seconds / yardstick.seconds:.2f}x"


def duckdb_cost(workload: Path) -> Cost:
    return Cost(script("peers.py", "analysis", workload)["best_of_5_ms"] / 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--skip-tenfold", action="store_true", help="leave out the ten-million-span store")
    parser.add_argument("--only-queries", action="store_true", help="measure only `--where`, `stats` and searches")
    parser.add_argument("--only-risk", action="store_true", help="measure only `runs --sort risk`")
    parser.add_argument("--only-pages", action="store_true", help="measure only the views of the page")
    args = parser.parse_args()

    # Beside the workload, because /tmp may be memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=args.workload.parent) as scratch:
        bench = Bench(args.binary, args.workload, Path(scratch))
        if args.only_queries:
            bench.queries(bench.served_store(), duckdb_cost(args.workload))
            return
        if args.only_pages:
            bench.pages(bench.served_store())
            print(f"DuckDB's two queries: {1e3 * duckdb_cost(args.workload).seconds:,.0f} ms")
            return
        if args.only_risk:
            bench.risk(bench.served_store())
            return
        store, after_serve = bench.ingest()
        bench.disk(store)
        duckdb = duckdb_cost(args.workload)
        million = bench.questions(store, 1)
        rows = [("DuckDB's two queries", "", compared(duckdb, duckdb))]
        rows += [("`findings`, first call after `serve`", "", compared(after_serve, duckdb))]
        rows += [
            (f"`{name}`", compared(cold, duckdb), compared(warm, duckdb)) for name, (cold, warm) in million.items()
        ]
        table(("a million spans, against DuckDB", "without tables", "with tables"), rows)
        bench.queries(store, duckdb)
        bench.pages(store)
        bench.risk(store)
        bench.crowded_day()
        bench.many_names()
        if args.skip_tenfold:
            return
        with bench.serving(store := bench.new_store("tenfold"), Cost()) as port:
            script("senders.py", "tenfold", args.workload, port)
        tenfold = [
            (
                f"`{name}`",
                compared(cold, million[name][0]),
                cold.peak_mib,
                compared(warm, million[name][1]),
                warm.peak_mib,
            )
            for name, (cold, warm) in bench.questions(store, 10).items()
        ]
        table(("ten million spans, against one", "without tables", "peak MiB", "with tables", "peak MiB"), tenfold)


if __name__ == "__main__":
    main()
