//! `import`, on files as tools and people save them.

mod cloudwatch;
mod formats;
mod langfuse;
mod langsmith;
mod problems;
mod public_data;
mod python;
mod refund;

use crate::support::encodings;
use crate::support::traces::{Span, Trace};

/// A run of five spans, one of them failed.
fn run(number: u64) -> Vec<Span> {
    Trace::new(number, "v1")
        .turn("search", r#"{"q": "café"}"#, "[]")
        .turn("pay", "{}", "")
        .failing("declined")
        .spans()
}

fn line(number: u64) -> String {
    encodings::json(&run(number)).to_string()
}
