//! Token counts as each sender reports them, and what they cost.

use serde_json::{Value, json};

use super::sketch::Sketch;

const COUNTS: [&str; 5] =
    ["input_tokens", "cached_input_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"];

/// Each case is a scope, one model span's attributes, and its run's [`COUNTS`].
#[track_caller]
fn check(cases: &[(&str, Value, Value)]) {
    let mut sketch = Sketch::new();
    for (number, (scope, attributes, _)) in (1..).zip(cases) {
        sketch = sketch.trace(number).scope(scope, "").agent(1, 0, number * 100..number * 100 + 50, "clerk");
        sketch = sketch.span(2, 1, number * 100..number * 100 + 9, "call", attributes.clone());
    }
    let runs = sketch.project().runs();
    assert_eq!(runs.len(), cases.len());
    for (run, (_, attributes, expected)) in runs.iter().zip(cases) {
        assert_eq!(json!(COUNTS.map(|count| &run[count])), *expected, "{attributes:#}");
    }
}

/// A GenAI model call, with these keys under `gen_ai.usage.`.
fn chat(model: &str, usage: Value) -> Value {
    let mut attributes = json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": model});
    for (key, count) in usage.as_object().unwrap() {
        attributes[format!("gen_ai.usage.{key}")] = count.clone();
    }
    attributes
}

fn with(mut attributes: Value, key: &str, value: impl Into<Value>) -> Value {
    attributes[key] = value.into();
    attributes
}

#[test]
fn a_total_settles_what_the_counts_include() {
    let case = |usage: Value, expected: Value| ("", chat("m", usage), expected);
    let both = |more: Value| {
        let mut usage = json!({"input_tokens": 1200, "output_tokens": 100});
        usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        usage
    };
    check(&[
        case(
            both(json!({"cache_read_tokens": 1000, "total_tokens": 1300})),
            json!([1200, 1000, null, 100, null]),
        ),
        case(
            both(json!({"cache_read_input_tokens": 1000, "total_tokens": 2300})),
            json!([2200, 1000, null, 100, null]),
        ),
        case(
            both(json!({"cached_input_tokens": 1000, "cache_write_tokens": 50, "total_tokens": 2350})),
            json!([2250, 1000, 50, 100, null]),
        ),
        case(both(json!({"reasoning_tokens": 80, "total_tokens": 1300})), json!([1200, null, null, 100, 80])),
        case(both(json!({"reasoning_tokens": 80, "total_tokens": 1380})), json!([1200, null, null, 180, 80])),
        // Gemini's total also holds the prompts of its built-in tools.
        case(both(json!({"reasoning_tokens": 80, "total_tokens": 1400})), json!([1220, null, null, 180, 80])),
        case(
            both(json!({"cache_read_tokens": 1000, "reasoning_tokens": 80, "total_tokens": 2380})),
            json!([2200, 1000, null, 180, 80]),
        ),
        case(
            both(json!({"cache_read_tokens": 300, "total_tokens": 1800})),
            json!([1200, 300, null, 600, 500]),
        ),
        ("", chat("claude-x", both(json!({"total_tokens": 1800}))), json!([1700, null, null, 100, null])),
        // Without a total, a count that is smaller than its part cannot include it.
        case(
            both(json!({"cache_read_tokens": 5000, "reasoning_tokens": 400})),
            json!([6200, 5000, null, 500, 400]),
        ),
    ]);
}

#[test]
fn senders_whose_total_hides_the_gap_are_known_by_name() {
    let cached = json!({"input_tokens": 5000, "output_tokens": 10, "cache_read.input_tokens": 4000, "total_tokens": 5010});
    let thinking = json!({"input_tokens": 100, "output_tokens": 90, "reasoning.output_tokens": 30});
    check(&[
        (
            "opentelemetry.instrumentation.bedrock",
            chat("m", cached.clone()),
            json!([9000, 4000, null, 10, null]),
        ),
        (
            "opentelemetry.instrumentation.anthropic",
            chat("m", cached.clone()),
            json!([5000, 4000, null, 10, null]),
        ),
        (
            "org.springframework.boot",
            with(chat("m", cached), "gen_ai.system", "anthropic"),
            json!([9000, 4000, null, 10, null]),
        ),
        (
            "agent_framework",
            with(chat("m", thinking), "gen_ai.provider.name", "gcp.gemini"),
            json!([100, null, null, 120, 30]),
        ),
    ]);
}

#[test]
fn langfuse_counts_nothing_twice() {
    let case = |details: Value, expected: Value| {
        let attributes =
            json!({"langfuse.observation.type": "generation", "langfuse.observation.usage_details": details});
        ("langfuse-sdk", attributes, expected)
    };
    check(&[
        case(
            json!({"input": 50, "output": 10, "cache_creation_input_tokens": 9000, "cache_read_input_tokens": 0,
                   "cache_creation_ephemeral_5m_input_tokens": 9000, "cache_creation_ephemeral_1h_input_tokens": 0}),
            json!([9050, 0, 9000, 10, null]),
        ),
        case(
            json!({"input": 50, "output": 10, "total": 9060, "input_cache_creation": 0,
                   "input_ephemeral_5m_input_tokens": 9000}),
            json!([9050, null, 9000, 10, null]),
        ),
        case(
            json!({"input": 1000, "output": 100, "total": 1100, "input_priority": 600, "input_priority_cache_read": 400,
                   "output_priority": 70, "output_priority_reasoning": 30}),
            json!([1000, 400, null, 100, 30]),
        ),
        case(
            json!({"input": 600, "input_cache_read": 400, "output": 70, "output_reasoning": 30, "total": 1100}),
            json!([1000, 400, null, 100, 30]),
        ),
    ]);
}

#[test]
fn a_providers_own_usage_is_read_where_the_framework_hands_it_on() {
    let vercel = |input: u64, metadata: Value| {
        json!({"ai.operationId": "ai.generateText.doGenerate", "ai.usage.promptTokens": input,
               "ai.usage.completionTokens": 100, "ai.response.providerMetadata": metadata})
    };
    let anthropic = json!({"anthropic": {"usage": {"input_tokens": 5000, "output_tokens": 100,
        "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 1000}}});
    let gemini = json!({"google": {"usageMetadata": {"promptTokenCount": 500, "candidatesTokenCount": 100,
        "thoughtsTokenCount": 2000, "totalTokenCount": 2600}}});
    let haystack = json!({"haystack.component.type": "ChatGenerator", "haystack.component.output": {"replies": [{"meta":
        {"usage": {"prompt_tokens": 500, "completion_tokens": 100, "thoughts_token_count": 40, "total_tokens": 640}}}]}});
    let langsmith = json!({"langsmith.span.kind": "llm", "gen_ai.usage.input_tokens": 900, "gen_ai.usage.output_tokens": 10,
        "gen_ai.usage.input_token_details": "{'cache_read': 100, 'cache_creation': 0, 'ephemeral_1h_input_tokens': 700}"});
    check(&[
        ("ai", vercel(5000, anthropic.clone()), json!([9000, 3000, 1000, 100, null])),
        ("ai", vercel(9000, anthropic), json!([9000, 3000, 1000, 100, null])),
        ("ai", vercel(500, gemini), json!([500, null, null, 2100, 2000])),
        ("langsmith", langsmith, json!([900, 100, 700, 10, null])),
    ]);
    let pipeline = Sketch::new().span(1, 0, 0..9, "haystack.component.run", haystack);
    pipeline.gives(json!({"input_tokens": 500, "output_tokens": 140, "reasoning_tokens": 40}));
}

#[test]
fn a_reply_of_no_tokens_is_unknown() {
    let zeros = chat("m", json!({"input_tokens": 0, "output_tokens": 0}));
    let half =
        with(chat("m", json!({"input_tokens": 80, "output_tokens": 0})), "gen_ai.output.messages", "Hello.");
    check(&[
        ("", zeros, json!([null, null, null, null, null])),
        ("", half, json!([80, null, null, null, null])),
    ]);
}

#[test]
fn cost_prices_each_kind_of_token_and_no_failed_call() {
    let usage = json!({"input_tokens": 1000, "output_tokens": 10, "cache_read_tokens": 300, "cache_write_tokens": 600});
    for content in ["full", "none"] {
        let project = crate::support::Project::new();
        let prices = "[prices]\nm = { input = 1e3, cached_input = 100, cache_write = 1250, output = 2e3 }";
        project.write("tracemend.toml", format!("{prices}\n[privacy]\ncontent = '{content}'"));
        let sketch = Sketch::new().agent(1, 0, 0..50, "clerk");
        let sketch =
            sketch.span(2, 1, 0..9, "chat", chat("unpriced", json!({}))).failing("429 Too Many Requests");
        sketch.span(3, 1, 10..19, "chat", chat("m", usage.clone())).import_into(&project);
        let comparison = project.json(&["compare", "v1", "v1"]);
        let cost = comparison["metrics"].as_array().unwrap().iter().find(|it| it["name"] == "cost").unwrap();
        assert_eq!(cost["baseline"], 0.1 + 0.03 + 0.75 + 0.02);
        assert!(!comparison["warnings"].to_string().contains("unpriced"));
    }
}

#[test]
fn under_a_provider_that_counts_thinking_a_higher_total_is_the_cache() {
    let call = chat("house-model", json!({"input_tokens": 10, "output_tokens": 50, "total_tokens": 20_060}));
    let under = |provider| {
        ("", with(call.clone(), "gen_ai.provider.name", provider), json!([20_010, null, null, 50, null]))
    };
    check(&[under("anthropic"), under("aws.bedrock")]);
}

#[test]
fn a_built_in_total_does_not_correct_a_mapped_count() {
    let call = with(
        chat("m", json!({"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010})),
        "app.in",
        50,
    );
    let project = Sketch::new().agent(1, 0, 0..50, "clerk").span(2, 1, 0..9, "call", call).project();
    project.write("tracemend.toml", "[attributes]\ninput_tokens = 'app.in'");
    let run = &project.runs()[0];
    assert_eq!([&run["input_tokens"], &run["output_tokens"]], [50, 10]);
}
