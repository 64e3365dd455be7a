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
span_exporter = importlib.import_module(f"{package}.trace_exporter").OTLPSpanExporter()
log_exporter = importlib.import_module(f"{package}._log_exporter").OTLPLogExporter()
metric_exporter = importlib.import_module(f"{package}.metric_exporter").OTLPMetricExporter()

traces, logs = TracerProvider(), LoggerProvider()
traces.add_span_processor(BatchSpanProcessor(span_exporter))
logs.add_log_record_processor(BatchLogRecordProcessor(log_exporter))
metrics = MeterProvider([PeriodicExportingMetricReader(metric_exporter)])

span = traces.get_tracer("agent").start_as_current_span
operation = "gen_ai.operation.name"
with span("invoke_agent", attributes={operation: "invoke_agent", "gen_ai.agent.name": "helpdesk"}):
    with span("chat", attributes={operation: "chat", "gen_ai.usage.input_tokens": 120}):
        metrics.get_meter("agent").create_histogram("gen_ai.client.token.usage").record(120)
    with span("execute_tool", attributes={operation: "execute_tool", "gen_ai.tool.name": "search"}):
        pass
    logs.get_logger("agent").emit(
        event_name="gen_ai.evaluation.result",
        attributes={"gen_ai.evaluation.name": "correctness", "gen_ai.evaluation.score.label": "pass"},
    )

traces.shutdown()
logs.shutdown()
metrics.shutdown()
