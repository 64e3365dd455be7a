//! Stored spans are derived again only when `dialect::VERSION` changes. So this test fails when the facts of known
//! spans change, or the words of `classify` do, and the version does not.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Ingest;
use super::samples::{exports_in, store_in};
use crate::config::Config;
use crate::otlp::{self, Export};
use crate::store::{DigestColumns, Projection, Record, StampedNormaliser};
use crate::{classify, dialect};

const RECORDINGS: &[&str] = &[
    "tests/it/dialects/recordings/agent.pb.gz",
    "tests/it/dialects/recordings/client.pb.gz",
    "tests/it/dialects/recordings/client-logs.pb.gz",
    "tests/it/dialects/recordings/conversation.pb.gz",
    "tests/it/dialects/recordings/gateway.pb.gz",
    "tests/fixtures/release-0.1/traces/v2.jsonl.gz",
];

/// Texts for each rule of `classify`, one file for each language. A line is `result`, `error`, `reply` or `message`,
/// a space, and the text, in which `\n` is a line break.
const TEXTS: &[&str] = &[
    "tests/fixtures/texts/english.txt",
    "tests/fixtures/languages/tuning/german.txt",
    "tests/fixtures/languages/tuning/french.txt",
    "tests/fixtures/languages/tuning/spanish.txt",
    "tests/fixtures/languages/tuning/others.txt",
];

#[test]
fn facts_change_only_with_the_dialects_version() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());

    let config = Config::default();
    let ingest = Ingest::import(&store, &config).unwrap();
    for export in RECORDINGS.iter().flat_map(|path| exports_in(path)).chain([export_of_texts()]) {
        ingest.accept(export).unwrap();
    }
    ingest.close().unwrap();

    let mut facts = Vec::new();
    for source in store.snapshot(&StampedNormaliser::new(&store, &config)).unwrap().sources {
        let add = |_, records: &[Record]| facts.extend(records.iter().map(stored_form));
        source.scan(|_| true, Projection::Facts, add).unwrap();
    }
    facts.sort();
    assert_eq!(
        (dialect::VERSION, short_hash(&facts.concat()).as_str(), short_hash(&classify::all_words()).as_str()),
        (9, "03b17e7e71c2feeb", "e0c2354ca0e9d90d"),
        "if spans now read differently, raise dialect::VERSION; then note the new values here"
    );
}

/// The values of the record's columns of facts. No name from the code is among them, so renaming changes nothing.
fn stored_form(record: &Record) -> String {
    let facts = &record.facts;
    let tokens = facts.tokens;
    let digests = DigestColumns::pack(facts.detail);
    json!([
        record.span_id,
        facts.labels,
        [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, tokens.reasoning],
        [digests.call_id, digests.arguments, digests.result],
        facts.response_id,
        [&facts.run_id, &facts.task_id, &facts.conversation_id],
        String::from_utf8_lossy(&facts.exchange),
        tokens.nano_usd,
        facts.user_id,
        facts.attributes,
        facts.resource_attributes,
        facts.scores,
        hex::encode(&facts.ids),
    ])
    .to_string()
}

fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// One span for each line of [`TEXTS`].
fn export_of_texts() -> Export {
    let mut spans = Vec::new();
    for path in TEXTS {
        let lines = std::fs::read_to_string(path).unwrap();
        for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            spans.push(span_of(spans.len() + 1, &line.replace(r"\n", "\n")));
        }
    }
    let request = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]});
    otlp::json::decode_request(request.to_string().as_bytes()).unwrap()
}

fn span_of(number: usize, line: &str) -> Value {
    let (kind, text) = line.split_once(' ').unwrap();
    let (operation, key) = match kind {
        "result" => ("execute_tool", "gen_ai.tool.call.result"),
        "error" => ("execute_tool", "error.message"),
        "reply" => ("chat", "gen_ai.output.messages"),
        "message" => ("chat", "gen_ai.input.messages"),
        _ => panic!("{line:?} starts with no kind of text"),
    };
    json!({
        "traceId": format!("{number:032x}"),
        "spanId": format!("{number:016x}"),
        "name": "lookup",
        "status": {"code": if kind == "error" { 2 } else { 0 }},
        "attributes": [
            {"key": "gen_ai.operation.name", "value": {"stringValue": operation}},
            {"key": key, "value": {"stringValue": text}},
        ],
    })
}
