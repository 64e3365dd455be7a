//! Three weeks of made-up runs, from Monday 2026-11-30, with one version a week.
//!
//! `helpdesk` works on ten tasks, each several times under each version. `billing` holds conversations, and has no
//! tasks. `v1` loops on searches, `v2` mends that and begins to refund blindly, and `v3` brings some of the loops back.

use crate::support::traces::{DAY_NS, MONDAY_NS, SECOND_NS, Span, Trace, attribute};

pub const SETTINGS: &str = r#"
[prices]
"large-model" = { input = 2.50, cached_input = 1.25, cache_write = 3.00, output = 10.00 }
"small-*" = { input = 0.15, output = 0.60 }

[[rule]]
name = "refund-without-lookup"
class = "failure"
tool = "refund"
without_earlier = "get_order"

[[mute]]
kind = "tool-error"
subject = "probe*"
reason = "Probes fail by design"
"#;

const FIRST_DAY_NS: u64 = MONDAY_NS - 21 * DAY_NS;
const HOUR_NS: u64 = 3_600 * SECOND_NS;
const RUNS_A_DAY: u64 = 10;

pub fn spans() -> Vec<Span> {
    (0..21 * RUNS_A_DAY).flat_map(run).collect()
}

/// A number below `limit` that looks random, and depends only on the run's number and on what it is for.
fn draw(number: u64, purpose: u64, limit: u64) -> u64 {
    let mixed = (number * 1_000 + purpose + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) % limit
}

fn run(number: u64) -> Vec<Span> {
    let (day, slot) = (number / RUNS_A_DAY, number % RUNS_A_DAY);
    // The first run of a week still has the version of the week before.
    let week = if slot == 0 { day.saturating_sub(1) / 7 } else { day / 7 };
    let start_ns = FIRST_DAY_NS + day * DAY_NS + (8 + slot) * HOUR_NS + draw(number, 0, 3_000) * SECOND_NS;
    let trace = Trace::new(number, &format!("v{}", week + 1)).starting(start_ns);
    let trace = if slot % 5 < 3 { helpdesk(trace, number, week) } else { billing(trace, number, week) };
    let mut spans = trace.spans();
    stretch(&mut spans, number, start_ns);
    if number % 37 == 20 {
        // The root span never came.
        spans.pop();
    }
    spans
}

fn helpdesk(mut trace: Trace, number: u64, week: u64) -> Trace {
    let loops = number == 0 || draw(number, 1, 100) < [60, 0, 30][week as usize];
    let refunds_blindly = week > 0 && draw(number, 2, 100) < 30;
    if loops {
        for _ in 0..3 + draw(number, 3, 3) {
            trace = large_chat(trace, number).tool("search", r#"{"query": "returns policy"}"#, "[]");
        }
    } else {
        trace = large_chat(trace, number).tool("search", r#"{"query": "returns"}"#, r#"["30 days"]"#);
    }
    if !refunds_blindly {
        trace = trace.turn("get_order", r#"{"id": 2001}"#, r#"{"total": 25}"#);
    }
    trace = trace.turn("refund", r#"{"id": 2001}"#, r#"{"refunded": true}"#);
    if draw(number, 4, 100) < 15 {
        trace = trace.turn("probe", "{}", "").failing("connection refused");
    }
    let passed = draw(number, 5, 100) < if loops || refunds_blindly { 35 } else { 90 };
    let task = format!("t{}", (number / RUNS_A_DAY * 3 + number) % 10);
    large_chat(trace, number).task(&task, passed)
}

fn billing(trace: Trace, number: u64, week: u64) -> Trace {
    let mut trace = trace
        .resource("service.name", "billing")
        .root("gen_ai.agent.name", "billing")
        .root("gen_ai.conversation.id", format!("c{}", number / 5))
        .turn("get_invoice", &format!(r#"{{"id": {number}}}"#), r#"{"due": 40}"#);
    if draw(number, 1, 100) < [15, 25, 60][week as usize] {
        for _ in 0..1 + draw(number, 2, 4) {
            let message = format!("card {} was declined", 4_000 + number);
            trace = trace.turn("charge", r#"{"amount": 40}"#, "").failing(&message);
        }
    } else if draw(number, 3, 100) < 15 {
        trace = trace.turn("charge", r#"{"amount": 40}"#, "").failing("timed out after 30 s");
    }
    if draw(number, 4, 100) < 12 {
        let without_tokens = vec![
            attribute("gen_ai.operation.name", "chat"),
            attribute("gen_ai.request.model", "small-model"),
        ];
        return trace.step("chat small-model", without_tokens);
    }
    trace.chat()
}

fn large_chat(trace: Trace, number: u64) -> Trace {
    let attributes = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.request.model", "large-model"),
        attribute("gen_ai.usage.input_tokens", 900 + draw(number, 6, 700)),
        attribute("gen_ai.usage.cache_read.input_tokens", draw(number, 7, 600)),
        attribute("gen_ai.usage.cache_creation.input_tokens", draw(number, 8, 200)),
        attribute("gen_ai.usage.output_tokens", 80 + draw(number, 9, 90)),
        attribute("gen_ai.usage.reasoning.output_tokens", draw(number, 10, 70)),
    ];
    trace.step("chat large-model", attributes)
}

/// Gives each step a length of its own, from 0.05 to 4 seconds. The root comes last, and covers them all.
fn stretch(spans: &mut [Span], number: u64, start_ns: u64) {
    let (root, steps) = spans.split_last_mut().unwrap();
    let mut now_ns = start_ns;
    for (at, step) in steps.iter_mut().enumerate() {
        step.span.start_time_unix_nano = now_ns;
        now_ns += (50_000 + draw(number, 100 + at as u64, 3_950_000)) * 1_000;
        step.span.end_time_unix_nano = now_ns;
    }
    root.span.end_time_unix_nano = now_ns;
}
