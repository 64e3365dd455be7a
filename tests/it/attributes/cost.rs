//! The cost that a trace reports.

use serde_json::{Value, json};

use crate::dialects::sketch::Sketch;
use crate::support::Project;

/// One run for each set of attributes, with a model that has no known price.
fn reporting(costs: &[Value]) -> Project {
    let sketch = (1..).zip(costs).fold(Sketch::new(), |sketch, (number, cost)| {
        let sketch = sketch.trace(number).agent(1, 0, number..50, "clerk").chat(2, 1, 20..29);
        sketch.with(json!({"gen_ai.request.model": "our-own"})).with(cost.clone())
    });
    sketch.project()
}

fn costs(project: &Project) -> Value {
    project.runs().iter().map(|run| run["cost"].clone()).collect()
}

#[test]
fn each_conventions_key_gives_the_cost() {
    let reported = [
        json!({"gen_ai.usage.cost": 0.75}),
        json!({"gen_ai.usage.input_cost": 0.5, "gen_ai.usage.output_cost": 0.25}),
        json!({"llm.cost.total": 0.75, "llm.cost.prompt": 0.5}),
        json!({"operation.cost": "0.75"}),
        json!({"gen_ai.cost.total_cost": 0.75}),
        json!({"langfuse.observation.cost_details": {"input": 0.5, "output": 0.25}}),
        json!({"langfuse.observation.cost_details": {"input": 0.5, "total": 0.75}}),
    ];
    assert_eq!(costs(&reporting(&reported)), json!(vec![0.75; reported.len()]));
}

#[test]
fn zero_nonsense_and_half_a_cost_are_unknown() {
    let mut reported = [json!(0), json!(-1), json!("high"), json!(1e30)]
        .map(|cost| json!({"operation.cost": cost}))
        .to_vec();
    reported.push(json!({"llm.cost.prompt": 0.5}));
    assert_eq!(costs(&reporting(&reported)), json!(vec![Value::Null; 5]));
}

#[test]
fn a_mapped_cost_outranks_the_built_in_one() {
    let project = reporting(&[json!({"acme.usd": 2.5, "operation.cost": 0.75})]);
    project.write("tracemend.toml", "[attributes]\ncost = 'acme.usd'");
    assert_eq!(costs(&project), json!([2.5]));
}
