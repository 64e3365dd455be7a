"""Exports a tracemend store on a Spark cluster, a shard a task, and prints its findings as JSON.

Options that are not listed here, such as --since, --until and --config, go to `tracemend export`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

FINDING = ["finding_id", "kind", "class", "agent", "subject"]
FIGURES = ["runs", "eligible_runs", "occurrences"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--store", required=True, help="s3://bucket/prefix")
    parser.add_argument("--out", type=Path, required=True, help="a folder that every node has mounted")
    parser.add_argument("--shards", type=int, help="default: the cluster's cores")
    parser.add_argument("--min-runs", type=int, default=2)
    parser.add_argument("--tracemend", default="tracemend", help="the binary on the executors")
    args, options = parser.parse_known_args()
    out = args.out.absolute()

    with SparkSession.builder.appName("tracemend findings").getOrCreate() as spark:
        command = [args.tracemend, "export", "--store", args.store, "--out", str(out), *options]
        export(spark, command, args.shards or spark.sparkContext.defaultParallelism, out)
        runs, hits = (spark.read.parquet(f"file://{out / table}") for table in ("runs", "hits"))
        print(json.dumps({"schema": 1, "runs": runs.count(), "findings": findings(runs, hits, args.min_runs)}))


def export(spark: SparkSession, command: Sequence[str], shards: int, out: Path) -> None:
    """Spark may retry a task or run it twice at once: a shard only ever replaces its own files."""

    def export_shard(index: int) -> list[str]:
        done = subprocess.run([*command, "--shard", f"{index}/{shards}"], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"shard {index}/{shards}: {done.stderr}")
        return done.stderr.splitlines()

    warnings = spark.sparkContext.parallelize(range(shards), shards).flatMap(export_shard).collect()
    for warning in sorted(set(warnings)):
        print(warning, file=sys.stderr)
    found = len(list(out.glob("runs/part-*.parquet")))
    if found != shards:
        raise SystemExit(f"{out} has {found} of {shards} shards here; give a folder that every node has mounted")


def findings(runs: DataFrame, hits: DataFrame, min_runs: int) -> list[dict[str, Any]]:
    """Each finding's figures, in all and for every version of its agent. The most frequent comes first."""
    eligible = (
        runs.select("agent", "harness_version", F.explode("eligible").alias("kind"))
        .groupBy("agent", "harness_version", "kind")
        .agg(F.count("*").alias("eligible_runs"))
    )
    seen = hits.groupBy("finding_id", "harness_version").agg(
        F.count_distinct("run_id").alias("runs"), F.sum("occurrences").alias("occurrences")
    )
    by_version = (
        hits.select(*FINDING)
        .distinct()
        .join(runs.select("agent", "harness_version").distinct(), "agent")
        .join(seen, ["finding_id", "harness_version"], "left")
        .join(eligible, ["agent", "harness_version", "kind"], "left")
        .fillna(0, FIGURES)
    )
    versions = F.sort_array(F.collect_list(F.struct("harness_version", *FIGURES)))
    totals = (
        by_version.groupBy(*FINDING)
        .agg(*(F.sum(figure).alias(figure) for figure in FIGURES), versions.alias("versions"))
        .where(F.col("runs") >= min_runs)
        .withColumnRenamed("finding_id", "id")
        .orderBy(F.desc("runs"), "id")
    )
    return [row.asDict(recursive=True) for row in totals.collect()]


if __name__ == "__main__":
    main()
