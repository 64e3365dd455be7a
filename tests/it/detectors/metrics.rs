//! `metrics`: the Prometheus text and the OTLP push.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceRequest, ExportMetricsServiceResponse,
};
use opentelemetry_proto::tonic::metrics::v1::{metric::Data, number_data_point::Value};
use prost::Message;

use super::searching;
use crate::support::traces::{DAY_NS, MONDAY_NS, Trace, attribute};
use crate::support::{Project, assert_has};

const V1: &str = r#"agent="helpdesk",harness_version="v1""#;

/// Runs of 5 s and 7 s on Monday, and one of 1 s on Tuesday.
fn project() -> Project {
    let tuesday = Trace::new(3, "v1").starting(MONDAY_NS + DAY_NS).chat().task("t", true);
    Project::with(&[searching(1, "v1", 2), searching(2, "v1", 3), tuesday.spans()].concat())
}

#[test]
fn figures_add_up_over_days() {
    let text = project().ok(&["metrics"]);
    for line in [
        format!("# TYPE tracemend_runs gauge\ntracemend_runs{{{V1}}} 3"),
        format!("tracemend_checked_runs{{{V1}}} 1"),
        format!("tracemend_pass_ratio{{{V1}}} 1"),
        format!("tracemend_input_tokens{{{V1}}} 800"),
        format!("tracemend_finding_runs{{{V1},kind=\"repeated-empty-retrieval\"}} 2"),
        format!("tracemend_finding_occurrences{{{V1},kind=\"repeated-empty-retrieval\"}} 5"),
        format!("tracemend_finding_runs{{{V1},kind=\"call-loop\"}} 0"),
        format!("tracemend_run_duration_seconds_bucket{{{V1},le=\"5\"}} 2"),
        format!("tracemend_run_duration_seconds_bucket{{{V1},le=\"+Inf\"}} 3"),
        format!("tracemend_run_duration_seconds_sum{{{V1}}} 13"),
    ] {
        assert_has(&text, &format!("{line}\n"));
    }
}

#[test]
fn a_filter_narrows_the_figures_and_the_unknown_is_absent() {
    let text = project().ok(&["metrics", "--until", "2026-12-22"]);
    assert_has(&text, &format!("tracemend_runs{{{V1}}} 2\n"));
    assert!(!text.contains("pass") && !text.contains("truncated-output"), "{text}");
}

#[test]
fn labels_are_escaped_and_otherwise_unchanged() {
    let project = Project::with(&searching(1, "a\"b\\c\nd é\u{1b}[1m", 1));
    assert_has(&project.ok(&["metrics"]), "harness_version=\"a\\\"b\\\\c\\nd é\u{1b}[1m\"} 1\n");
}

#[test]
fn the_oldest_of_very_many_versions_share_one_series() {
    let spans: Vec<_> = (0..205).flat_map(|at| Trace::new(at, &format!("v{at}")).chat().spans()).collect();
    let text = Project::with(&spans).ok(&["metrics"]);
    assert_eq!(text.lines().filter(|line| line.starts_with("tracemend_runs{")).count(), 201);
    assert_has(&text, "tracemend_runs{agent=\"(other)\",harness_version=\"(other)\"} 5\n");
    assert!(text.contains("\"v5\"") && !text.contains("\"v4\""));
}

/// Answers one request, and gives its head and its body.
fn receiver(status: &'static str, answer: Vec<u8>) -> (String, JoinHandle<(String, Vec<u8>)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = move || {
        let (mut stream, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while stream.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", answer.len()).unwrap();
        stream.get_mut().write_all(&answer).unwrap();
        (head, body)
    };
    (url, std::thread::spawn(serve))
}

#[test]
fn a_push_carries_the_same_figures() {
    let (project, (url, request)) = (project(), receiver("200 OK", Vec::new()));
    assert_eq!(project.ok(&["metrics", "--otlp", &url, "--header", "Authorization=Bearer a=b"]), "");
    let (head, body) = request.join().unwrap();
    assert_has(&head, "POST /v1/metrics ");
    assert_has(&head, "authorization: Bearer a=b\r\n");
    let request = ExportMetricsServiceRequest::decode(&body[..]).unwrap();
    let metrics = &request.resource_metrics[0].scope_metrics[0].metrics;
    let text = project.ok(&["metrics"]);
    let names: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect();
    assert_eq!(metrics.iter().map(|metric| &metric.name).collect::<Vec<_>>(), names);
    let data = |name| metrics.iter().find(|metric| metric.name == name).unwrap().data.clone().unwrap();
    let (Data::Gauge(runs), Data::Histogram(time)) =
        (data("tracemend_runs"), data("tracemend_run_duration_seconds"))
    else {
        panic!("{metrics:?}");
    };
    let (runs, time) = (&runs.data_points[0], &time.data_points[0]);
    assert_eq!(runs.value, Some(Value::AsDouble(3.0)));
    assert_eq!(runs.attributes, [attribute("agent", "helpdesk"), attribute("harness_version", "v1")]);
    assert_eq!((time.count, time.sum, time.explicit_bounds[3]), (3, Some(13.0), 1.0));
    assert_eq!(time.bucket_counts, [0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_refused_push_is_an_error_that_keeps_the_password_to_itself() {
    let project = project();
    let partial_success =
        Some(ExportMetricsPartialSuccess { rejected_data_points: 4, error_message: "too old".into() });
    for (status, answer, complaint) in [
        ("401 Unauthorized", b"no key".to_vec(), "401 Unauthorized"),
        (
            "200 OK",
            ExportMetricsServiceResponse { partial_success }.encode_to_vec(),
            "refused 4 points: too old",
        ),
    ] {
        let (url, request) = receiver(status, answer);
        let error = project.error(&[
            "metrics",
            "--otlp",
            &format!("{}/otlp/v1/metrics/", url.replace("//", "//me:hush@")),
        ]);
        assert_has(&error, complaint);
        assert!(!error.contains("hush"), "{error}");
        assert_has(&request.join().unwrap().0, "POST /otlp/v1/metrics ");
    }
    assert_has(&project.error(&["metrics", "--otlp", "collector:4318"]), "http or https");
}

#[test]
fn a_late_span_that_lengthens_a_run_lowers_no_bucket() {
    let project = project();
    let serving = project.serve(&[]);
    let bucket = |text: &str, bound: &str| {
        let name = format!("tracemend_run_duration_seconds_bucket{{{V1},le=\"{bound}\"}} ");
        text.lines().find_map(|line| line.strip_prefix(&name)).unwrap().to_owned()
    };
    let buckets = |text: String| ["1", "5", "+Inf"].map(|bound| bucket(&text, bound));
    let scraped = || buckets(serving.get("/metrics", &[]).text());
    assert_eq!(scraped(), ["1", "2", "3"]);

    let mut second_agent = Trace::new(3, "v1").starting(MONDAY_NS + DAY_NS + 60_000_000_000).spans();
    second_agent[0].span.span_id = vec![9; 8];
    serving.send(&second_agent);
    assert_has(&project.ok(&["runs"]), "60.0 s");
    assert_eq!(scraped(), ["1", "2", "3"]);

    // The counts go on in another process and after a prune, and a new run is not swallowed.
    serving.stop();
    project.ok(&["prune", "--before", "2026-12-22"]);
    project.import(&Trace::new(4, "v1").starting(MONDAY_NS + DAY_NS).chat().spans());
    assert_eq!(buckets(project.ok(&["metrics"])), ["2", "3", "4"]);
}
