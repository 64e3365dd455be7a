//! What senders lost for good shows in `doctor` and on the page.

use serde_json::{Value, json};

use super::*;
use crate::support::{assert_has, eventually};

fn counts(diagnosis: &Value) -> Value {
    diagnosis["refused"].as_array().unwrap().iter().map(|it| json!([it["reason"], it["count"]])).collect()
}

#[test]
fn lasting_refusals_are_shown_even_without_runs_and_outlast_the_collector() {
    let project = Project::new();
    let serving = project.serve(&[]);
    assert_eq!(status_line(&mut begin_post(&serving, 3000 * MIB)), "HTTP/1.1 413");
    for path in ["/v1/traces", "/v1/logs"] {
        assert_eq!(serving.post(path, &[JSON], "{ a private word").status, 400);
    }
    // Neither of these held traces.
    assert_eq!(serving.post("/v1/metrics", &[], "").status, 415);
    assert_eq!(serving.get("/v1/traces", &[]).status, 405);

    let expected = json!([["too_large", 1], ["malformed", 2]]);
    eventually("they are noted", || counts(&serving.get("/api/v1/doctor", &[]).json()) == expected);
    assert_has(&serving.get("/", &[]).text(), "1 request refused as too large (413)");
    assert_has(&serving.get("/doctor", &[]).text(), "OTEL_BSP_MAX_EXPORT_BATCH_SIZE");
    assert_has(&project.ok(&["doctor"]), "2 requests refused as malformed (400)");

    let mut spans = run(0);
    spans[0].span.span_id.clear();
    serving.send(&spans);
    serving.stop();
    let serving = project.serve(&[]);
    serving.post("/v1/traces", &[JSON], "{");
    serving.stop();
    assert_eq!(
        counts(&project.json(&["doctor"])),
        json!([["too_large", 1], ["malformed", 3], ["bad_id", 1]])
    );
    assert_eq!(counts(&project.json(&["doctor", "--until", "2026-12-22"])), json!([]));
    let text = project.ok(&["doctor"]);
    assert!(!text.contains("Nothing to mend") && !text.contains("private word"), "{text}");
}
