//! Which spans are calls, and how they ended.

use serde_json::{Value, json};

use super::sketch::Sketch;

fn clerk() -> Sketch {
    Sketch::new().agent(1, 0, 0..100, "clerk")
}

#[test]
fn a_span_with_a_model_and_usage_is_a_model_call_under_any_name() {
    let operations = ["acompletion", "Chat", "Text Completion", "converse_stream", "aresponses"];
    let sketch = (2..).zip(operations).fold(clerk(), |sketch, (id, operation)| {
        let attributes = json!({"gen_ai.operation.name": operation, "gen_ai.request.model": "m"});
        sketch.chat(id, 1, id * 10..id * 10 + 9).with(attributes)
    });
    sketch.gives(json!({"llm_calls": 5, "input_tokens": 500}));

    let without_content = json!({"llm.request.type": "acompletion", "gen_ai.request.model": "m"});
    let failed = clerk().span(2, 1, 0..9, "litellm_request", without_content).failing("overloaded");
    failed.gives(json!({"llm_calls": 1, "findings": ["model-error"]}));
}

#[test]
fn an_embedding_is_no_model_call() {
    for attributes in [
        json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "amazon.titan-embed-text-v2"}),
        json!({"gen_ai.operation.name": "aembedding", "gen_ai.request.model": "m", "gen_ai.usage.output_tokens": 0}),
        json!({"llm.request.type": "aembedding", "gen_ai.request.model": "m", "gen_ai.system": "openai"}),
        json!({"langfuse.observation.type": "generation", "langfuse.observation.model.name": "text-embedding-3-small"}),
    ] {
        let sketch = clerk().span(2, 1, 0..9, "request", attributes).chat(3, 1, 10..19);
        sketch.gives(json!({"llm_calls": 1, "input_tokens": 100}));
    }
}

#[test]
fn spring_ai_has_its_tools_read_and_its_running_sums_undone() {
    let run = |operation: &str, inputs: [u64; 3], outputs: [u64; 3]| {
        let client = json!({"spring.ai.kind": "chat_client", "spring.ai.chat.client.conversation.id": "c1"});
        let mut sketch =
            Sketch::new().scope("org.springframework.boot", "").span(1, 0, 0..99, "client", client);
        for turn in 0..3 {
            let (id, start, at) = (turn * 2 + 2, turn * 20, turn as usize);
            let usage = json!({"gen_ai.usage.input_tokens": inputs[at].to_string(), "gen_ai.usage.output_tokens": outputs[at]});
            sketch = sketch.chat(id, 1, start..start + 9).with(usage);
            let tool = json!({"gen_ai.operation.name": operation, "spring.ai.kind": "tool_call",
                "spring.ai.tool.definition.name": "find", "spring.ai.tool.call.arguments": {"q": turn},
                "spring.ai.tool.call.result": "[]"});
            if turn < 2 {
                sketch = sketch.span(id + 1, 1, start + 10..start + 19, "tool_call find", tool);
            }
        }
        sketch
    };
    let expected = json!({"tool_calls": 2, "conversation_id": "c1", "input_tokens": 450, "output_tokens": 30,
        "findings": ["repeated-empty-retrieval", "dead-end"]});
    run("framework", [100, 250, 450], [10, 20, 30]).gives(expected.clone());
    run("execute_tool", [100, 150, 200], [10, 10, 10]).gives(expected);
}

#[test]
fn mastra_has_one_model_call_for_each_step() {
    let typed = |kind: &str| json!({"mastra.span.type": kind, "gen_ai.operation.name": kind});
    let steps = |mut sketch: Sketch, with_inference: bool| {
        for turn in 0..3 {
            let (id, start) = (turn * 3 + 10, turn * 20);
            sketch = sketch.span(id, 2, start..start + 19, "step", typed("model_step"));
            if with_inference {
                let call = json!({"mastra.span.type": "model_inference", "gen_ai.request.model": "m"});
                sketch = sketch.chat(id + 1, id, start..start + 9).with(call);
            }
            if turn < 2 {
                sketch = sketch.tool(id + 2, id, start + 10..start + 18, "find", "[]");
            }
        }
        sketch
    };
    let agent = || Sketch::new().scope("@mastra/otel-exporter", "").agent(1, 0, 0..100, "clerk");
    let whole_loop = json!({"mastra.span.type": "model_generation", "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 300, "gen_ai.usage.output_tokens": 30});
    for sketch in [
        steps(agent().chat(2, 1, 0..90).with(whole_loop), false),
        steps(agent().span(2, 1, 0..90, "generation", typed("model_generation")), true),
    ] {
        sketch.gives(json!({"llm_calls": 3, "tool_calls": 2, "input_tokens": 300, "output_tokens": 30,
            "findings": ["repeated-empty-retrieval", "dead-end"]}));
        assert_eq!(sketch.steps()[0]["name"], "m");
    }
}

#[test]
fn memory_operations_are_steps_unless_a_tool_call_holds_them() {
    let operation = |name: &str| json!({"gen_ai.operation.name": name});
    let sketch = clerk().span(2, 1, 0..9, "m", operation("search_memory")).failing("timed out");
    let sketch = sketch.span(3, 1, 10..19, "m", operation("upsert_memory"));
    let sketch =
        sketch.tool(4, 1, 20..29, "remember", "Noted.").span(5, 4, 21..28, "m", operation("create_memory"));
    sketch.gives(json!({"tool_calls": 3, "tool_errors": 1}));
    let empty = clerk()
        .span(2, 1, 0..9, "m", operation("search_memory"))
        .with(json!({"gen_ai.memory.record.count": 0}));
    assert_eq!(empty.steps()[0]["status"], "empty");
}

#[test]
fn one_mcp_call_is_one_call_under_any_name() {
    let mcp = |sketch: Sketch, id: u64, parent: u64, time: std::ops::Range<u64>, tool: &str| {
        sketch.span(id, parent, time, &format!("tools/call {tool}"), json!({"mcp.method.name": "tools/call"}))
    };
    for name in ["docs_find", "mcp__docs__find", "LookUpDocs"] {
        let sketch =
            mcp(mcp(clerk().tool(2, 1, 0..30, name, "[1]"), 3, 2, 1..29, "find"), 4, 3, 2..28, "find");
        sketch.gives(json!({"tool_calls": 1}));
        assert!(!sketch.project().ok(&["doctor"]).contains("double-instrumentation"));
    }
    let script = clerk().tool(2, 1, 0..30, "run_script", "done");
    mcp(mcp(script, 3, 2, 1..9, "find"), 4, 2, 10..19, "read").gives(json!({"tool_calls": 3}));
}

#[test]
fn a_result_tells_of_its_failure_in_any_envelope_or_field() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let cases = [
        (json!({"content": [text("down")], "isError": true, "resultType": "complete"}), "error"),
        (json!({"content": [text("down"), text("try later")], "isError": true, "unheardOf": 1}), "error"),
        (json!({"content": [text("[]")], "unheardOf": 1}), "empty"),
        (json!({"content": [], "structuredContent": {"price": 5}, "isError": false}), "ok"),
        (
            json!("meta=None content=[TextContent(type='text', text='down', annotations=None)] isError=True"),
            "error",
        ),
        (json!("{'content': [{'type': 'text', 'text': 'down'}], 'isError': True}"), "error"),
        (json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [text("down")], "isError": true}}), "error"),
        (json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "Unknown tool"}}), "error"),
        (json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [text("[]")]}}), "empty"),
        (json!({"structuredContent": {"price": 5}, "isError": true}), "error"),
        (json!({"success": 0, "error": "Room 4 is taken", "result": null}), "error"),
        (json!({"room": 4, "ok": "false"}), "error"),
        (json!({"data": null, "error": {"code": 7}}), "error"),
        (json!("{'room': 4, 'success': False}"), "error"),
        (json!({"success": 0, "skipped": 3}), "ok"),
        (json!({"job": 7, "error": "out of memory"}), "ok"),
        (json!({"type": "doc", "content": [{"type": "paragraph"}]}), "ok"),
    ];
    let sketch = (2..).zip(&cases).fold(clerk(), |sketch, (id, (result, _))| {
        sketch.tool(id, 1, id..id + 1, "book", "").with(json!({"gen_ai.tool.call.result": result}))
    });
    for (step, (result, status)) in sketch.steps().iter().zip(&cases) {
        assert_eq!(step["status"], *status, "{result}");
    }
}

#[test]
fn closing_a_generator_is_no_failure() {
    let closed = |sketch: Sketch| {
        sketch.failing("GeneratorExit: ").event("exception", json!({"exception.type": "GeneratorExit"}))
    };
    closed(closed(clerk()).chat(2, 1, 0..9)).gives(json!({"findings": []}));
}

#[test]
fn a_finish_reason_that_means_trouble_is_a_finding() {
    let cases: [(Value, &[&str]); 12] = [
        (json!("end_turn"), &[]),
        (json!("pause_turn"), &[]),
        (json!("error"), &["model-error"]),
        (json!(["content_filter"]), &["model-error"]),
        (json!("content-filter"), &["model-error"]),
        (json!("refusal"), &["model-error"]),
        (json!("FinishReason.MALFORMED_FUNCTION_CALL"), &["model-error"]),
        (json!("ERROR_TOXIC"), &["model-error"]),
        (json!("network_error"), &["model-error"]),
        (json!("ERROR_LIMIT"), &["truncated-output"]),
        (json!("SAFETY"), &["model-error"]),
        (json!("model_context_window_exceeded"), &["truncated-output"]),
    ];
    let sketch = (1..).zip(&cases).fold(Sketch::new(), |sketch, (number, (reason, _))| {
        let sketch = sketch.trace(number).agent(1, 0, number..50, "clerk").chat(2, 1, 20..29);
        sketch.with(json!({"gen_ai.response.finish_reasons": reason}))
    });
    for (run, (reason, findings)) in sketch.project().runs().iter().zip(&cases) {
        assert_eq!([&run["findings"], &run["input_tokens"]], [&json!(findings), &json!(100)], "{reason}");
    }
}
