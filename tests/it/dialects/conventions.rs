//! Each convention, with the forms and older releases that the recordings of frameworks do not hold.

use serde_json::{Value, json};

use super::sketch::{Sketch, assert_fields};

/// Two model calls of 100 and 10 tokens, around one search that finds nothing.
#[track_caller]
fn check(agent: (&str, Value), model: (&str, Value), tool: (&str, Value)) {
    let sketch = Sketch::new().span(1, 0, 0..50, agent.0, agent.1).span(2, 1, 0..9, model.0, model.1.clone());
    check_search(&sketch.span(3, 1, 10..19, tool.0, tool.1).span(4, 1, 20..29, model.0, model.1));
}

#[track_caller]
fn check_search(sketch: &Sketch) {
    sketch.gives(
        json!({"llm_calls": 2, "tool_calls": 1, "tool_errors": 0, "input_tokens": 200, "output_tokens": 20}),
    );
    assert_fields(
        &sketch.steps()[1],
        &json!({"name": "find", "arguments": r#"{"q":"lamp"}"#, "result": "[]"}),
    );
}

fn query() -> Value {
    json!({"q": "lamp"})
}

#[test]
fn openinference() {
    let kind = "openinference.span.kind";
    check(
        ("clerk.run", json!({kind: "AGENT", "llm.token_count.prompt": 200})),
        ("generate", json!({kind: "LLM", "llm.token_count.prompt": 100, "llm.token_count.completion": 10})),
        (
            "Tool",
            json!({kind: "TOOL", "tool.name": "find", "input.value": query(), "output.value": "content='[]' name='find' tool_call_id='c1'"}),
        ),
    );
}

#[test]
fn langfuse_adds_up_its_separate_counts() {
    let kind = "langfuse.observation.type";
    for usage in [
        json!({"input": 40, "input_cache_read": 60, "output": 4, "output_reasoning": 6, "total": 110}),
        json!({"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 10}),
        json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}}),
    ] {
        check(
            ("clerk", json!({kind: "agent"})),
            ("reply", json!({kind: "generation", "langfuse.observation.usage_details": usage})),
            (
                "find",
                json!({kind: "tool", "langfuse.observation.input": {"args": [], "kwargs": query()}, "langfuse.observation.output": []}),
            ),
        );
    }
}

#[test]
fn langsmith() {
    let kind = "langsmith.span.kind";
    check(
        ("graph", json!({kind: "chain"})),
        ("Chat", json!({kind: "llm", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10})),
        (
            "find",
            json!({kind: "retriever", "gen_ai.operation.name": "embeddings", "gen_ai.prompt": query(), "gen_ai.completion": {"documents": []}}),
        ),
    );
}

#[test]
fn vercel_version_4() {
    let kind = "ai.operationId";
    check(
        ("ai.streamText", json!({kind: "ai.streamText", "ai.usage.promptTokens": 200})),
        (
            "doStream",
            json!({kind: "ai.streamText.doStream", "ai.usage.promptTokens": 100, "ai.usage.completionTokens": 10}),
        ),
        (
            "ai.toolCall",
            json!({kind: "ai.toolCall", "ai.toolCall.name": "find", "ai.toolCall.args": query(), "ai.toolCall.result": []}),
        ),
    );
}

#[test]
fn a_haystack_pipeline() {
    let (class, output) = ("haystack.component.type", "haystack.component.output");
    let reply = json!({"replies": ["hi"], "meta": [{"model": "m", "usage": {"prompt_tokens": 100, "completion_tokens": 10}}]});
    check(
        ("haystack.pipeline.run", json!({})),
        ("haystack.component.run", json!({class: "OpenAIGenerator", output: reply})),
        (
            "haystack.component.run",
            json!({
                class: "InMemoryBM25Retriever", "haystack.component.name": "find", "haystack.component.input": query(), output: {"documents": []},
            }),
        ),
    );
}

#[test]
fn adk_with_only_call_llm_spans() {
    let response = json!({"usage_metadata": {"prompt_token_count": 100, "candidates_token_count": 10}});
    check(
        ("invocation", json!({})),
        ("call_llm", json!({"gcp.vertex.agent.llm_request": {}, "gcp.vertex.agent.llm_response": response})),
        (
            "execute_tool find",
            json!({
                "gen_ai.tool.name": "find", "gcp.vertex.agent.tool_call_args": query(), "gcp.vertex.agent.tool_response": {"result": []},
            }),
        ),
    );
}

#[test]
fn adk_with_content_off_shows_no_empty_results() {
    let hidden = json!({"gen_ai.tool.name": "find", "gcp.vertex.agent.tool_call_args": {}, "gcp.vertex.agent.tool_response": {}});
    let calls = (1..5).fold(Sketch::new().agent(9, 0, 0..99, "clerk"), |run, id| {
        run.span(id, 9, id * 10..id * 10 + 5, "tool", hidden.clone())
    });
    calls.gives(json!({"tool_calls": 4, "findings": []}));
}

#[test]
fn openllmetry_with_indexed_messages_and_no_tool_span() {
    let model = json!({"llm.request.type": "chat", "gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 10});
    let request = json!({
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.tool_calls.0.id": "new",
        "gen_ai.completion.0.tool_calls.0.name": "find",
        "gen_ai.completion.0.tool_calls.0.arguments": query(),
    });
    let answer = json!({
        "gen_ai.prompt.10.role": "tool", "gen_ai.prompt.10.tool_call_id": "new", "gen_ai.prompt.10.content": "[]",
        "gen_ai.prompt.8.role": "tool", "gen_ai.prompt.8.tool_call_id": "old", "gen_ai.prompt.8.content": "Error: long ago",
        "gen_ai.prompt.9.role": "assistant", "gen_ai.prompt.9.tool_calls.0.id": "new",
    });
    let sketch =
        Sketch::new().span(1, 0, 0..50, "clerk.workflow", json!({"traceloop.span.kind": "workflow"}));
    check_search(
        &sketch
            .span(2, 1, 0..9, "openai.chat", model.clone())
            .with(request)
            .span(3, 1, 20..29, "openai.chat", model)
            .with(answer),
    );
}

#[test]
fn every_providers_layout_of_messages_shows_its_calls() {
    for (reply, next) in [
        // OpenAI's chat completions, and its responses.
        (
            json!({"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": query().to_string()}}]}}]}),
            json!({"messages": [{"role": "tool", "tool_call_id": "c", "content": "[]"}]}),
        ),
        (
            json!({"output": [{"type": "function_call", "id": "item", "call_id": "c", "name": "find", "arguments": query().to_string()}]}),
            json!([{"type": "function_call_output", "call_id": "c", "output": "[]"}]),
        ),
        // Anthropic, Bedrock and Gemini.
        (
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "find", "input": query()}]}),
            json!([{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "[]"}]}]}]),
        ),
        (
            json!({"output": {"message": {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "find", "input": query()}}]}}}),
            json!([{"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"json": []}]}}]}]),
        ),
        (
            json!({"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "find", "args": query()}}]}}]}),
            json!({"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"result": []}}}]}]}),
        ),
    ] {
        let first = Sketch::new()
            .agent(1, 0, 0..50, "clerk")
            .chat(2, 1, 0..9)
            .with(json!({"gen_ai.completion": reply}));
        check_search(&first.chat(3, 1, 20..29).with(json!({"gen_ai.prompt": next})));
    }
}

#[test]
fn content_in_span_events() {
    let call = json!({"tool_calls": [{"id": "c", "function": {"name": "find", "arguments": query()}}]});
    let first = Sketch::new().agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9);
    let first = first.event("gen_ai.choice", json!({"gen_ai.event.content": {"message": call}}));
    check_search(&first.chat(3, 1, 20..29).event("gen_ai.tool.message", json!({"id": "c", "content": "[]"})));
}

#[test]
fn an_envelope_gives_up_its_result_and_its_verdict_but_a_document_is_left_whole() {
    let document = json!([{"text": "Error 42 means that the tray is open."}]);
    for (sent, result, errors) in [
        (
            json!({"content": [{"type": "text", "text": "out of stock"}], "isError": true}),
            "out of stock".into(),
            1,
        ),
        (json!({"type": "error-text", "value": "out of stock"}), "out of stock".into(), 1),
        (
            json!({"content": "out of stock", "tool_call_id": "c", "status": "error"}),
            "out of stock".into(),
            1,
        ),
        (
            json!({"graph": null, "update": {"messages": [{"content": "saved", "tool_call_id": "c"}]}, "goto": []}),
            "saved".into(),
            0,
        ),
        (document.clone(), document.to_string(), 0),
    ] {
        let sketch = Sketch::new().tool(1, 0, 0..9, "get", &sent.to_string());
        sketch.gives(json!({"tool_errors": errors}));
        assert_eq!(sketch.steps()[0]["result"], result);
    }
}

#[test]
fn a_langgraph_node_called_agent_is_not_the_agent() {
    let node = |kind, name| json!({"openinference.span.kind": kind, "metadata": {"langgraph_node": name}});
    let graph = Sketch::new().span(1, 0, 0..50, "LangGraph", json!({"openinference.span.kind": "CHAIN"}));
    let graph = graph.span(2, 1, 1..9, "agent", node("AGENT", "agent")).chat(3, 2, 1..9);
    (graph.span(4, 1, 10..19, "tools", node("CHAIN", "tools")).tool(5, 4, 10..19, "get", "x"))
        .gives(json!({"agent": "shop", "duration_ms": 50.0, "tool_calls": 1}));
}

#[test]
fn haystacks_printed_messages_give_the_question_and_the_answer() {
    let printed = |role: &str, text: &str| {
        let message = format!(
            "ChatMessage(_role=<ChatRole.X: '{role}'>, _content=[TextContent(text='{text}')], _meta={{}})"
        );
        json!({"messages": [message]})
    };
    let agent = json!({
        "openinference.span.kind": "CHAIN", "input.value": printed("user", "Any lamps?"), "output.value": printed("assistant", "Two."),
    });
    let sketch = Sketch::new().scope("openinference.instrumentation.haystack", "").span(
        1,
        0,
        0..9,
        "Agent.run",
        agent,
    );
    let shown = sketch.project().json(&["show", &format!("{:032x}", 1)]);
    assert_fields(&shown, &json!({"input": "Any lamps?", "answer": "Two."}));
}
