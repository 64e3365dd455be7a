//! Size, memory, connections and slow senders.

use std::io::Cursor;

use super::*;
use crate::support::encodings::{gzip, zstd};
use crate::support::{assert_has, eventually};

/// A run, filled to `length` bytes by a field that OTLP does not know.
fn padded(number: u64, length: usize) -> Vec<u8> {
    let start = body(number);
    let padded = [&start[..], &field(15, &vec![0; length - start.len() - 5])].concat();
    assert_eq!(padded.len(), length);
    padded
}

#[test]
fn a_request_is_taken_on_both_sides_of_the_size_that_is_held_whole() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for (first, length) in [(0, 64 * MIB), (10, 64 * MIB + 1)] {
        let request = |number: u64| padded(first + number, length);
        assert_eq!(serving.post("/v1/traces", &[PROTOBUF], request(0)).status, 200);
        let chunked = reqwest::blocking::Body::new(Cursor::new(request(1)));
        assert_eq!(serving.post("/v1/traces", &[PROTOBUF], chunked).status, 200);
        let gzipped = [PROTOBUF, ("content-encoding", "gzip")];
        assert_eq!(serving.post("/v1/traces", &gzipped, gzip(&request(2))).status, 200);
        assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "identity", &request(3)).header("grpc-status"), None);
        assert_eq!(raw_grpc(&serving, EXPORT_TRACES, "zstd", &zstd(&request(4))).header("grpc-status"), None);
    }
    assert_eq!(stored_spans(&project), 30);
}

#[test]
fn a_sender_hears_the_refusal_before_or_after_writing_its_body() {
    let project = Project::new();
    let serving = project.serve(&[]);
    assert_eq!(status_line(&mut begin_post(&serving, 1 << 40)), "HTTP/1.1 413");
    let mut stream = begin_post(&serving, 3000 * MIB);
    stream.write_all(&vec![0; 70 * MIB]).unwrap();
    assert_eq!(status_line(&mut stream), "HTTP/1.1 413");
}

#[test]
#[cfg(target_os = "linux")]
fn bodies_that_would_grow_to_gigabytes_are_refused_in_little_memory() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let empty_spans = field(1, &field(2, &field(2, &[]).repeat(4 * MIB)));
    let huge_span = [field_head(1, 1000 * MIB), field_head(2, 999 * MIB), field_head(2, 998 * MIB)].concat();
    let zeros = vec![0; 16 * MIB];
    let bombs = [
        ("gzip", [gzip(&huge_span), gzip(&zeros).repeat(64)].concat()),
        ("zstd", zstd(&field(1, &[]).repeat(8 * MIB)).repeat(64)),
        ("gzip", gzip(&empty_spans)),
    ];
    std::thread::scope(|scope| {
        for (encoding, bomb) in &bombs {
            let serving = &serving;
            let headers = [PROTOBUF, ("content-encoding", encoding)];
            scope.spawn(move || assert_eq!(serving.post("/v1/traces", &headers, bomb.clone()).status, 413));
            assert_eq!(
                raw_grpc(serving, EXPORT_TRACES, encoding, bomb).header("grpc-status"),
                RESOURCE_EXHAUSTED
            );
        }
    });
    serving.send(&run(0));
    assert!(memory_kb(&serving, "VmHWM:") < 400 << 10);
}

#[test]
fn endless_nesting_is_refused() {
    let project = Project::new();
    let serving = project.serve(&[]);
    for depth in [200, 10_000] {
        let value = (0..depth).fold(Vec::new(), |inner, _| field(5, &field(1, &inner)));
        let request = [2, 9, 2, 2, 1].iter().fold(value, |inner, &number| field(number, &inner));
        let reply = serving.post("/v1/traces", &[PROTOBUF], request);
        assert_eq!(reply.status, 400);
        assert_has(&reply.text(), "nested");
    }
    let open = r#"{"resourceSpans":[{"resource":{"attributes":[{"value":"#.to_owned();
    assert_eq!(
        serving.post("/v1/traces", &[JSON], open + &r#"{"arrayValue":{"values":["#.repeat(100_000)).status,
        400
    );
    serving.send(&run(0));
}

#[test]
fn stalled_connections_give_way_to_new_ones() {
    let project = Project::new();
    let limited = r#"ulimit -n 128 && exec "$0" serve --grpc 0 --http 0"#;
    let mut command = std::process::Command::new("sh");
    command.args(["-c", limited, env!("CARGO_BIN_EXE_tracemend")]).current_dir(project.path(""));
    let serving = project.start_serving(command.env_remove("TRACEMEND_STORE"));
    let stall = |number: usize| match number % 2 {
        0 => begin_post(&serving, 1000),
        _ => TcpStream::connect(&serving.http).unwrap(),
    };
    let _stalled: Vec<_> = (0..200).map(stall).collect();
    serving.send(&run(0));
    assert_eq!(metric(&serving, "connections"), 64.0);
    serving.stop();
    assert_eq!(stored_spans(&project), 3);
}

#[test]
fn stalled_bodies_give_up_their_room_and_are_told_to_retry() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let mut stalled: Vec<_> = (0..4).map(|_| begin_post(&serving, 64 * MIB)).collect();
    stalled.iter_mut().for_each(|stream| stream.write_all(&vec![0; 48 * MIB]).unwrap());
    eventually("the queue is full", || metric(&serving, "queue_bytes") == (192 * MIB) as f64);
    serving.send(&run(0));
    let mut answer = [0; 512];
    let length = stalled[0].read(&mut answer).unwrap();
    let answer = String::from_utf8_lossy(&answer[..length]);
    assert_has(&answer, "HTTP/1.1 503");
    assert_has(&answer, "retry-after: 1");
    drop(stalled);
    eventually("the queue is empty", || metric(&serving, "queue_bytes") == 0.0);
}

#[test]
#[cfg(target_os = "linux")]
fn an_announced_length_takes_no_memory() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let before = memory_kb(&serving, "VmSize:");
    let mut stalled: Vec<_> = (0..400).map(|_| begin_post(&serving, 60 * MIB)).collect();
    stalled.iter_mut().for_each(|stream| stream.write_all(b"x").unwrap());
    eventually("each byte has come", || metric(&serving, "queue_bytes") == 400.0);
    assert!(memory_kb(&serving, "VmSize:") < before + (1 << 20));
}
