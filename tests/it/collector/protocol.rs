//! Every way that OTLP arrives, and the reply that the protocol asks for.

use std::io::Cursor;

use flate2::read::{DeflateEncoder, ZlibEncoder};
use opentelemetry_proto::tonic::collector::logs::v1::logs_service_client::LogsServiceClient;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_client::MetricsServiceClient;
use opentelemetry_proto::tonic::metrics::v1::{Metric, ResourceMetrics, ScopeMetrics};
use prost::Message;
use reqwest::blocking::Body;
use serde_json::json;

use super::*;
use crate::support::assert_has;
use crate::support::encodings::{self, evaluation, gzip, zstd};

fn json_body(number: u64) -> Vec<u8> {
    encodings::json(&run(number)).to_string().into()
}

#[test]
fn either_port_takes_grpc_and_http() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for (first, address) in [(0, &serving.grpc), (10, &serving.http)] {
        assert_eq!(grpc(address, traces::request(&run(first)), None).unwrap().partial_success, None);
        let post = client().build().unwrap().post(format!("http://{address}/v1/traces"));
        let reply = Reply::to(post.header(PROTOBUF.0, PROTOBUF.1).body(body(first + 1))).unwrap();
        assert_eq!(
            (reply.status, reply.header("content-type"), &reply.body[..]),
            (200, Some(PROTOBUF.1), &[][..])
        );
    }
    let reply = serving.post("/v1/traces", &[JSON], json_body(20));
    assert_eq!((reply.status, reply.header("content-type"), reply.json()), (200, Some(JSON.1), json!({})));
    assert_eq!(stored_spans(&project), 15, "other commands see spans while serve runs");
    serving.stop();
    assert_eq!(stored_spans(&project), 15);
}

#[test]
fn every_compression_is_taken_with_or_without_a_length() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let read = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let fast = flate2::Compression::fast();
    let halves = body(5).chunks(300).flat_map(gzip).collect();
    let cases = [
        ("gzip", PROTOBUF.1, gzip(&body(0))),
        ("GZIP", "Application/JSON; charset=utf-8", gzip(&json_body(1))),
        ("deflate", PROTOBUF.1, read(&mut ZlibEncoder::new(&body(2)[..], fast))),
        ("deflate", PROTOBUF.1, read(&mut DeflateEncoder::new(&body(3)[..], fast))),
        ("zstd", "application/x-protobuf; charset=utf-8", zstd(&body(4))),
        ("gzip", PROTOBUF.1, halves),
        ("identity", PROTOBUF.1, body(6)),
    ];
    for (encoding, content_type, bytes) in cases {
        let headers = [("content-encoding", encoding), ("content-type", content_type)];
        for body in [Body::new(Cursor::new(bytes.clone())), bytes.into()] {
            assert_eq!(serving.post("/v1/traces", &headers, body).status, 200, "{headers:?}");
        }
    }
    for (number, encoding) in
        (7..).zip([CompressionEncoding::Gzip, CompressionEncoding::Deflate, CompressionEncoding::Zstd])
    {
        grpc(&serving.grpc, traces::request(&run(number)), Some(encoding)).unwrap();
    }
    assert_eq!(stored_spans(&project), 30);
}

#[test]
fn langfuses_path_and_a_bare_address_take_traces() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for (number, path) in (0..).zip(["/api/public/otel/v1/traces", "/otel/v1/traces", "/", "//v1/traces/"]) {
        let headers = [PROTOBUF, ("authorization", "Basic cGstbGY6c2stbGY=")];
        assert_eq!(serving.post(path, &headers, body(number)).status, 200, "{path}");
    }
    assert_eq!(stored_spans(&project), 12);
}

#[test]
fn logs_come_over_both_transports() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&[run(0), run(1), run(2)].concat());
    assert_eq!(serving.post("/v1/logs", &[PROTOBUF], evaluation(0, "pass").encode_to_vec()).status, 200);
    block_on(async {
        LogsServiceClient::new(channel(&serving.grpc).await).export(evaluation(1, "fail")).await.unwrap()
    });
    let attribute = |key, text| json!({"key": key, "value": {"stringValue": text}});
    let in_json = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{
        "eventName": "gen_ai.evaluation.result", "traceId": Trace::id(2), "spanId": "0000000000000001",
        "timeUnixNano": traces::MONDAY_NS.to_string(),
        "attributes": [attribute("gen_ai.evaluation.name", "correctness"), attribute("gen_ai.evaluation.score.label", "pass")],
    }]}]}]});
    assert_eq!(serving.post("/v1/logs", &[JSON], in_json.to_string()).status, 200);
    for (number, passed) in [(0, true), (1, false), (2, true)] {
        let run = project.runs().into_iter().find(|run| run["run_id"] == Trace::id(number)).unwrap();
        assert_eq!(run["passed"], passed, "run {number}");
    }
}

#[test]
fn metrics_and_empty_requests_succeed() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let metrics = vec![Metric { name: "gen_ai.client.token.usage".into(), ..Default::default() }];
    let scope_metrics = vec![ScopeMetrics { metrics, ..Default::default() }];
    let request = ExportMetricsServiceRequest {
        resource_metrics: vec![ResourceMetrics { scope_metrics, ..Default::default() }],
    };
    for (path, content_type, bytes) in [
        ("/v1/metrics", PROTOBUF, request.encode_to_vec()),
        ("/", PROTOBUF, request.encode_to_vec()),
        ("/v1/metrics", JSON, br#"{"resourceMetrics": [{}]}"#.into()),
        ("/v1/traces", PROTOBUF, Vec::new()),
        ("/v1/traces", JSON, br#"{"data": 5}"#.into()),
    ] {
        let reply = serving.post(path, &[content_type], bytes);
        assert_eq!(
            (reply.status, reply.text()),
            (200, if content_type == JSON { "{}" } else { "" }.into()),
            "{path}"
        );
    }
    block_on(async {
        MetricsServiceClient::new(channel(&serving.grpc).await).export(request).await.unwrap()
    });
    assert_eq!(grpc(&serving.grpc, traces::request(&[]), None).unwrap().partial_success, None);
    assert_eq!(metric(&serving, "spans_refused_total"), 0.0);
}

#[test]
fn a_bad_request_gets_a_permanent_status_in_its_own_encoding() {
    #[derive(Message)]
    struct RpcStatus {
        #[prost(int32, tag = "1")]
        code: i32,
        #[prost(string, tag = "2")]
        message: String,
    }
    let project = Project::new();
    let serving = project.serve(&[]);
    let cut = &body(0)[..100];

    let reply = serving.post("/v1/traces", &[PROTOBUF], cut.to_vec());
    let status = RpcStatus::decode(&reply.body[..]).unwrap();
    assert_eq!((reply.status, reply.header("content-type"), status.code), (400, Some(PROTOBUF.1), 3));
    assert_has(&status.message, "cut short");
    for text in [r#"{"resourceSpans": ["#, r#"{"resourceSpans": 5}"#, "[]", "null"] {
        let reply = serving.post("/v1/traces", &[JSON], text);
        assert_eq!((reply.status, &reply.json()["code"]), (400, &json!(3)), "{text}");
    }
    let zipped = gzip(&body(0));
    assert_eq!(
        serving
            .post(
                "/v1/traces",
                &[PROTOBUF, ("content-encoding", "gzip")],
                zipped[..zipped.len() - 6].to_vec()
            )
            .status,
        400
    );
    assert_eq!(serving.post("/v1/traces", &[PROTOBUF, ("content-encoding", "br")], body(0)).status, 415);
    assert_eq!(serving.post("/v1/traces", &[("content-type", "text/plain")], json_body(0)).status, 415);
    assert_eq!(serving.post("/v1/nothing", &[PROTOBUF], body(0)).status, 404);
    let reply = serving.get("/v1/traces", &[]);
    assert_eq!((reply.status, reply.header("allow")), (405, Some("POST")));

    assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "identity", cut).header("grpc-status"), Some("3"));
    assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "snappy", cut).header("grpc-status"), Some("12"));
    assert_eq!(raw_grpc(&serving, "/no.Such/Service", "identity", &[]).header("grpc-status"), Some("12"));
    assert_eq!(metric(&serving, "spans_accepted_total"), 0.0);
    assert_eq!(metric(&serving, r#"requests_refused_total{reason="malformed"}"#), 7.0);
    assert_eq!(serving.log().matches("not OTLP protobuf").count(), 1, "one warning a minute");
}
