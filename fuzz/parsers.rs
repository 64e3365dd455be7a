//! Gives each input to the file reader, the request decoders and the masker.
//!
//! The modules are included by path, so that fuzzing does not build the rest of the package.
#![no_main]

#[path = "../src/formats/mod.rs"]
pub mod formats;
#[path = "../src/json/mod.rs"]
pub mod json;
#[path = "../src/ingest/mask/mod.rs"]
pub mod mask;
#[path = "../src/otlp/mod.rs"]
pub mod otlp;
#[path = "../src/secrets/mod.rs"]
pub mod secrets;
#[path = "../src/text.rs"]
pub mod text;

use std::sync::LazyLock;

use prost::Message;

use self::mask::Masker;
use self::otlp::{Export, Signal, Span};

static MASKER: LazyLock<Masker> = LazyLock::new(|| {
    let privacy = config::Privacy { mask: vec![r"EMP-\d+".into()], ..Default::default() };
    Masker::new(&privacy, dialect::DigestKey).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(file) = formats::file::File::open(bytes) {
        let mut joiner = formats::RunJoiner::default();
        let _ = file.split(|part| {
            let mut reading = part.decode();
            joiner.join(&mut reading, ());
            must_be_storable(reading.export);
            true
        });
        joiner.finish().for_each(|((), reading)| must_be_storable(reading.export));
    }
    let binary = [Signal::Traces, Signal::Logs].map(|signal| otlp::protobuf::decode(bytes, signal));
    binary.into_iter().chain([otlp::json::decode_request(bytes)]).flatten().for_each(must_be_storable);
    let _ = otlp::protobuf::walk_traces(bytes, |_, _, spans| {
        for span in spans {
            store(span?);
        }
        Ok(())
    });

    let text = String::from_utf8_lossy(bytes);
    for json in [text.to_string(), serde_json::json!([text, 1]).to_string()] {
        let is_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).is_ok();
        let masked = masked(json.clone());
        assert!(is_json(&masked) || !is_json(&json), "{json} became {masked}");
    }
});

/// Spans are stored as protobuf, so all that is let in must decode again.
fn must_be_storable(export: Export) {
    for span in export.spans.into_iter().flat_map(|group| group.scope_spans).flat_map(|scope| scope.spans) {
        store(span);
    }
}

fn store(mut span: Span) {
    MASKER.for_export().mask_span(&mut span);
    let mut body = Vec::new();
    otlp::protobuf::encode_span(&mut span, &mut body);
    Span::decode(&body[..]).unwrap();
}

fn masked(name: String) -> String {
    let mut span = Span { name, ..Span::default() };
    MASKER.for_export().mask_span(&mut span);
    span.name
}

/// The little that the masker needs of the package.
pub mod config {
    #[derive(Default)]
    pub struct Privacy {
        pub content: Content,
        pub mask: Vec<String>,
        pub mask_keys: Vec<String>,
        pub keep_attributes: Vec<String>,
    }

    #[derive(Default, Clone, Copy, PartialEq)]
    pub enum Content {
        #[default]
        Full,
        None,
    }
}

pub mod dialect {
    pub struct DigestKey;
    pub struct Digest(pub u32);

    #[derive(Clone, Copy)]
    pub enum KeptKeys<'a> {
        All,
        Only(&'a [String]),
    }

    impl KeptKeys<'_> {
        pub fn has_in_span(self, _key: &str) -> bool {
            matches!(self, Self::All)
        }
    }

    impl DigestKey {
        pub fn digest(&self, content: &[u8]) -> Digest {
            Digest(content.len() as u32)
        }
    }
}
