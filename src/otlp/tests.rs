use std::io::Write;

use opentelemetry_proto::tonic::common::v1::{ArrayValue, KeyValueList};
use opentelemetry_proto::tonic::logs::v1::{LogsData, ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::trace::v1::{ScopeSpans, Status, TracesData, span};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prost::Message;
use serde_json::json;

use super::any_value::Value;
use super::*;
use crate::formats::file::{self, File};
use crate::formats::{Position, UnreadablePart};

fn spans_of(export: Export) -> Vec<Span> {
    export.spans.into_iter().flat_map(|group| group.scope_spans).flat_map(|scope| scope.spans).collect()
}

fn encode(spans: Vec<Span>) -> Vec<u8> {
    let scope_spans = vec![ScopeSpans { spans, ..Default::default() }];
    TracesData { resource_spans: vec![ResourceSpans { scope_spans, ..Default::default() }] }.encode_to_vec()
}

fn json_request(spans: &str) -> String {
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{spans}]}}]}}]}}"#)
}

fn json_span(span: &str) -> Span {
    spans_of(json::decode_request(json_request(span).as_bytes()).unwrap()).remove(0)
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}

struct ReadFile {
    export: Export,
    problems: Vec<UnreadablePart>,
    parts: usize,
    is_whole: bool,
}

fn read(bytes: &[u8]) -> ReadFile {
    let mut read = ReadFile { export: Export::default(), problems: Vec::new(), parts: 0, is_whole: false };
    let take = |part: file::FilePart| {
        read.parts += 1;
        let reading = part.decode();
        read.export.append(reading.export);
        read.problems.extend(reading.problems);
        true
    };
    let is_whole = File::open(bytes).and_then(|file| file.split(take)).is_ok();
    ReadFile { is_whole, ..read }
}

#[test]
fn json_values_read_in_every_spelling() {
    let cases = [
        (r#"{"intValue": "-7"}"#, Value::IntValue(-7)),
        (r#"{"int_value": 7.0, "stringValue": null}"#, Value::IntValue(7)),
        (r#"{"intValue": 1.5}"#, Value::DoubleValue(1.5)),
        (r#"{"doubleValue": 2}"#, Value::DoubleValue(2.0)),
        (r#"{"doubleValue": "-Infinity"}"#, Value::DoubleValue(f64::NEG_INFINITY)),
        (r#"{"doubleValue": Infinity}"#, Value::DoubleValue(f64::INFINITY)),
        (r#"{"boolValue": "True"}"#, Value::BoolValue(true)),
        (r#"{"bytesValue": "-_8"}"#, Value::BytesValue(vec![0xfb, 0xff])),
        (r#"{"arrayValue": {}}"#, Value::ArrayValue(ArrayValue::default())),
        (r#"{"kvlistValue": {"values": null}}"#, Value::KvlistValue(KeyValueList::default())),
        (
            r#"{"stringValue": "\ud83d NaN \ud83d\ude00 \\ud83d \ude00"}"#,
            Value::StringValue("� NaN 😀 \\ud83d �".into()),
        ),
    ];
    for (json, value) in cases {
        let span = json_span(&format!(r#"{{"attributes": [{{"key": "k", "value": {json}}}]}}"#));
        assert_eq!(span.attributes, [attribute("k", value)], "{json}");
    }
}

#[test]
fn an_unreadable_id_gets_a_length_that_no_id_has() {
    for id in [r#""not an id, 16 b!""#, r#""not id 8""#, r#""abcdef""#, "12", "null", r#""abc""#] {
        let length = json_span(&format!(r#"{{"traceId": {id}}}"#)).trace_id.len();
        assert!(length != 8 && length != 16, "{id}");
    }
}

#[test]
fn an_unreadable_time_is_an_error_and_an_unreadable_count_is_not() {
    assert_eq!(json_span(r#"{"flags": NaN, "droppedEventsCount": "n/a"}"#), Span::default());
    for time in [r#""2026-12-21T09:00:00Z""#, r#"{"low": 1, "high": 2}"#, "NaN"] {
        let request = json_request(&format!(r#"{{"startTimeUnixNano": {time}}}"#));
        assert!(json::decode_request(request.as_bytes()).is_err(), "{time}");
    }
}

#[test]
fn an_error_does_not_quote_the_data() {
    let error = json::decode_request(json_request(r#""my secret""#).as_bytes()).unwrap_err().to_string();
    assert!(error.contains("expected a span") && !error.contains("secret"), "{error}");
}

/// The causes are cut out of prost's and serde's own messages, which an upgrade may reword.
#[test]
fn errors_give_their_cause_and_nothing_else() {
    let of_protobuf = |bytes: &[u8]| protobuf::decode(bytes, Signal::Traces).unwrap_err().to_string();
    assert_eq!(of_protobuf(b"\x0a\x02\x12\x05"), "not OTLP protobuf: it is cut short");
    assert_eq!(of_protobuf(b"\x0a\x02\x10\x01"), "not OTLP protobuf: invalid wire type");
    let mut nested = AnyValue::default();
    for _ in 0..60 {
        nested = AnyValue { value: Some(Value::ArrayValue(ArrayValue { values: vec![nested] })) };
    }
    let deep = Span { attributes: vec![attribute("k", nested.value.unwrap())], ..Span::default() };
    assert_eq!(
        of_protobuf(&encode(vec![deep])),
        "not OTLP protobuf: its messages are nested more than 100 deep"
    );

    let of_json = |json: &str| json::decode_request(json.as_bytes()).unwrap_err().to_string();
    assert_eq!(of_json(r#"{"resourceSpans": ["#), "not valid OTLP JSON: it is cut short");
    assert_eq!(of_json(r#"{"resourceSpans": "x"}"#), "not valid OTLP JSON: expected a list at column 21");
    assert_eq!(of_json(r#"{"resourceSpans" []}"#), "not valid OTLP JSON: expected `:` at column 18");
}

#[test]
fn a_stored_span_has_its_attributes_last() {
    let span = Span { flags: 1, attributes: vec![attribute("k", Value::BoolValue(true))], ..Span::default() };
    let mut bytes = Vec::new();
    protobuf::encode_span(&mut span.clone(), &mut bytes);
    assert_eq!(wire::fields(&bytes).map(|field| field.number).collect::<Vec<_>>(), [16, 9]);
    assert_eq!(Span::decode(&bytes[..]), Ok(span));
}

#[test]
fn a_file_that_was_compressed_twice_is_read() {
    let once = zstd::encode_all(json_request("{}").as_bytes(), 1).unwrap();
    assert_eq!(read(&zstd::encode_all(&once[..], 1).unwrap()).export.spans.len(), 1);
}

#[test]
fn a_flood_of_empty_spans_is_refused_before_it_takes_the_memory() {
    let flood = encode(vec![Span::default(); 50_000]);
    assert_eq!(protobuf::decode(&flood, Signal::Traces), Err(Error::TooManyParts));
    let flood = json_request(&["{}"; 50_000].join(","));
    assert_eq!(json::decode_request(flood.as_bytes()), Err(Error::TooManyParts));
}

#[test]
fn a_long_list_of_small_numbers_is_no_flood() {
    let values = vec![AnyValue { value: Some(Value::IntValue(1)) }; 300_000];
    let span = Span {
        attributes: vec![attribute("ids", Value::ArrayValue(ArrayValue { values }))],
        ..Span::default()
    };
    assert!(protobuf::decode(&encode(vec![span]), Signal::Traces).is_ok());
}

/// The store keeps spans as protobuf, so what JSON lets in must decode from there again.
#[test]
fn whatever_nesting_json_accepts_protobuf_accepts_too() {
    for (open, close) in
        [(r#"{"arrayValue":{"values":["#, "]}}"), (r#"{"kvlistValue":{"values":[{"value":"#, "}]}}")]
    {
        let nested = |depth: usize| {
            let value = format!("{}{{}}{}", open.repeat(depth), close.repeat(depth));
            json::decode_request(
                json_request(&format!(r#"{{"attributes":[{{"value":{value}}}]}}"#)).as_bytes(),
            )
        };
        let deepest = (1..200).map_while(|depth| nested(depth).ok()).last().unwrap();
        assert!(protobuf::decode(&encode(spans_of(deepest)), Signal::Traces).is_ok());
        assert!(nested(25).is_ok());
        assert!(nested(100_000).unwrap_err().to_string().contains("nested"));
    }
}

#[test]
fn traces_and_logs_back_to_back_are_told_apart() {
    let log_records = vec![LogRecord { event_name: "gen_ai.choice".into(), ..Default::default() }];
    let scope_logs = vec![ScopeLogs { log_records, ..Default::default() }];
    let logs = LogsData { resource_logs: vec![ResourceLogs { scope_logs, ..Default::default() }] };
    let traces = encode(vec![Span { start_time_unix_nano: 1, ..Span::default() }]);
    let export = read(&[&traces[..], &logs.encode_to_vec(), &traces].concat()).export;
    assert_eq!((export.spans.len(), export.logs), (2, logs.resource_logs));
}

#[test]
fn one_large_document_is_read_in_parts_and_a_fault_keeps_its_line() {
    let group = format!(r#"{{"scopeSpans":[{{"spans":[{{"name":"{}"}}]}}]}}"#, "],{\\\"".repeat(2_000));
    let mut groups = vec![group; 400];
    let whole = read(format!("{{\"resourceSpans\":[{}]}}", groups.join(",")).as_bytes());
    assert!(whole.parts > 2 && whole.problems.is_empty() && whole.is_whole);
    assert_eq!(whole.export.spans.len(), 400);

    groups[398] = r#"{"scopeSpans": 5}"#.into();
    let damaged = read(format!("{{\n\"resourceSpans\":\n[\n{}\n]}}", groups.join(",\n")).as_bytes());
    assert_eq!(
        damaged.problems.iter().map(|problem| problem.position).collect::<Vec<_>>(),
        [Position::Line(402)]
    );
}

fn any_attributes() -> impl Strategy<Value = Vec<KeyValue>> {
    let leaf = prop_oneof![
        ".{0,12}".prop_map(Value::StringValue),
        any::<i64>().prop_map(Value::IntValue),
        any::<bool>().prop_map(Value::BoolValue),
        prop::num::f64::NORMAL.prop_map(Value::DoubleValue),
    ];
    let value = leaf.prop_recursive(2, 6, 3, |inner| {
        let items = prop::collection::vec(inner, 0..3);
        items.prop_map(|items| {
            Value::KvlistValue(KeyValueList {
                values: items.into_iter().map(|item| attribute("k", item)).collect(),
            })
        })
    });
    prop::collection::vec((".{0,6}", value).prop_map(|(key, value)| attribute(&key, value)), 0..3)
}

prop_compose! {
    fn any_span()(
        trace_id: [u8; 16], span_id: [u8; 8], start: u64, kind in 0..6, code in 0..3,
        name in ".{0,12}", attributes in any_attributes(), of_event in any_attributes(),
    ) -> Span {
        Span {
            trace_id: trace_id.into(),
            span_id: span_id.into(),
            start_time_unix_nano: start,
            status: Some(Status { code, message: name.clone() }),
            events: vec![span::Event { attributes: of_event, ..Default::default() }],
            kind, name, attributes,
            ..Span::default()
        }
    }
}

/// The protocol's spelling, or with each liberty that the reader allows.
fn spell(span: &Span, loosely: bool) -> serde_json::Value {
    fn attributes(list: &[KeyValue]) -> serde_json::Value {
        let spelled = list.iter().map(|attribute| {
            let value = match attribute.value.clone().unwrap().value.unwrap() {
                Value::StringValue(text) => json!({"stringValue": text}),
                Value::IntValue(number) => json!({"intValue": number.to_string()}),
                Value::BoolValue(flag) => json!({"boolValue": flag}),
                Value::DoubleValue(number) => json!({"doubleValue": number}),
                Value::KvlistValue(list) => json!({"kvlistValue": {"values": attributes(&list.values)}}),
                other => unreachable!("{other:?}"),
            };
            json!({"key": attribute.key, "value": value})
        });
        spelled.collect()
    }
    let base64 = |id| base64::Engine::encode(&base64::prelude::BASE64_STANDARD, id);
    let (status, events) =
        (span.status.as_ref().unwrap(), json!([{"attributes": attributes(&span.events[0].attributes)}]));
    if loosely {
        json!({
            "trace_id": base64(&span.trace_id), "span_id": base64(&span.span_id), "parent_span_id": null,
            "start_time_unix_nano": span.start_time_unix_nano, "kind": span.kind().as_str_name(), "name": span.name,
            "status": {"code": status.code().as_str_name(), "message": status.message},
            "attributes": attributes(&span.attributes), "events": events, "links": null, "unknown": {"a": [1]},
        })
    } else {
        json!({
            "traceId": hex::encode_upper(&span.trace_id), "spanId": hex::encode(&span.span_id),
            "startTimeUnixNano": span.start_time_unix_nano.to_string(), "kind": span.kind, "name": span.name,
            "status": {"code": status.code, "message": status.message},
            "attributes": attributes(&span.attributes), "events": events,
        })
    }
}

fn line(span: &Span, loosely: bool) -> String {
    json_request(&spell(span, loosely).to_string())
}

/// One file of the spans, a request for each, in the layout with this number.
fn lay_out(spans: &[Span], layout: usize) -> Vec<u8> {
    let lines = || spans.iter().map(|span| line(span, layout.is_multiple_of(2)));
    let pretty = |json: String| format!("{:#}", serde_json::from_str::<serde_json::Value>(&json).unwrap());
    let messages = || spans.iter().map(|span| encode(vec![span.clone()]));
    let frame = |message: Vec<u8>| [&(message.len() as u32).to_be_bytes()[..], &message].concat();
    let zstd = |bytes: Vec<u8>| zstd::encode_all(&bytes[..], 1).unwrap();
    match layout {
        0 => lines().collect::<Vec<_>>().join("\n").into(),
        1 => format!("\n\n{}\r\n", lines().collect::<Vec<_>>().join("\r\n\r\n")).into(),
        2 => format!("[{}]", lines().collect::<Vec<_>>().join(",")).into(),
        3 => pretty(format!("[{}]", lines().collect::<Vec<_>>().join(","))).into(),
        4 => lines().map(pretty).collect::<String>().into(),
        5 => lines().map(|line| format!("\u{feff}{line}\n")).collect::<String>().into(),
        6 => format!("\u{feff}{}", lines().collect::<String>())
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect(),
        7 => messages().flatten().collect(),
        8 => messages().flat_map(frame).collect(),
        9 => messages().map(zstd).flat_map(frame).collect(),
        10 => lines().map(String::into_bytes).map(zstd).flat_map(frame).collect(),
        11 => zstd(lay_out(spans, 8)),
        _ => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(&lay_out(spans, 6)).unwrap();
            gzip.finish().unwrap()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_layout_gives_the_same_spans(spans in prop::collection::vec(any_span(), 1..4), layout in 0..13_usize) {
        let read = read(&lay_out(&spans, layout));
        prop_assert!(read.problems.is_empty() && read.is_whole, "{:?}", read.problems);
        prop_assert_eq!(spans_of(read.export), spans);
    }

    #[test]
    fn a_line_cut_anywhere_costs_only_itself(span in any_span(), cut: prop::sample::Index, bad in 0..3_usize) {
        let mut lines = vec![line(&span, false).into_bytes(); 3];
        let length = lines[bad].len();
        lines[bad].truncate(1 + cut.index(length - 1));
        let read = read(&lines.join(&b'\n'));
        let places: Vec<_> = read.problems.iter().map(|problem| problem.position).collect();
        prop_assert_eq!((places, read.export.spans.len()), (vec![Position::Line(bad + 1)], 2));
    }

    #[test]
    fn damage_costs_no_more_than_the_file(span in any_span(), layout in 0..13_usize, at: prop::sample::Index, byte: u8) {
        let mut bytes = lay_out(&[span.clone(), span], layout);
        *at.get_mut(&mut bytes) = byte;
        prop_assert!(spans_of(read(&bytes).export).iter().filter(|span| span.trace_id.len() == 16).count() <= 2);
    }

    #[test]
    fn invalid_utf8_in_protobuf_is_replaced_and_all_else_kept(mut span in any_span()) {
        let mut with = |text: &str| {
            span.events[0].attributes.insert(0, attribute(text, Value::StringValue(text.into())));
            let written = span.clone();
            span.events[0].attributes.remove(0);
            written
        };
        let mut bytes = encode(vec![with("<bad?>")]);
        for at in memchr::memmem::find_iter(&bytes.clone(), "<bad?>") {
            bytes[at + 4] = 0xff;
        }
        prop_assert_eq!(spans_of(protobuf::decode(&bytes, Signal::Traces).unwrap()), [with("<bad\u{fffd}>")]);
    }
}
