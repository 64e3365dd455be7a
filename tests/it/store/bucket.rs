//! A bucket's refusals, against a stand-in on loopback. `scripts/check-scale` uses a real server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::*;
use crate::support::{Output, assert_has};

/// Answers each request with the status and body that `answer` gives for its first line and headers.
pub fn server(answer: impl Fn(&str) -> (u16, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = answer(&head.join("\n"));
            let length = body.len();
            let _ = write!(
                stream,
                "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            );
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    endpoint
}

fn refusal(status: u16, code: &str) -> (u16, String) {
    (status, format!("<Error><Code>{code}</Code><Message>Not now.</Message></Error>"))
}

/// What a command that must fail says. `variables` override sound ones for `endpoint`.
fn error(endpoint: &str, args: &[&str], variables: &[(&str, &str)]) -> String {
    let project = Project::new();
    project.write("spans.pb", crate::support::traces::protobuf(&spans([healthy(1)])));
    let mut command = project.command(args);
    command.env_clear().env("TRACEMEND_SPOOL", "spool").env("AWS_ENDPOINT_URL", endpoint);
    command.env("AWS_ACCESS_KEY_ID", "key").env("AWS_SECRET_ACCESS_KEY", "secret");
    Output::of(command.envs(variables.iter().copied())).exits(2).stderr
}

const RUNS: [&str; 3] = ["runs", "--store", "s3://traces/team"];

#[test]
fn a_refusal_names_its_cause_and_the_next_step() {
    for (status, code, advice) in [
        (404, "NoSuchBucket", "the bucket traces does not exist"),
        (403, "SignatureDoesNotMatch", "check AWS_ACCESS_KEY_ID"),
        (403, "AccessDenied", "s3:ListBucket"),
        (400, "Unheard", "answered Unheard: Not now."),
    ] {
        assert_has(&error(&server(move |_| refusal(status, code)), &RUNS, &[]), advice);
    }
}

#[test]
fn a_writer_with_read_only_keys_stops_at_start() {
    let endpoint = server(|request| match request {
        _ if request.contains("list-type") => (200, "<ListBucketResult></ListBucketResult>".into()),
        _ if request.starts_with("GET") => (200, format!(r#"{{"format":1,"digest_key":"{:032}"}}"#, 0)),
        _ => refusal(403, "AccessDenied"),
    });
    let said = error(&endpoint, &["import", "spans.pb", "--store", "s3://traces"], &[]);
    assert_has(&said, "cannot write tracemend-store.json in the store: the credentials do not allow it");
}

#[test]
fn a_silent_server_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    assert_has(&error(&endpoint, &RUNS, &[("AWS_TIMEOUT", "50ms")]), "does not answer in time");
}

#[test]
fn mistyped_places_and_variables_are_named() {
    let endpoint = server(|_| refusal(400, "Asked"));
    for (store, reason) in [
        ("s3://", "not a bucket's name"),
        ("s3://my traces/a", "not a bucket's name"),
        ("s3://traces/a//b", "a prefix may not hold"),
        ("s3:/traces/a", "s3://bucket/prefix"),
        ("s3a://traces/a", "s3://bucket/prefix"),
    ] {
        assert_has(&error(&endpoint, &["import", "spans.pb", "--store", store], &[]), reason);
    }
    for (name, value) in [
        ("AWS_ENDPOINT_URL", endpoint.trim_start_matches("http://")),
        ("AWS_ENDPOINT_URL", &format!("{endpoint}\r")),
        ("AWS_REGION", "us east"),
        ("AWS_ACCESS_KEY_ID", "key\n"),
        ("AWS_SESSION_TOKEN", "token\r"),
    ] {
        assert_has(&error(&endpoint, &RUNS, &[(name, value)]), &format!(": {name} "));
    }
}

/// Runs `runs` with no keys, on a machine whose metadata service is a stand-in. Gives what it says, and the
/// requests that the bucket's server got.
fn with_a_role(variables: &[(&str, &str)]) -> (String, String) {
    let metadata = server(|request| {
        let keys = r#"{"AccessKeyId": "a", "SecretAccessKey": "b", "Token": "role-token", "Expiration": "2200-01-01T00:00:00Z"}"#;
        (200, if request.contains("security-credentials/role") { keys } else { "role" }.into())
    });
    let (asked, requests) = std::sync::mpsc::channel();
    let endpoint = server(move |request| {
        asked.send(request.to_owned()).unwrap();
        refusal(403, "AccessDenied")
    });
    let project = Project::new();
    let mut command = project.command(&RUNS);
    command.env_clear().env("TRACEMEND_SPOOL", "spool").env("AWS_ENDPOINT_URL", endpoint);
    command.env("AWS_METADATA_ENDPOINT", metadata).envs(variables.iter().copied());
    (Output::of(&mut command).exits(2).stderr, requests.try_iter().collect())
}

#[test]
fn a_roles_token_goes_to_another_server_only_when_asked() {
    let (said, requests) = with_a_role(&[]);
    assert_has(&said, "TRACEMEND_SEND_ROLE=1");
    assert_eq!(requests, "");
    assert_has(&with_a_role(&[("TRACEMEND_SEND_ROLE", "1")]).1, "role-token");
}

#[test]
fn a_profile_is_never_ignored_in_silence() {
    let (said, requests) = with_a_role(&[("TRACEMEND_SEND_ROLE", "1"), ("AWS_PROFILE", "staging")]);
    assert_has(&said, "aws configure export-credentials");
    assert_eq!(requests, "");
    let endpoint = server(|_| refusal(403, "AccessDenied"));
    assert_has(&error(&endpoint, &RUNS, &[("AWS_PROFILE", "staging")]), "AWS_PROFILE is not read");
}
