//! Tokens, other web sites, and TLS.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::assert_has;

fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

#[test]
fn an_address_beyond_loopback_needs_a_token() {
    let project = Project::new();
    for extra in [&[][..], &["--read-token", "reader"]] {
        let error = project.error(&[&["serve", "--grpc", "0", "--http", "0.0.0.0:0"], extra].concat());
        assert_has(&error, "TRACEMEND_TOKEN");
        assert_has(&error, "--allow-anonymous");
    }
    assert_has(&project.error(&["serve", "--grpc", "0", "--http", "0", "--token", " "]), "cannot be empty");
    assert!(!project.path(".tracemend").exists());
}

#[test]
fn sending_and_reading_have_separate_tokens() {
    let project = Project::new();
    let serving = project.serve_with_env(&["--token", "pk:sender"], &[("TRACEMEND_READ_TOKEN", "reader")]);
    let send =
        |value: &str| serving.post("/v1/traces", &[PROTOBUF, ("authorization", value)], body(0)).status;
    let read = |value: &str| serving.get("/metrics", &[("authorization", value)]).status;
    for wrong in
        ["", "Bearer", "Bearer ", "Bearer pk:sende", "pk:sender", "Basic !", &basic(":"), &basic("pk:")]
    {
        assert_eq!((send(wrong), read(wrong)), (401, 401), "{wrong}");
    }
    assert_eq!((send("Bearer reader"), read("Bearer pk:sender")), (401, 401));
    let unauthenticated = grpc(&serving.grpc, traces::request(&run(0)), None).unwrap_err();
    assert_eq!(unauthenticated.code(), tonic::Code::Unauthenticated);
    let accepted = || serving.get("/metrics", &[("authorization", "Bearer reader")]).text();
    assert_has(&accepted(), "spans_accepted_total 0\n");

    assert_eq!(
        [send("bearer pk:sender"), send(&basic("pk:sender")), send(&basic("any:pk:sender"))],
        [200; 3]
    );
    assert_eq!([read("Bearer reader"), read(&basic("ann:reader")), read(&basic("reader:"))], [200; 3]);
    let mut request = tonic::Request::new(traces::request(&run(1)));
    request.metadata_mut().insert("authorization", "Bearer pk:sender".parse().unwrap());
    grpc(&serving.grpc, request, None).unwrap();
    assert_eq!(stored_spans(&project), 6);

    assert_eq!(serving.get("/healthz", &[]).status, 200);
    for path in ["/", "/metrics", "/api/runs", "/anything"] {
        let reply = serving.get(path, &[]);
        assert_eq!(reply.status, 401, "{path}");
        assert_has(reply.header("www-authenticate").unwrap(), "Basic");
    }
    let output = serving.stop();
    assert!(!(output.stdout + &output.stderr).contains("pk:sender"));
}

#[test]
fn a_sending_token_alone_turns_reading_off() {
    let project = Project::new();
    let serving = project.serve(&["--token", "sender"]);
    for headers in [&[][..], &[("authorization", "Bearer sender")]] {
        let reply = serving.get("/metrics", headers);
        assert_eq!(reply.status, 403);
        assert_has(&reply.text(), "--read-token");
    }
}

#[test]
fn no_other_web_site_can_read_or_post() {
    let project = Project::new();
    let serving = project.serve(&["--allow-host", "Traces.example.com"]);
    let both = |headers: &[(&str, &str)]| {
        let sent = serving.post("/v1/traces", &[&[PROTOBUF], headers].concat(), body(0));
        let read = serving.get("/metrics", headers);
        assert_eq!(
            (sent.header("access-control-allow-origin"), read.header("access-control-allow-origin")),
            (None, None)
        );
        (sent.status, read.status)
    };
    for foreign in [
        &[("host", "evil.example:4318")][..],
        &[("host", "localhost.evil.example")],
        &[
            ("host", "127.0.0.1.evil.example"),
            ("origin", "http://127.0.0.1.evil.example"),
            ("sec-fetch-site", "same-origin"),
        ],
        &[("origin", "https://evil.example")],
        &[("origin", "http://127.0.0.1:3000")],
        &[("origin", "null")],
        &[("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "no-cors")],
        &[("sec-fetch-site", "same-site"), ("sec-fetch-mode", "navigate"), ("sec-fetch-dest", "iframe")],
    ] {
        assert_eq!(both(foreign), (403, 403), "{foreign:?}");
    }
    assert_eq!(metric(&serving, "spans_accepted_total"), 0.0);
    let own_origin = serving.url("");
    for own in [
        ("host", "localhost:1"),
        ("host", "[::1]:4318"),
        ("host", "traces.example.com"),
        ("origin", &own_origin),
    ] {
        assert_eq!(both(&[own]), (200, 200), "{own:?}");
    }
    let link =
        [("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "navigate"), ("sec-fetch-dest", "document")];
    assert_eq!(both(&link), (403, 200));
    assert_eq!(serving.get("/metrics", &[]).header("x-frame-options"), Some("DENY"));
}

#[test]
fn tls_carries_both_protocols_and_follows_a_renewed_certificate() {
    let project = Project::new();
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        project.write("cert.pem", issued.cert.pem());
        project.write("key.pem", issued.signing_key.serialize_pem());
        reqwest::Certificate::from_pem(issued.cert.pem().as_bytes()).unwrap()
    };
    let first = issue();
    let serving = project.serve(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    assert_has(&serving.greeting, "OTEL_EXPORTER_OTLP_ENDPOINT=https://");
    let trusting = |certificate: &reqwest::Certificate| client().tls_certs_only([certificate.clone()]);
    let url = |path| format!("https://{}{path}", serving.http);
    let send = |certificate, number| {
        let post = trusting(certificate).http1_only().build().unwrap().post(url("/v1/traces"));
        Reply::to(post.header(PROTOBUF.0, PROTOBUF.1).body(body(number))).map(|reply| reply.status).ok()
    };
    assert_eq!(send(&first, 0), Some(200));
    let message = [&[0][..], &(body(1).len() as u32).to_be_bytes(), &body(1)].concat();
    let call =
        trusting(&first).build().unwrap().post(url(EXPORT_TRACES)).header("content-type", "application/grpc");
    assert_eq!(call.body(message).send().unwrap().version(), reqwest::Version::HTTP_2);
    assert!(serving.try_send(&run(9)).is_err(), "plain HTTP must not be taken");

    let second = issue();
    assert_eq!((send(&first, 9), send(&second, 2)), (None, Some(200)));
    project.write("cert.pem", "half written");
    assert_eq!(send(&second, 3), Some(200));
    assert_eq!(stored_spans(&project), 12);

    let error = project.error(&[
        "serve",
        "--grpc",
        "0",
        "--http",
        "0",
        "--tls-cert",
        "cert.pem",
        "--tls-key",
        "key.pem",
    ]);
    assert_has(&error, "cert.pem holds no certificate");
}
