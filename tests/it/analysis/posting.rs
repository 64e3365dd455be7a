//! The report's webhook, and the cron line that the docs give.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread::JoinHandle;

use serde_json::Value;

use super::{SEARCHING, Traffic};
use crate::support::{Output, assert_has, snippet};

/// Answers one request with each status, which may go on with headers, and gives the last one's body.
pub fn webhook(statuses: &'static [&'static str]) -> (String, JoinHandle<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/services/SECRET", listener.local_addr().unwrap());
    let answer = move |status: &&str| {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<String> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], "POST /services/SECRET HTTP/1.1");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        let headers = "location: /moved\r\nconnection: close\r\ncontent-length: 2";
        write!(stream.get_mut(), "HTTP/1.1 {status}\r\n{headers}\r\n\r\nok").unwrap();
        serde_json::from_slice(&body).unwrap()
    };
    (url, std::thread::spawn(move || statuses.iter().map(answer).collect::<Vec<_>>().pop().unwrap()))
}

#[test]
fn a_webhook_gets_a_summary_in_slacks_format() {
    let project = Traffic::default().faults("v1", 0, 5, 20).project();
    let (url, request) = webhook(&["200 OK"]);
    project.ok(&["report", "--week", "2026-W52", "--webhook", &url]);
    let message = request.join().unwrap();
    assert_has(message["text"].as_str().unwrap(), "20 runs");
    assert_has(message["blocks"][2]["text"]["text"].as_str().unwrap(), SEARCHING);
}

#[test]
fn a_webhook_that_refuses_costs_neither_the_report_nor_its_secret() {
    let project = Traffic::default().faults("v1", 0, 5, 20).project();
    for status in [&["404 Not Found"], &["302 Found"]] {
        let (url, _request) = webhook(status);
        let error = project.error(&["report", "--week", "2026-W52", "--out", "week.md", "--webhook", &url]);
        assert_has(&error, status[0]);
        assert!(!error.contains("SECRET"));
        assert_has(&project.read("week.md"), SEARCHING);
    }
    assert_has(&project.error(&["report", "--webhook", "not a url"]), "https://");
}

#[test]
fn a_busy_webhook_is_tried_again_and_its_url_is_not_blamed() {
    const BUSY: &str = "429 Too Many Requests\r\nretry-after: 0";
    let project = Traffic::default().faults("v1", 0, 5, 20).project();
    let (url, request) = webhook(&[BUSY, BUSY, "200 OK"]);
    project.ok(&["report", "--week", "2026-W52", "--webhook", &url]);
    assert_has(request.join().unwrap()["text"].as_str().unwrap(), "20 runs");

    for statuses in [&[BUSY; 4][..], &["429 Too Many Requests\r\nretry-after: 3600"]] {
        let (url, request) = webhook(statuses);
        assert_has(&project.error(&["report", "--webhook", &url]), "it is busy, so try again later");
        request.join().unwrap();
    }
}

#[test]
fn the_cron_line_of_the_docs_posts_on_monday_morning_in_utc_only() {
    let project = Traffic::default().faults("v1", 0, 5, 20).project();
    let (url, request) = webhook(&["200 OK"]);
    project.write("tracemend.env", format!("TRACEMEND_WEBHOOK={url}\n"));
    let crontab = snippet("docs/report.md", "/etc/cron.d/tracemend");
    let (_, line) = crontab.lines().last().unwrap().split_once(" root ").unwrap();
    let line =
        (line.replace(r"\%", "%").replace("/usr/local/bin/tracemend", env!("CARGO_BIN_EXE_tracemend")))
            .replace("/etc/tracemend.env", "./tracemend.env")
            .replace("/etc/tracemend", ".")
            .replace("/var/lib/tracemend-reports", "reports")
            .replace("/var/lib/tracemend", ".tracemend");
    let has_report_at = |time: &str| {
        let script = format!("date() {{ command date -d '{time}' \"$@\"; }}; {line}");
        let mut cron = Command::new("/bin/sh");
        cron.args(["-c", &script]).env_clear().envs([("PATH", "/usr/bin:/bin"), ("TZ", "SGT-8")]);
        Output::of(cron.current_dir(project.path("")));
        project.path("reports").exists()
    };
    assert!(!has_report_at("2026-12-28T06:00+08:00"));
    assert!(has_report_at("2026-12-28T06:00Z"));
    assert_has(request.join().unwrap()["text"].as_str().unwrap(), "report");
}
