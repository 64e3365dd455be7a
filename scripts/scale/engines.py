"""The exported tables in Spark, DuckDB and pyarrow, held against what the commands say of a local store."""

import json
import re
from collections.abc import Sequence
from contextlib import chdir
from itertools import groupby
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet

from .servers import Machine, expect, expect_equal, program

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/scale.md"
SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.log.level": "WARN",
}
FIGURES = ["runs", "eligible_runs", "occurrences"]
# Days must come out in UTC wherever the engine runs.
FAR_FROM_UTC = "Pacific/Auckland"

Rows = list[list[Any]]


def spark_submit(machine: Machine, master: str, *args: object) -> Any:
    submit = program("spark-submit")
    # An environment's PySpark lies with its own Python, which need not be the one that runs this.
    python = Path(submit).with_name("python3")
    machine = machine.but(
        PYSPARK_PYTHON=str(python) if python.exists() else "python3",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_DIRS=str(machine.folder),
        TZ=FAR_FROM_UTC,
        # These JVMs live for a minute, and would spend most of it optimising.
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    )
    settings = [f"--conf={name}={value}" for name, value in SPARK_SETTINGS.items()]
    return json.loads(machine.finish("spark", machine.start("spark", [submit, "--master", master, *settings, *args])))


def check_job(reader: Machine, local: Machine) -> None:
    """Leaves the tables in `tables`."""
    store = reader.variables["TRACEMEND_STORE"]
    options = ["--store", store, "--out", "tables", "--shards", 5, "--tracemend", reader.binary]
    job = spark_submit(reader, "local-cluster[2,1,1024]", ROOT / "examples/spark/findings.py", *options)

    def figures(answer: Any) -> object:
        def of(finding: Any) -> object:
            versions = sorted([v[name] for name in ("harness_version", *FIGURES)] for v in finding["versions"])
            return [finding[name] for name in ("kind", "class", "agent", "subject", *FIGURES)], versions

        return answer["runs"], {finding["id"]: of(finding) for finding in answer["findings"]}

    expect_equal(figures(job), figures(local.json("findings")), "the Spark job's findings")


def check_columns(local: Machine) -> None:
    """The page lists every column, and `runs` holds what the command prints."""
    page = PAGE.read_text()
    shared = ["run_id", "agent", "harness_version", "started_at"]
    for name in ("runs", "steps", "hits", "scores"):
        section = page.split(f"### `{name}`")[1].split("\n#")[0]
        cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        listed = [column for cell in cells for column in re.findall(r"`(\w+)`", cell)]
        columns = pyarrow.parquet.ParquetDataset(local.folder / "tables" / name).schema.names
        expect_equal(shared + listed, columns, f"the documented columns of {name}")

    table = pyarrow.parquet.read_table(local.folder / "tables/runs").drop_columns(["eligible", "summary"])
    runs = {run["run_id"]: run for run in json.loads(local.run("runs", "--format", "json"))["runs"]}
    expect_equal(sorted(table["run_id"].to_pylist()), sorted(runs), "the exported runs")
    for row in table.to_pylist():
        run = runs[row["run_id"]]
        row["started_at"] = row["started_at"].isoformat(timespec="milliseconds").replace("+00:00", "Z")
        row["findings"].sort()
        run["findings"].sort()
        row["scores"] = json.loads(row["scores"] or "{}")
        # The tables were not exported --with-personal.
        run |= {"user_id": None, "attributes": None}
        expect_equal(row, {name: run[name] for name in row}, "an exported run")


def check_sql(local: Machine) -> None:
    """Runs every SQL block of the page. A block's first line, a comment, names it."""
    blocks = dict(re.findall(r"```sql\n-- (.*?)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    expect_equal(len(blocks), PAGE.read_text().count("```sql"), "the number of named SQL blocks")
    setups = {engine: blocks.pop(engine).split(";")[:-1] for engine in ("DuckDB", "Spark")}
    queries, wanted = [query.rstrip(";\n") for query in blocks.values()], answers(local)
    expect_equal(list(blocks), list(wanted), "the page's queries")

    statements = json.dumps(setups["Spark"] + queries)
    results = {
        "DuckDB": in_duckdb(local.folder, setups["DuckDB"] + queries),
        "Spark": spark_submit(local, "local[1]", Path(__file__).with_name("spark_sql.py"), statements),
    }
    for engine, found in results.items():
        for name, rows in zip(blocks, found[-len(queries) :], strict=True):
            expect(rows, f"{name!r} gives no rows in {engine}")
            expect_equal(sorted(rows, key=str), sorted(wanted[name], key=str), f"{name!r} in {engine}")


def in_duckdb(folder: Path, statements: Sequence[str]) -> Any:
    with chdir(folder), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"SET TimeZone = '{FAR_FROM_UTC}'")
        results = [database.execute(statement).fetchall() for statement in statements]
    return json.loads(json.dumps(results, default=str))


def answers(local: Machine) -> dict[str, Rows]:
    """What each query must give."""
    findings, runs = (local.json("findings", "--min-runs", 1)["findings"], local.json("runs")["runs"])

    def day(run: Any) -> list[str]:
        return [run["started_at"][:10], run["agent"], run["harness_version"]]

    def totals(its: Sequence[Any]) -> list[int]:
        return [len(its), *(sum(run[name] or 0 for run in its) for name in ("tool_calls", "input_tokens"))]

    return {
        "Findings": [
            [finding[name] for name in ("id", "kind", "agent", "subject", *FIGURES)]
            for finding in findings
            if finding["runs"] >= 2
        ],
        "Use by day and version": [[*key, *totals(list(its))] for key, its in groupby(sorted(runs, key=day), day)],
        "Timeouts by tool": [
            [finding[name] for name in ("agent", "subject", "occurrences", "runs")]
            for finding in findings
            if finding["kind"] == "tool-timeout"
        ],
    }
