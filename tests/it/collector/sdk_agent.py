"""Sends one run, its evaluation and a metric through the stock SDK. Warnings go to stdout."""

import importlib
import logging
import sys

from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

logging.basicConfig(stream=sys.stdout, level=logging.WARNING)
package = f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}"
span_module = importlib.import_module(f"{package}.trace_exporter")
log_module = importlib.import_module(f"{package}._log_exporter")
metric_module = importlib.import_module(f"{package}.metric_exporter")

traces, logs = TracerProvider(), LoggerProvider()
traces.add_span_processor(BatchSpanProcessor(span_module.OTLPSpanExporter()))
logs.add_log_record_processor(BatchLogRecordProcessor(log_module.OTLPLogExporter()))
reader = PeriodicExportingMetricReader(metric_module.OTLPMetricExporter())
metrics = MeterProvider([reader])
tokens = metrics.get_meter("agent").create_histogram("gen_ai.client.token.usage")

span = traces.get_tracer("agent").start_as_current_span
operation = "gen_ai.operation.name"
with span("invoke_agent", attributes={operation: "invoke_agent"}):
    with span("chat", attributes={operation: "chat", "gen_ai.usage.input_tokens": 120}):
        tokens.record(120)
    with span("execute_tool search", attributes={operation: "execute_tool"}):
        pass
    logs.get_logger("agent").emit(
        event_name="gen_ai.evaluation.result",
        attributes={
            "gen_ai.evaluation.name": "correctness",
            "gen_ai.evaluation.score.label": "pass",
        },
    )

traces.shutdown()
logs.shutdown()
metrics.shutdown()
