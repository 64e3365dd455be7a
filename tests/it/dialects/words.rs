//! What `show` gives as a run's request, answer and errors.

use serde_json::{Value, json};

use super::sketch::{Sketch, only_run};

fn shown(sketch: &Sketch) -> Value {
    let project = sketch.project();
    project.json(&["show", only_run(&project)["run_id"].as_str().unwrap()])
}

#[test]
fn errors_are_shown_as_they_were_raised() {
    let sketch = Sketch::new().agent(1, 0, 0..50, "clerk").failing("No order 8841 for Ann Lee");
    let sketch =
        sketch.span(2, 1, 0..9, "SELECT", json!({})).failing("table 'orders' is locked").chat(3, 1, 10..19);
    let run = shown(&sketch);
    assert_eq!(run["error"], "No order 8841 for Ann Lee");
    assert_eq!(run["tree"][1]["error"], "table 'orders' is locked");
}

#[test]
fn the_answer_is_never_the_question_or_an_earlier_reply() {
    let says = |role: &str, content: &str| json!({"role": role, "content": content});
    let earlier = [says("user", "Hi"), says("assistant", "Hello"), says("user", "When do you open?")];
    for state in [json!({"input": "When do you open?", "context": []}), json!({"messages": earlier})] {
        let chain = json!({"openinference.span.kind": "CHAIN", "input.value": state, "output.value": state});
        let sketch = Sketch::new().span(1, 0, 0..50, "chain", chain).chat(2, 1, 0..9);
        let run = shown(&sketch.with(json!({"gen_ai.output.messages": [says("assistant", "At nine.")]})));
        assert_eq!([&run["input"], &run["answer"]], ["When do you open?", "At nine."]);
    }
}

#[test]
fn a_message_is_shown_with_all_its_parts() {
    let says = |role: &str, texts: &[&str]| {
        let parts: Vec<_> = texts.iter().map(|text| json!({"type": "text", "content": text})).collect();
        json!({"role": role, "parts": parts})
    };
    let run = shown(&Sketch::new().agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9).with(json!({
        "gen_ai.input.messages": [says("user", &["Earlier."]), says("user", &["Read this.", "What is due?"])],
        "gen_ai.output.messages": [says("assistant", &["Two bills.", "Both on Friday."])],
    })));
    assert_eq!([&run["input"], &run["answer"]], ["Read this.\nWhat is due?", "Two bills.\nBoth on Friday."]);
}

#[test]
fn escaped_json_is_shown_in_its_own_letters_and_otherwise_unchanged() {
    let sent = r#"{"city": "\u6771\u4eac \ud83d\ude00", "path": "C:\\u1234", "quote": "\u0022", "id": 123456789012345678901}"#;
    let sketch = Sketch::new().agent(1, 0, 0..50, "clerk").tool(2, 1, 0..9, "weather", sent);
    let sketch = sketch.tool(3, 1, 10..19, "read", r"print('\u00e9')");
    let sketch = sketch.tool(4, 1, 20..29, "book", r#"{"error": "Zimmer ist gel\u00f6scht"}"#);
    let run = shown(&sketch);
    let expected = r#"{"city": "東京 😀", "path": "C:\\u1234", "quote": "\"", "id": 123456789012345678901}"#;
    assert_eq!([&run["steps"][0]["result"], &run["steps"][1]["result"]], [expected, r"print('\u00e9')"]);
    assert_eq!(run["hits"][0]["subject"], "book: Zimmer ist gelöscht");
}

#[test]
fn an_answer_through_a_tool_outranks_the_words_before_it() {
    let thinking = json!({"gen_ai.output.messages": [{"role": "assistant", "content": "Let me see."}]});
    let sketch = Sketch::new().agent(1, 0, 0..50, "clerk").chat(2, 1, 0..9).with(thinking);
    let sketch = sketch.tool(3, 1, 10..19, "final_answer", "Taken.");
    assert_eq!(
        shown(&sketch.with(json!({"gen_ai.tool.call.arguments": {"answer": "forty-two"}})))["answer"],
        "forty-two"
    );
}

#[test]
fn each_block_of_a_result_is_shown_in_its_own_letters() {
    let blocks =
        [r#"{"city": "\u6771\u4eac"}"#, "and more"].map(|text| json!({"type": "text", "text": text}));
    let result = json!({"content": blocks, "isError": false}).to_string();
    let run = shown(&Sketch::new().agent(1, 0, 0..50, "clerk").tool(2, 1, 0..9, "find", &result));
    assert_eq!(run["steps"][0]["result"], "{\"city\": \"東京\"}\nand more");
}
