//! Requests over 64 MiB, which are stored as they arrive.

use super::*;
use crate::support::assert_has;
use crate::support::encodings::{self, gzip, zstd};
use crate::support::long_run::LongRun;

const ZSTD: (&str, &str) = ("content-encoding", "zstd");

/// A field that OTLP does not know, which makes a request large at little cost to a debug build.
fn padding() -> Vec<u8> {
    field(15, &vec![0; 64 * MIB])
}

#[test]
fn a_long_runs_batch_is_stored_whole_over_each_transport() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let runs: Vec<_> = (0..6).map(|number| LongRun::new(number, 6, 20_000)).collect();
    let large = |number: usize| {
        let (early, late) = runs[number].spans.split_at(5);
        [traces::protobuf(early), padding(), traces::protobuf(late)].concat()
    };
    assert_eq!(serving.post("/v1/traces", &[PROTOBUF], large(0)).status, 200);
    assert_eq!(serving.post("/", &[PROTOBUF, ZSTD], zstd(&large(1))).status, 200);
    assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "identity", &large(2)).header("grpc-status"), None);
    assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "gzip", &gzip(&large(3))).header("grpc-status"), None);

    // Level 0 leaves it as large as it was, so it is inflated while it still arrives.
    let mut stored = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    stored.write_all(&large(4)).unwrap();
    assert_eq!(
        raw_grpc(&serving, EXPORT_TRACES, "gzip", &stored.finish().unwrap()).header("grpc-status"),
        None
    );

    let json = encodings::json(&runs[5].spans).to_string();
    let blanks = " ".repeat(33 * MIB);
    let json = format!(r#"{{{blanks}"other":1,{blanks}{}"#, &json[1..]);
    assert_eq!(serving.post("/v1/traces", &[JSON], json).status, 200);

    for (number, run) in (0..).zip(&runs) {
        run.assert_is(&project.json(&["show", &Trace::id(number), "--full"]));
    }
}

#[test]
fn it_may_inflate_to_2_gib_and_not_a_byte_more_and_takes_little_memory() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let frame_of_zeros = zstd(&vec![0; 16 * MIB]);
    for (number, length, status) in [(0, 2048 * MIB, 200), (1, 2048 * MIB + 1, 413)] {
        let zeros = length - body(number).len() - field_head(15, length).len();
        let start = [body(number), field_head(15, zeros), vec![0; zeros % (16 * MIB)]].concat();
        let request = [zstd(&start), frame_of_zeros.repeat(zeros / (16 * MIB))].concat();
        assert_eq!(serving.post("/v1/traces", &[PROTOBUF, ZSTD], request).status, status);
    }
    #[cfg(target_os = "linux")]
    assert!(memory_kb(&serving, "VmHWM:") < 300 << 10);
}

#[test]
fn a_grpc_message_that_announces_more_is_refused_at_its_first_bytes() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let start = [&[0][..], &(2048 * MIB as u32 + 1).to_be_bytes(), &body(0)].concat();
    let request = client().http2_prior_knowledge().build().unwrap().post(serving.url(EXPORT_TRACES));
    let reply = Reply::to(request.header("content-type", "application/grpc").body(start)).unwrap();
    assert_eq!(reply.header("grpc-status"), RESOURCE_EXHAUSTED);
    assert_has(reply.header("grpc-message").unwrap(), "GiB");
}

#[test]
fn a_fault_is_named_and_the_spans_before_it_stay() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let cut_short = body(9)[..40].to_vec();
    let late_resource = field(1, &[field(2, &[]), field(1, &[])].concat());
    let huge_span = field(1, &field(2, &field(2, &vec![0; 64 * MIB + 1])));
    let faults = [
        (cut_short, 400, "protobuf"),
        (late_resource, 413, "must come before"),
        (huge_span, 413, "a single span"),
    ];
    for (number, (fault, status, words)) in (0..).zip(faults) {
        let reply = serving.post("/v1/traces", &[PROTOBUF], [body(number), padding(), fault].concat());
        assert_eq!(reply.status, status);
        assert_has(&reply.text(), words);
    }
    assert_eq!(stored_spans(&project), 9);
}

#[test]
fn a_file_with_such_a_batch_is_imported() {
    let resource = traces::request(&run(1)).resource_spans.remove(0);
    let large = field(1, &[prost::Message::encode_to_vec(&resource), padding()].concat());
    let project = Project::new();
    project.write("batch.pb", [body(0), large, body(2)].concat());
    project.ok(&["import", "batch.pb"]);
    assert_eq!(stored_spans(&project), 9);
}
