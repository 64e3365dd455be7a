//! Starting, watching and stopping it.

use std::collections::BTreeSet;

use super::*;
use crate::support::{assert_has, eventually, snippet};

#[test]
fn it_prints_where_it_listens_and_what_to_set() {
    let project = Project::new();
    let serving = project.serve(&[]);
    assert_has(&serving.greeting, &format!("export OTEL_EXPORTER_OTLP_ENDPOINT=http://{}\n", serving.http));
    assert_eq!(serving.get("/healthz", &[]).status, 200);
    let error = project.error(&["serve", "--grpc", "0", "--http", &serving.http]);
    assert_has(&error, &format!("{} is in use", serving.http));
    assert_has(&error, "--http");
}

#[test]
fn metrics_show_its_health_and_the_stored_figures() {
    let project = Project::new();
    let serving = project.serve(&[]);
    assert_eq!(metric(&serving, "store_readable"), 1.0, "an empty store is no fault");
    serving.send(&run(0));
    let reply = serving.get("/metrics", &[]);
    assert_has(reply.header("content-type").unwrap(), "text/plain; version=0.0.4");
    assert_has(&reply.text(), "tracemend_runs{agent=\"helpdesk\",harness_version=\"v1\"} 1\n");
    for (series, value) in [
        ("spans_accepted_total", 3.0),
        ("requests_accepted_total", 1.0),
        ("queue_bytes", 0.0),
        ("writable", 1.0),
    ] {
        assert_eq!(metric(&serving, series), value, "{series}");
    }
    for series in ["syncs_total", "sync_seconds_total", "disk_free_bytes", "connections"] {
        assert!(metric(&serving, series) > 0.0, "{series}");
    }
}

#[test]
fn a_request_under_way_at_sigterm_is_finished_and_kept() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let (bytes, address) = (body(0), serving.http.clone());
    let mut stream = begin_post(&serving, bytes.len());
    stream.write_all(&bytes[..10]).unwrap();
    eventually("it has begun to read", || metric(&serving, "queue_bytes") == 10.0);
    let stopping = std::thread::spawn(|| serving.stop());
    eventually("its port is closed", || TcpStream::connect(&address).is_err());
    stream.write_all(&bytes[10..]).unwrap();
    assert_eq!(status_line(&mut stream), "HTTP/1.1 200");
    stopping.join().unwrap();
    assert_eq!(stored_spans(&project), 3);
}

/// The contract with senders: whatever fails, each request is stored or is told to come again.
#[test]
fn with_a_failing_disk_every_request_is_stored_or_retryable() {
    let project = Project::new();
    let serving = project
        .serve_with_env(&[], &[("FAILPOINTS", "log-before-sync=2*off->3*return->2*off->3*return->off")]);
    let mut acknowledged = BTreeSet::new();
    let mut refused = [0; 2];
    for number in 0..16 {
        let is_stored = if number % 2 == 0 {
            let reply = serving.try_send(&run(number)).unwrap();
            assert!(
                matches!((reply.status, reply.header("retry-after")), (200, None) | (503, Some("1"))),
                "{reply:?}"
            );
            reply.status == 200
        } else {
            let answer = grpc(&serving.grpc, traces::request(&run(number)), None);
            answer.map_err(|status| assert_eq!(status.code(), tonic::Code::Unavailable)).is_ok()
        };
        acknowledged.extend(is_stored.then(|| Trace::id(number)));
        refused[number as usize % 2] += u32::from(!is_stored);
    }
    assert!(refused[0] > 0 && refused[1] > 0 && acknowledged.contains(&Trace::id(15)), "{refused:?}");
    assert_has(&serving.log(), "cannot write to the store");
    serving.kill();
    let stored: BTreeSet<_> =
        project.runs().iter().map(|run| run["run_id"].as_str().unwrap().to_owned()).collect();
    assert!(stored.is_superset(&acknowledged));
    assert_eq!(stored_spans(&project), 3 * stored.len() as u64, "a request is stored whole or not at all");
}

#[test]
fn small_requests_share_a_sync_and_a_bad_one_fails_alone() {
    let project = Project::new();
    let serving = project.serve_with_env(&[], &[("FAILPOINTS", "log-before-sync=sleep(300)")]);
    let bytes = |number| if number == 7 { b"\x0a\x7f".to_vec() } else { body(number) };
    let mut streams: Vec<_> = (0..100).map(|number| begin_post(&serving, bytes(number).len())).collect();
    streams.iter_mut().zip(0..).for_each(|(stream, number)| stream.write_all(&bytes(number)).unwrap());
    for (stream, number) in streams.iter_mut().zip(0..) {
        assert_eq!(status_line(stream), if number == 7 { "HTTP/1.1 400" } else { "HTTP/1.1 200" });
    }
    let syncs = metric(&serving, "syncs_total");
    assert!((1.0..=5.0).contains(&syncs), "{syncs}");
    serving.kill();
    assert_eq!(stored_spans(&project), 3 * 99);
}

#[test]
fn a_small_body_that_inflates_to_a_large_request_is_kept() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let result = format!("[\"{}\"]", "policy ".repeat(100_000));
    let spans = Trace::new(1, "v1").turn("search", "{}", &result).spans();
    let packed = zstd::encode_all(&traces::protobuf(&spans)[..], 3).unwrap();
    assert!(packed.len() < 4096);
    assert_eq!(serving.post("/v1/traces", &[PROTOBUF, ("content-encoding", "zstd")], packed).status, 200);
    assert_eq!(stored_spans(&project), 3);
}

#[test]
fn old_runs_are_deleted_only_under_retain() {
    let days_ago = |number, days| {
        let start = chrono::Utc::now() - chrono::TimeDelta::days(days);
        Trace::new(number, "v1").starting(start.timestamp_nanos_opt().unwrap() as u64).chat().spans()
    };
    let project = Project::with(&[days_ago(0, 31), days_ago(1, 29)].concat());
    project.serve(&[]).stop();
    assert_has(&project.error(&["serve", "--grpc", "0", "--http", "0", "--retain", "30"]), "with its unit");
    assert_eq!(project.runs().len(), 2);
    let serving = project.serve(&["--retain", "30d"]);
    eventually("it has pruned", || serving.log().contains("Deleted 1 run"));
    assert_eq!(project.runs().iter().map(|run| run["run_id"].clone()).collect::<Vec<_>>(), [Trace::id(1)]);
}

#[test]
fn the_manuals_service_keeps_everything_and_leaves_loopback_only_with_tls() {
    let [unit, addition] = ["[Unit]", "LoadCredential"].map(|part| snippet("docs/collector.md", part));
    let arguments = |unit: &str| {
        let line =
            unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/local/bin/tracemend serve "));
        line.unwrap().replace("/var/lib/tracemend", ".tracemend")
    };
    let project = Project::new();
    let serving = project.serve(&arguments(&unit).split(' ').collect::<Vec<_>>());
    assert_has(&serving.greeting, "kept until pruned");
    assert!(arguments(&addition).contains("--tls-cert") && !addition.contains("--retain"));
}
