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
    "FindingList": {"runs", "below_min_runs", "left_out"},
    "Finding": {"versions_left_out", "status"},
    "Waste": {"runs_without_tokens", "runs_without_duration"},
    "RunDetail": {"first_step", "total_steps"},
}


def get(path, **parameters):
    url = f"http://{ADDRESS}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(url, timeout=60).read()


def assert_same(value, expected, field):
    if field.message_type is None:
        assert value == expected, (field.full_name, value, expected)
    else:
        assert_agrees(value, expected)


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
    questions = [
        ("ListFindings", "findings", {"limit": 3}),
        ("GetFinding", "findings/call-loop", {"id": "call-loop"}),
        ("ListRuns", "runs", {}),
        ("GetRun", f"runs/{run_id}", {"id": run_id}),
        ("ListVersions", "versions", {}),
        ("Compare", "compare", {"baseline": "v1", "candidate": "v2"}),
        ("GetReport", "report", {"week": "2026-W52"}),
        ("Diagnose", "doctor", {}),
    ]
    for method, path, fields in questions:
        request = getattr(messages, f"{method}Request")(**fields)
        answer = getattr(stub, method)(request, timeout=60)
        assert_agrees(answer, json.loads(get(path, **fields)))
    methods = messages.DESCRIPTOR.services_by_name["Query"].methods
    print(f"{len(questions)} of {len(methods)} methods agree")


main()
