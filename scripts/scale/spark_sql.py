"""For spark-submit: runs a JSON list of SQL statements, and prints each one's rows as text."""

import json
import sys

from pyspark.sql import SparkSession

with SparkSession.builder.getOrCreate() as spark:
    print(json.dumps([spark.sql(statement).collect() for statement in json.loads(sys.argv[1])], default=str))
