//! Runs that need no tool.

use serde_json::{Value, json};

use crate::dialects::sketch::Sketch;
use crate::support::Project;

#[test]
fn no_tool_use_spares_thanks_and_questions_also_without_content() {
    let exchanges = [
        ("Thanks!", "You're welcome."),
        ("Where is my order?", "Which order number is it?"),
        ("Where is order 7?", "It ships on Monday. Anything else I can help with?"),
    ];
    let with_tools = (1..=5).fold(Sketch::new(), |sketch, number| {
        sketch.trace(number).agent(1, 0, number..50, "clerk").chat(2, 1, 10..19).tool(
            3,
            1,
            20..29,
            "get",
            "ok",
        )
    });
    let sketch = (6..).zip(exchanges).fold(with_tools, |sketch, (number, (question, answer))| {
        let history = json!([
            {"role": "user", "content": "Hello"}, {"role": "assistant", "content": "What do you need?"},
            {"role": "user", "content": question},
        ]);
        let sketch = sketch.trace(number).agent(1, 0, number..50, "clerk").chat(2, 1, 10..19);
        let reply = json!([{"role": "assistant", "content": answer}]);
        sketch.with(json!({"gen_ai.input.messages": history, "gen_ai.output.messages": reply}))
    });
    for content in ["full", "none"] {
        let project = Project::new();
        project.write("tracemend.toml", format!("[privacy]\ncontent = '{content}'"));
        sketch.import_into(&project);
        let is_flagged = |run: &Value| run["findings"].to_string().contains("no-tool-use");
        assert_eq!(project.runs()[5..].iter().map(is_flagged).collect::<Vec<_>>(), [false, false, true]);
    }
}
