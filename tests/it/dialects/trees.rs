//! Roots that are late or missing, ids that clash, and parents that make no tree.

use serde_json::json;

use super::sketch::{Sketch, assert_fields, only_run};
use crate::support::traces::Trace;
use crate::support::{Project, assert_has};

fn steps_under(parent: u64) -> Sketch {
    Sketch::new().chat(2, parent, 0..10).tool(3, parent, 10..20, "search", "[1]").chat(4, parent, 20..30)
}

#[test]
fn a_run_is_partial_until_its_root_comes() {
    let project = steps_under(1).project();
    assert_fields(&only_run(&project), &json!({"state": "partial", "duration_ms": null, "llm_calls": 2}));

    Sketch::new().agent(1, 0, 0..3_600_000, "clerk").import_into(&project);
    let whole =
        json!({"state": "complete", "agent": "clerk", "duration_ms": 3.6e6, "spans": 4, "tool_calls": 1});
    assert_fields(&only_run(&project), &whole);
}

#[test]
fn a_run_that_serve_just_got_is_open_without_its_root() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let spans = Trace::new(1, "v1").turn("search", "{}", "[1]").chat().spans();
    let (root, steps) = spans.split_last().unwrap();
    serving.send(steps);
    assert_eq!(only_run(&project)["state"], "open");
    serving.send(std::slice::from_ref(root));
    assert_eq!(only_run(&project)["state"], "complete");
}

#[test]
fn without_a_root_only_an_agent_span_around_all_steps_completes_a_run() {
    steps_under(1).agent(1, 99, 0..30, "clerk").gives(json!({"state": "complete", "duration_ms": 30.0}));
    // The inner agent is whole, but the run is not, and it is not that agent's.
    (steps_under(1).agent(5, 3, 11..19, "helper").chat(6, 5, 12..18))
        .gives(json!({"state": "partial", "agent": "shop", "duration_ms": null}));
}

#[test]
fn clashing_ids_give_the_same_run_in_either_order() {
    let version = |name: &str, result| {
        Sketch::new().resource(json!({"harness.version": name})).agent(1, 0, 0..9, "clerk").tool(
            2,
            1,
            0..5,
            "get",
            result,
        )
    };
    let (old, new) = (version("v1", "Error: down"), version("v2", "fine"));
    let [forwards, backwards] = [[&old, &new], [&new, &old]].map(|order| {
        let project = order[0].project();
        order[1].import_into(&project);
        assert_has(&project.ok(&["doctor"]), "clashing-ids");
        only_run(&project)
    });
    assert_eq!(forwards, backwards);
    assert_fields(&forwards, &json!({"harness_version": "v2", "tool_errors": 0, "spans": 2}));
}

#[test]
fn a_span_that_is_its_own_parent_or_in_a_cycle_still_counts() {
    steps_under(1)
        .agent(1, 1, 0..30, "clerk")
        .gives(json!({"state": "complete", "spans": 4, "llm_calls": 2}));
    let cycle = Sketch::new().chat(1, 3, 0..10).tool(2, 1, 10..20, "a", "x").tool(3, 2, 20..30, "b", "y");
    cycle.gives(json!({"state": "partial", "spans": 3, "llm_calls": 1, "tool_calls": 2}));
    assert_eq!(cycle.steps().len(), 3);
}

#[test]
fn a_chain_50_000_spans_deep_is_read_and_shown() {
    let chain = (2..=50_000).fold(Sketch::new().agent(1, 0, 0..100_000, "clerk"), |chain, id| {
        let time = id..100_000 - id;
        match id % 4 {
            0 => chain.agent(id, id - 1, time, "helper"),
            1 | 2 => chain.chat(id, id - 1, time),
            _ => chain.tool(id, id - 1, time, "ask", "done"),
        }
    });
    let project = chain.project();
    let run = only_run(&project);
    assert_fields(&run, &json!({"spans": 50_000, "llm_calls": 12_500, "tool_calls": 12_500}));
    assert_has(&project.ok(&["show", run["run_id"].as_str().unwrap()]), "clerk");
}
