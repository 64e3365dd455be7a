//! What stays of attributes, users and scores under `--content none`.

use serde_json::{Value, json};

use super::scores::{EVALUATION, scoring};
use crate::dialects::sketch::{Sketch, assert_fields, only_run};
use crate::support::{Project, assert_has};

fn personal_run() -> Sketch {
    let said = json!({"gen_ai.evaluation.explanation": "private-comment"});
    Sketch::new()
        .resource(json!({"service.name": "shop", "region": "eu", "owner": "private-owner"}))
        .agent(1, 0, 0..50, "clerk")
        .with(json!({"user.id": "user-seven", "customer.tier": "gold", "mail": "private-mail"}))
        .with(json!({"metadata": {"plan": "pro", "city": "private-city"}, "input.value": "private-question"}))
        .event(EVALUATION, scoring("thumbs", json!(0), said))
        .event(EVALUATION, scoring("tone", json!("rude"), json!({})))
        .event(EVALUATION, scoring("remark", json!("a private-remark"), json!({})))
}

fn keeping(keys: &[&str]) -> String {
    format!("[privacy]\ncontent = 'none'\nkeep_attributes = {keys:?}")
}

/// A running `serve` holds a small request uncompressed in its log.
fn served(keys: &[&str]) -> (Value, String) {
    let project = Project::new();
    project.write("tracemend.toml", keeping(keys));
    let serving = project.serve(&[]);
    serving.send(&personal_run().spans.into_iter().map(|(_, span)| span).collect::<Vec<_>>());
    let mut bytes = Vec::new();
    let mut paths = vec![project.path(".tracemend")];
    while let Some(path) = paths.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => bytes.extend(std::fs::read(path).unwrap_or_default()),
        }
    }
    (only_run(&project), String::from_utf8_lossy(&bytes).into_owned())
}

#[test]
fn only_the_listed_attributes_reach_the_disk() {
    let (run, stored) = served(&["region", "customer.tier", "plan", "input.value"]);
    let attributes = json!({"customer.tier": "gold", "plan": "pro", "region": "eu"});
    assert_fields(&run, &json!({"attributes": attributes, "user_id": null}));
    assert_fields(&run["scores"], &json!({"thumbs": 0, "tone": "rude"}));
    assert_has(&stored, "gold");
    assert!(!stored.contains("private-") && !stored.contains("user-seven"), "{stored}");
}

#[test]
fn a_user_id_stays_if_its_key_is_listed() {
    assert_fields(&served(&["user.id"]).0, &json!({"attributes": {}, "user_id": "user-seven"}));
}

#[test]
fn keeping_more_attributes_than_the_store_does_is_refused() {
    let project = Project::new();
    project.write("tracemend.toml", keeping(&["region", "plan"]));
    personal_run().import_into(&project);
    project.write("tracemend.toml", keeping(&["region"]));
    project.ok(&["import", "sketch.pb"]);
    project.write("tracemend.toml", keeping(&["region", "plan"]));
    assert_has(&project.error(&["import", "sketch.pb"]), "\"plan\" left out of privacy.keep_attributes");
    project.ok(&["import", "sketch.pb", "--weaken-privacy"]);
}
