"""Sends one run and its scores through Langfuse's SDK. Its warnings go to stdout."""

import logging
import sys

from langfuse import Langfuse, propagate_attributes

logging.basicConfig(stream=sys.stdout, level=logging.WARNING)
langfuse = Langfuse()

with (
    langfuse.start_as_current_observation(name="helpdesk", as_type="agent") as agent,
    propagate_attributes(session_id="chat-9"),
):
    with langfuse.start_as_current_observation(name="search", as_type="tool") as tool:
        tool.score(name="relevance", value=0.75)
    langfuse.score_current_trace(name="thumbs", value=0, comment="wrong order")

trace_id = agent.trace_id
langfuse.create_score(trace_id=trace_id, name="solved", value=True, data_type="BOOLEAN")
langfuse.create_score(trace_id=trace_id, name="tone", value="polite", data_type="CATEGORICAL", metadata={"a": 1})
langfuse.create_score(trace_id=trace_id, observation_id=tool.id, name="fresh", value=0, data_type="BOOLEAN")
langfuse.create_score(session_id="chat-9", name="stars", value=4)
for value in [1, 2, 1]:
    langfuse.create_score(trace_id=trace_id, name="grade", value=value, score_id="grade-1")
if "with-a-bad-one" in sys.argv:
    langfuse.create_score(trace_id="ticket-1", name="grade", value=1)
langfuse.shutdown()
