"""Builds a client from the served schema, and holds each of its answers against the JSON API's."""

import importlib
import json
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import grpc
from grpc_tools import protoc

ADDRESS = sys.argv[1]
# Fields that only some answers have.
OCCASIONAL = {
    "FindingList": {"runs", "below_min_runs", "left_out", "problems_left_out", "fix"},
    "FindingProblem": {"example", "request", "error", "status"},
    "Finding": {"versions_left_out", "status"},
    "Waste": {"runs_without_tokens", "runs_without_duration", "runs_without_cost"},
    "Run": {"request", "risk"},
    "Stats": {"left_out"},
    "Metric": {"scored_runs"},
    "Report": {"where", "harness_version"},
    "RunDetail": {"first_step", "total_steps"},
}
LEFT_OUT_IF_EMPTY = {"notes", "exchanges", "comments", "risk_models", "risk_reasons", "diffs"}


def get(path, **parameters):
    parameters = {name: "true" if value is True else value for name, value in parameters.items()}
    url = f"http://{ADDRESS}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(url, timeout=60).read()


def assert_same(value, expected, field):
    if field.message_type is None:
        assert value == expected, (field.full_name, value, expected)
    elif field.message_type.name == "Value":
        plain = getattr(value, value.WhichOneof("kind"))
        assert (type(plain), plain) == (type(expected), expected), field.full_name
    else:
        assert_agrees(value, expected)


def assert_same_map(entries, expected, field):
    known = {name: value for name, value in expected.items() if value is not None}
    assert set(entries) == set(known), field.full_name
    for name, value in known.items():
        assert_same(entries[name], value, field.message_type.fields_by_name["value"])


def assert_agrees(message, answer):
    occasional = OCCASIONAL.get(message.DESCRIPTOR.name, set())
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.name == "run":
            assert_agrees(value, answer)
        elif field.has_presence and not message.HasField(field.name):
            assert field.name in answer or field.name in occasional, field.full_name
            assert answer.get(field.name) is None, field.full_name
        elif field.name == "verdict":
            assert (value or None) == answer["verdict"], field.full_name
        elif field.name in LEFT_OUT_IF_EMPTY and answer.get(field.name) is None:
            assert not value, field.full_name
        elif field.message_type and field.message_type.GetOptions().map_entry:
            assert_same_map(value, answer[field.name], field)
        elif field.is_repeated:
            for item, expected in zip(value, answer[field.name], strict=True):
                assert_same(item, expected, field)
        else:
            assert_same(value, answer[field.name], field)


def main():
    Path("query.proto").write_bytes(get("query.proto"))
    outputs = ["--python_out=.", "--grpc_python_out=."]
    assert protoc.main(["protoc", "-I.", *outputs, "query.proto"]) == 0
    sys.path.insert(0, ".")
    messages = importlib.import_module("query_pb2")
    channel = grpc.insecure_channel(ADDRESS, [("grpc.enable_http_proxy", 0)])
    stub = importlib.import_module("query_pb2_grpc").QueryStub(channel)

    run_id = json.loads(get("findings"))["findings"][0]["examples"][0]
    rated = json.loads(get("runs", where="conversation:* score.thumbs:*"))["runs"]
    chat_id = rated[0]["run_id"]
    tiers = {"by": "attr.customer.tier", "baseline": "free", "candidate": "gold"}
    questions = [
        ("ListFindings", "findings", {"limit": 3}),
        ("GetFinding", "findings/call-loop", {"id": "call-loop"}),
        ("ListRuns", "runs", {}),
        ("GetRun", f"runs/{run_id}", {"id": run_id}),
        ("ListRuns", "runs", {"where": "refund", "requests": True}),
        ("ListRuns", "runs", {"sort": "risk", "limit": 50}),
        ("GetRun", f"runs/{chat_id}", {"id": chat_id, "conversation": True}),
        ("GetStats", "stats", {"by": "passed,score.thumbs,model", "limit": 8}),
        ("Compare", "compare", tiers),
        ("GetReport", "report", {"week": "2026-W52", "where": "tool:refund"}),
        ("ListVersions", "versions", {}),
        ("Compare", "compare", {"baseline": "v1", "candidate": "v2", "diff": True}),
        ("GetReport", "report", {"week": "2026-W52"}),
        ("Diagnose", "doctor", {}),
    ]
    for method, path, fields in questions:
        request = getattr(messages, f"{method}Request")(**fields)
        answer = getattr(stub, method)(request, timeout=60)
        assert_agrees(answer, json.loads(get(path, **fields)))
    methods = messages.DESCRIPTOR.services_by_name["Query"].methods
    asked = {method for method, _, _ in questions}
    print(f"{len(asked)} of {len(methods)} methods agree")


main()
