//! `serve`, through its ports.

mod access;
mod hostile;
mod large_requests;
mod limits;
mod privacy;
mod protocol;
mod refusals;
mod running;
mod sdk;
mod settings;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::encoding::{WireType, encode_key, encode_varint};
use tonic::codec::CompressionEncoding;
use tonic::transport::Channel;

use crate::support::traces::{self, Span, Trace};
use crate::support::{Project, Reply, Serving, client};

const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");
const JSON: (&str, &str) = ("content-type", "application/json");
const EXPORT_TRACES: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

/// A run of three spans.
fn run(number: u64) -> Vec<Span> {
    Trace::new(number, "v1").turn("search", r#"{"q": "leave"}"#, r#"["policy"]"#).spans()
}

fn body(number: u64) -> Vec<u8> {
    traces::protobuf(&run(number))
}

const MIB: usize = 1 << 20;
const RESOURCE_EXHAUSTED: Option<&str> = Some("8");

/// The start of a length-delimited protobuf field.
fn field_head(number: u32, length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(length as u64, &mut bytes);
    bytes
}

fn field(number: u32, content: &[u8]) -> Vec<u8> {
    [&field_head(number, content.len()), content].concat()
}

#[cfg(target_os = "linux")]
fn memory_kb(serving: &Serving, figure: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", serving.pid())).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(figure)?.trim().strip_suffix(" kB"))
        .unwrap()
        .parse()
        .unwrap()
}

/// The spans in all stored runs.
#[track_caller]
fn stored_spans(project: &Project) -> u64 {
    project.runs().iter().map(|run| run["spans"].as_u64().unwrap()).sum()
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

async fn channel(address: &str) -> Channel {
    Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap()
}

/// Exports through tonic's generated client.
fn grpc(
    address: &str,
    request: impl tonic::IntoRequest<ExportTraceServiceRequest>,
    compression: Option<CompressionEncoding>,
) -> Result<ExportTraceServiceResponse, tonic::Status> {
    block_on(async {
        let client = TraceServiceClient::new(channel(address).await);
        let mut client = compression.into_iter().fold(client, TraceServiceClient::send_compressed);
        client.export(request).await.map(tonic::Response::into_inner)
    })
}

/// Sends any bytes as a gRPC message. A failure's `grpc-status` is among the reply's headers.
fn raw_grpc(serving: &Serving, path: &str, encoding: &str, message: &[u8]) -> Reply {
    let flag = u8::from(encoding != "identity");
    let body = [&[flag][..], &(message.len() as u32).to_be_bytes(), message].concat();
    let request =
        client().http2_prior_knowledge().build().unwrap().post(format!("http://{}{path}", serving.grpc));
    Reply::to(request.header("content-type", "application/grpc").header("grpc-encoding", encoding).body(body))
        .unwrap()
}

/// Opens a post of `length` bytes, and sends none of them.
fn begin_post(serving: &Serving, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(&serving.http).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let headers = format!("host: localhost\r\n{}: {}\r\ncontent-length: {length}", PROTOBUF.0, PROTOBUF.1);
    stream.write_all(format!("POST /v1/traces HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
    stream
}

fn status_line(stream: &mut TcpStream) -> String {
    let mut line = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[track_caller]
fn metric(serving: &Serving, series: &str) -> f64 {
    let (text, name) = (serving.get("/metrics", &[]).text(), format!("tracemend_collector_{series} "));
    let value = text.lines().find_map(|line| line.strip_prefix(&name));
    value.unwrap_or_else(|| panic!("no {name} in:\n{text}")).parse().unwrap()
}
