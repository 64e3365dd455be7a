use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::config::Config;
use crate::dialect::{AttributeText, SpanSide};
use crate::ingest::Ingest;
use crate::ingest::samples::{exports_in, store_in};
use crate::otlp::{self, Export};
use crate::query::TextPlace::{self, Anywhere, Arguments, Input, Output};
use crate::run::{Run, Seeker, StepKind, contents};
use crate::store::{Projection, StampedNormaliser, Store};
use crate::tables::Resolver;

const PLACES: [TextPlace; 4] = [Input, Output, Arguments, TextPlace::Result];

struct Stored {
    folder: TempDir,
    store: Store,
    config: Config,
}

impl Stored {
    fn new(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: store_in(folder.path()), folder, config: toml::from_str(settings).unwrap() }
    }

    fn with(spans: &[Value]) -> Self {
        let stored = Self::new("");
        stored.add([export(spans, &[])]);
        stored
    }

    /// Writes one segment.
    fn add(&self, exports: impl IntoIterator<Item = Export>) {
        let ingest = Ingest::import(&self.store, &self.config).unwrap();
        for export in exports {
            ingest.accept(export).unwrap();
        }
        ingest.close().unwrap();
    }

    fn open(&self) -> (Snapshot, Normaliser) {
        let stamped = StampedNormaliser::new(&self.store, &self.config);
        (self.store.snapshot(&stamped).unwrap(), stamped.normaliser)
    }

    /// The answers for the run of trace 1: in each of [`PLACES`], and then anywhere.
    fn answers(&self, text: &str) -> Vec<Option<bool>> {
        let (snapshot, normaliser) = self.open();
        let terms: Vec<_> = PLACES.iter().chain(&[Anywhere]).map(|place| term(*place, text)).collect();
        search(&snapshot, &normaliser, &[vec![trace(1)]], &terms, |_, _| Ok(Vec::new())).unwrap().concat()
    }

    #[track_caller]
    fn check(&self, text: &str, places: &[TextPlace]) {
        let mut expected = PLACES.map(|place| Some(places.contains(&place))).to_vec();
        expected.push(Some(!places.is_empty()));
        assert_eq!(self.answers(text), expected, "{text}");
    }
}

fn term(place: TextPlace, text: &str) -> TextTerm {
    TextTerm { place, text: text.into() }
}

fn trace(number: u128) -> TraceId {
    TraceId(number.to_be_bytes())
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_i64() => json!({"intValue": number}),
        Value::Number(number) => json!({"doubleValue": number}),
        Value::Bool(flag) => json!({"boolValue": flag}),
        Value::Array(items) => json!({"arrayValue": {"values": Vec::from_iter(items.iter().map(any_value))}}),
        Value::Object(_) => json!({"kvlistValue": {"values": pairs(value)}}),
        text => json!({"stringValue": text}),
    }
}

fn pairs(object: &Value) -> Value {
    object
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| json!({"key": key, "value": any_value(value)}))
        .collect()
}

/// Span 1 is the root, and lasts while the others follow each other.
fn span(number: u64, attributes: Value) -> Value {
    let start_ns = 1_700_000_000_000_000_000 + number * 1000;
    json!({
        "traceId": trace(1).to_string(),
        "spanId": format!("{number:016x}"),
        "parentSpanId": if number == 1 { String::new() } else { format!("{:016x}", 1) },
        "name": "work",
        "startTimeUnixNano": start_ns.to_string(),
        "endTimeUnixNano": (start_ns + if number == 1 { 100_000 } else { 500 }).to_string(),
        "attributes": pairs(&attributes),
    })
}

fn export(spans: &[Value], logs: &[Value]) -> Export {
    let decode = |request: Value| otlp::json::decode_request(request.to_string().as_bytes()).unwrap();
    Export {
        spans: decode(json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})).spans,
        logs: decode(json!({"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]})).logs,
    }
}

fn agent() -> Value {
    span(1, json!({"gen_ai.operation.name": "invoke_agent"}))
}

fn chat(number: u64, prompt: &[Value], reply: &Value) -> Value {
    let attributes = json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": "Be polite about the refund.",
        "gen_ai.tool.definitions": r#"[{"name": "get_order", "description": "Fetches a purchase"}]"#,
        "gen_ai.input.messages": json!(prompt).to_string(),
        "gen_ai.output.messages": json!([reply]).to_string(),
    });
    span(number, attributes)
}

fn tool(number: u64, arguments: Value, result: Value) -> Value {
    let attributes = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "get_order",
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    });
    span(number, attributes)
}

fn says(role: &str, words: &str) -> Value {
    json!({"role": role, "content": words})
}

fn asks(id: &str, arguments: &str) -> Value {
    json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "get_order", "arguments": arguments}}]})
}

fn returns(id: &str, result: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": result})
}

/// The messages of a chat's second run. The last four are its own.
fn conversation() -> [Value; 9] {
    [
        says("system", "Never mention competitors."),
        says("user", "Where is my kettle?"),
        asks("c0", r#"{"item": "teapot"}"#),
        returns("c0", "lost in Bergen"),
        says("assistant", "It is delayed."),
        says("user", "A refund to my Gift Card, please"),
        asks("c1", r#"{"order": 8841}"#),
        returns("c1", r#"{"status": "denied"}"#),
        says("assistant", "Sorry, order 8841 cannot be paid back."),
    ]
}

fn second_run() -> Vec<Value> {
    let messages = conversation();
    let call = tool(3, r#"{"order": 8841}"#.into(), r#"{"status": "denied"}"#.into());
    vec![agent(), chat(2, &messages[..6], &messages[6]), call, chat(4, &messages[..8], &messages[8])]
}

#[track_caller]
fn check_second_run(stored: &Stored) {
    stored.check("gift card", &[Input]);
    stored.check("refund", &[Input]);
    stored.check("SORRY", &[Output]);
    stored.check("8841", &[Output, Arguments]);
    stored.check("denied", &[TextPlace::Result]);
    let of_earlier_run = ["kettle", "teapot", "Bergen", "delayed"];
    let around_it = ["polite", "competitors", "purchase", "gen_ai", "role", "content", "assistant", "gift*"];
    for text in of_earlier_run.iter().chain(&around_it) {
        stored.check(text, &[]);
    }
}

#[test]
fn a_text_is_found_in_its_place_and_not_in_instructions_or_history() {
    check_second_run(&Stored::with(&second_run()));
}

#[test]
fn the_sieve_passes_no_span_for_its_instructions_or_keys_and_no_reply_for_its_prompt() {
    let stored = Stored::with(&second_run());
    let (snapshot, normaliser) = stored.open();
    let passing = |text, side| {
        let sought = SoughtText::new(&term(Anywhere, text), &normaliser).unwrap();
        let mut spans = 0;
        let count =
            |_, records: &[Record]| spans += records.iter().filter(|it| sought.may_be_in(it, side)).count();
        snapshot.sources[0].scan_in_place(|_| true, count).unwrap();
        spans
    };
    for text in ["polite", "purchase", "messages", "kumquat"] {
        assert_eq!(passing(text, SpanSide::Both), 0, "{text}");
    }
    assert_eq!([SpanSide::Both, SpanSide::Reply].map(|side| passing("kettle", side)), [2, 0]);
}

#[test]
fn a_retrievals_flattened_documents_are_searched_as_they_are_shown() {
    let attributes =
        json!({"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.score": 0.75});
    let stored = with_call(span(3, attributes));
    assert_eq!(stored.answers(r#""score":0.75"#)[3], Some(true));
}

#[test]
fn calls_that_only_the_models_messages_show_are_searched() {
    let mut spans = second_run();
    spans.remove(2);
    check_second_run(&Stored::with(&spans));
}

#[test]
fn messages_in_log_records_are_searched_also_from_another_segment() {
    let messages = conversation();
    let mut logs = Vec::new();
    for (span, reply) in [(2_u64, 6), (4, 8)] {
        for (at, message) in messages[..=reply].iter().enumerate() {
            let (name, body) = if at == reply {
                ("gen_ai.choice".into(), json!({"index": 0, "message": message}))
            } else {
                (format!("gen_ai.{}.message", message["role"].as_str().unwrap()), message.clone())
            };
            logs.push(json!({
                "traceId": trace(1).to_string(),
                "spanId": format!("{span:016x}"),
                "timeUnixNano": (1_700_000_000_000_000_000 + span * 1000 + at as u64).to_string(),
                "eventName": name,
                "body": any_value(&body),
            }));
        }
    }
    let bare_chat = |number| span(number, json!({"gen_ai.operation.name": "chat"}));
    let stored = Stored::new("");
    stored.add([export(&[agent(), bare_chat(2), bare_chat(4)], &[])]);
    stored.add([export(&[], &logs)]);
    assert_eq!(stored.open().0.sources.len(), 2);
    check_second_run(&stored);
}

#[test]
fn a_result_that_an_earlier_run_asked_for_is_history() {
    let messages = conversation();
    let stored = Stored::with(&[agent(), chat(2, &messages[..4], &messages[4])]);
    stored.check("Bergen", &[]);
    stored.check("delayed", &[Output]);
}

#[test]
fn the_user_may_speak_again_but_a_pipelines_prompt_is_no_request() {
    let [first, reply] = [says("user", "Change my flight"), says("assistant", "Which booking?")];
    let done = says("assistant", "Done");
    let stored = Stored::with(&[
        agent(),
        chat(2, std::slice::from_ref(&first), &reply),
        chat(3, &[first, reply, says("user", "ZFA04Y")], &done),
        chat(4, &[says("user", "Summarise this chat")], &done),
    ]);
    stored.check("flight", &[Input]);
    stored.check("zfa04y", &[Input]);
    stored.check("summarise", &[]);
}

fn with_call(call: Value) -> Stored {
    Stored::with(&[agent(), chat(2, &[says("user", "Hi")], &says("assistant", "Hi")), call])
}

#[test]
fn letter_case_and_escapes_make_no_difference() {
    let arguments =
        r#"{"to": "M\u00dcLLER \ud83d\ude00", "note": "say \"cold\"\nice", "path": "C:\\temp\/x"}"#;
    let result =
        r#"{'body': '{"city": "\\u6771\\u4eac"}', 'who': 'it\'s Ren\xe9e', 'unit': 'ΟΔΟΣ \u212aelvin'}"#;
    let stored = with_call(tool(3, arguments.into(), result.into()));
    for text in ["müller 😀", r#"say "cold""#, "\"\nice", r"c:\temp/x", r#""to": "müller"#] {
        stored.check(text, &[Arguments]);
    }
    for text in ["東京", "it's renée", "οδος kelvin"] {
        stored.check(text, &[TextPlace::Result]);
    }
    for text in ["nice", "u00dc", "muller"] {
        stored.check(text, &[]);
    }
}

#[test]
fn either_apostrophe_finds_both() {
    let stored = with_call(tool(3, r#"{"note": "I can\u2019t, she won’t"}"#.into(), "I can't".into()));
    for text in ["I can't", "I can’t"] {
        stored.check(text, &[Arguments, TextPlace::Result]);
    }
    stored.check("she won't", &[Arguments]);
    stored.check("cant", &[]);
}

#[test]
fn structured_values_are_searched_as_they_are_shown() {
    let stored =
        with_call(tool(3, json!({"orders": [{"id": 8841}], "rush": true}), json!({"price": -19.25})));
    for text in ["8841", "884", r#""id":8841"#, "TRUE", "[{"] {
        stored.check(text, &[Arguments]);
    }
    stored.check("-19.25", &[TextPlace::Result]);
    stored.check("8842", &[]);
}

#[test]
fn a_tools_error_is_among_its_results() {
    let attributes = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.arguments": "{}",
        "error.type": "Timeout",
    });
    let mut call = span(3, attributes);
    call["status"] = json!({"code": 2, "message": "no answer in 30 s"});
    with_call(call).check("timeout: no answer", &[TextPlace::Result]);
}

#[test]
fn a_mapped_attribute_is_searched_whatever_its_key() {
    let stored = Stored::new("[attributes]\noutput = 'input.value'");
    let call = json!({"gen_ai.operation.name": "chat", "gen_ai.prompt": "Hi", "input.value": "Good morning"});
    stored.add([export(&[agent(), span(2, call)], &[])]);
    stored.check("morning", &[Output]);
}

#[test]
fn content_that_was_dropped_or_never_sent_is_unknown() {
    let dropped = Stored::new("[privacy]\ncontent = 'none'");
    dropped.add([export(&second_run(), &[])]);
    assert_eq!(dropped.answers("refund"), [None; 5]);

    let bare_chat = span(2, json!({"gen_ai.operation.name": "chat"}));
    assert_eq!(Stored::with(&[agent(), bare_chat.clone()]).answers("refund"), [None; 5]);
    let only_tools = Stored::with(&[agent(), bare_chat, tool(3, "refund".into(), "ok".into())]);
    assert_eq!(only_tools.answers("refund"), [None, None, Some(true), Some(false), Some(true)]);
    assert_eq!(Stored::new("").answers("refund"), [None; 5]);
}

/// 200 runs, each in both of two segments, and with enough content to lie in blocks. Run N's result has `parcel-N.`.
fn scattered_runs() -> (Stored, Vec<Vec<TraceId>>) {
    let stored = Stored::new("");
    let in_trace = |mut span: Value, number| {
        span["traceId"] = trace(number).to_string().into();
        span
    };
    let call = |number| tool(3, "{}".into(), format!("parcel-{number}. {}", "word ".repeat(300)).into());
    stored.add([export(&Vec::from_iter((1..=200).map(|number| in_trace(call(number), number))), &[])]);
    stored.add([export(&Vec::from_iter((1..=200).map(|number| in_trace(agent(), number))), &[])]);
    (stored, (1..=200).map(|number| vec![trace(number)]).collect())
}

#[test]
fn scattered_runs_give_the_same_answers_however_few_fit_in_memory() {
    let (stored, runs) = scattered_runs();
    let (snapshot, normaliser) = stored.open();
    for max_gathered_bytes in [50_000, MAX_GATHERED_BYTES] {
        let sought = |text| SoughtText::new(&term(Anywhere, text), &normaliser).unwrap();
        let terms = vec![sought("parcel-7."), sought("word")];
        let search =
            Search { snapshot: &snapshot, normaliser: &normaliser, runs: &runs, terms, max_gathered_bytes };
        let only_seventh: Vec<_> = (1..=200).map(|number| Some(number == 7)).collect();
        assert_eq!(search.answers().unwrap().0, [only_seventh, vec![Some(true); 200]]);
    }
}

#[test]
fn a_damaged_block_is_named_and_leaves_its_runs_unknown() {
    let (stored, runs) = scattered_runs();
    let (snapshot, _) = stored.open();
    let has_blocks = |source: &&crate::store::Source| !source.index().unwrap().blocks.is_empty();
    let source = snapshot.sources.iter().find(has_blocks).unwrap();
    let path = stored.folder.path().join(source.id.split(':').next().unwrap());
    let mut content = std::fs::read(&path).unwrap();
    content[source.index().unwrap().blocks[0].start as usize + 20] ^= 1;
    std::fs::write(&path, content).unwrap();

    let (snapshot, normaliser) = stored.open();
    let answers = search(&snapshot, &normaliser, &runs, &[term(Anywhere, "word")], |_, _| Ok(Vec::new()));
    assert_eq!(answers.unwrap(), [[None; 200]]);
    let damage: Vec<_> = snapshot.damage().into_keys().collect();
    assert!(
        damage.len() == 1 && damage[0].contains(path.file_name().unwrap().to_str().unwrap()),
        "{damage:?}"
    );
}

/// A JSON string in which the letters that `by_number` picks, in turn, are written as `\u` escapes.
fn quoted(text: &str, by_number: &[bool]) -> String {
    let letters = text.chars().zip(by_number.iter().cycle()).map(|(letter, by_number)| {
        if *by_number {
            letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        } else {
            let json = json!(letter).to_string();
            json[1..json.len() - 1].to_owned()
        }
    });
    format!("\"{}\"", letters.collect::<String>())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

    #[test]
    fn no_way_of_escaping_hides_a_text(
        [before, text, after] in ["[a-cnux0 ]{0,3}", r#"[a-cnux01üÉσ東😀 "'/\\\n:,{-]{1,8}"#, "[a-cnux0 ]{0,3}"],
        layers in prop::collection::vec(prop::collection::vec(any::<bool>(), 1..5), 0..4),
    ) {
        let mut sent = format!("{before}{text}{after}");
        for by_number in &layers {
            sent = format!("{{\"k\": {}}}", quoted(&sent, by_number));
        }
        let typed = text.to_uppercase();
        let mut body = Vec::new();
        let mut spans = export(&[tool(2, "{}".into(), sent.clone().into())], &[]).spans;
        otlp::protobuf::encode_span(&mut spans[0].scope_spans[0].spans[0], &mut body);
        prop_assert!(sieve::Sieve::new(&typed).unwrap().passes(&body, false, |_| AttributeText::Value));
        let normaliser = Normaliser::new(&Config::default(), Default::default());
        prop_assert!(SoughtText::new(&term(Anywhere, &typed), &normaliser).unwrap().is_in(&sent));
    }
}

/// What `show` gives for each of [`PLACES`]: the texts in which a word must be found, and those in which it may be.
fn shown_texts(run: &Run, records: &[Record], normaliser: &Normaliser) -> [(String, String); 4] {
    let text = contents(run, records, normaliser);
    let [mut replies, mut last_replies, mut arguments, mut results] = [const { String::new() }; 4];
    for (step, text) in run.steps.iter().zip(&text.steps) {
        let line = |text: &Option<String>| format!("{}\n", text.as_deref().unwrap_or_default());
        if step.kind == StepKind::Model {
            replies += &line(&text.output);
            // Only a reply that calls no tool has a shape. The others' text holds their calls too.
            if step.outcome.shape.is_some() {
                last_replies += &line(&text.output);
            }
        } else {
            arguments += &line(&text.input);
            results += &(line(&text.output) + &line(&text.error));
        }
    }
    let (input, answer) = (text.input.unwrap_or_default(), text.answer.unwrap_or_default());
    [
        (input.clone(), input),
        (last_replies + &answer, format!("{replies}{answer}")),
        (arguments.clone(), arguments + &replies),
        (results.clone(), results),
    ]
}

#[test]
#[ignore = "needs ../shared"]
fn every_word_of_every_framework_is_found_just_where_show_gives_it() {
    let stored = Stored::new("");
    let files = ["frameworks", "frameworks-extra"]
        .iter()
        .flat_map(|set| ignore::Walk::new(Path::new("../shared/data").join(set)))
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file() && !path.ends_with("truth.json") && !path.ends_with("requests.json"));
    stored.add(files.flat_map(|path| exports_in(path.to_str().unwrap())));
    let (snapshot, normaliser) = stored.open();
    let resolver = Resolver::new(&snapshot, 0, u64::MAX).unwrap();
    let runs =
        resolver.collect(|_| true, Projection::FactsAndOtlp, |run, records| Some((run?, records.to_vec())));
    let runs = runs.unwrap();
    assert!(runs.len() >= 334);

    let word = regex::Regex::new(r"\b(?:\p{L}{4,}|\d{3,4})\b").unwrap();
    let mut sought = HashMap::<String, SoughtText>::default();
    let (mut faults, mut matches) = (BTreeSet::new(), 0);
    for (run, records) in &runs {
        // An escape such as `\n` parts two words.
        let plain = |text: &str| text.replace(r"\n", " ").to_lowercase();
        let shown =
            shown_texts(run, records, &normaliser).map(|(must, may)| (plain(&must), may.to_lowercase()));
        let sent =
            records.iter().map(|record| plain(&String::from_utf8_lossy(&record.encoded_body().unwrap())));
        let texts: Vec<_> = sent.chain(shown.iter().map(|(must, _)| must.clone())).collect();
        let vocabulary: BTreeSet<_> =
            texts.iter().flat_map(|text| word.find_iter(text)).map(|it| it.as_str()).collect();
        let words = RunWords::new(run, records, &normaliser);
        for text in vocabulary {
            let new = || SoughtText::new(&term(Anywhere, text), &normaliser).unwrap();
            let sought = &*sought.entry(text.into()).or_insert_with(new);
            for (place, (must, may)) in PLACES.iter().zip(&shown) {
                let is_found = sought.may_be_in_any(records) && words.has(*place, sought);
                matches += usize::from(is_found);
                if if is_found { !may.contains(text) } else { must.contains(text) } {
                    let origin = run.totals.telemetry.origin;
                    faults
                        .insert(format!("{origin:?} {}: {place:?} {text}: {is_found}", run.totals.run_id()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{} faults: {faults:#?}", faults.len());
    assert!(matches > 5_000, "{matches}");
}
