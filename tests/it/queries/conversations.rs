use serde_json::json;

use super::*;
use crate::support::traces::{DAY_NS, MONDAY_NS};
use crate::support::{assert_has, snippet};

const RULE: &str = "refund-without-lookup";

/// A run on this day of the week, in a conversation.
fn message(number: u64, conversation: &str, day: u64) -> Trace {
    Trace::new(number, "v1")
        .starting(MONDAY_NS + day * DAY_NS + number)
        .root("gen_ai.conversation.id", conversation)
}

fn with_the_docs_rule(project: Project) -> Project {
    project.write("tracemend.toml", snippet("docs/detectors.md", RULE));
    project
}

#[test]
fn a_lookup_counts_only_if_it_worked_came_earlier_and_was_in_the_same_conversation() {
    let (lookup, refund) =
        (|run: Trace| run.turn("get_order", "{}", "49 EUR"), |run: Trace| run.turn("refund", "{}", "done"));
    let project = with_the_docs_rule(project_with([
        refund(message(1, "a", 1)),
        lookup(message(2, "b", 0)).failing("no such order"),
        refund(message(3, "b", 1)),
        refund(message(4, "c", 0)),
        lookup(message(5, "c", 1)),
        // The first run's traces show no call, so it may have looked the order up.
        message(6, "d", 0),
        refund(message(7, "d", 1)),
    ]));
    assert_eq!(
        (selected(&project, &format!("finding:{RULE}")), share_of(&project, RULE)),
        (vec![4, 1, 3], (3, 5))
    );

    // The lookup of the day before comes late.
    project.import(&spans([lookup(message(0, "a", 0))]));
    assert_eq!(
        (selected(&project, &format!("finding:{RULE}")), share_of(&project, RULE)),
        (vec![4, 3], (2, 6))
    );
    std::fs::remove_dir_all(project.path(".tracemend/cache")).unwrap();
    assert!(!project.ok(&["show", &Trace::id(1)]).contains(RULE));
    for shard in ["0/2", "1/2"] {
        project.ok(&["export", "--out", "tables", "--shard", shard]);
    }
    assert_eq!(project.json(&["runs", "--store", "tables"]), project.json(&["runs"]));

    // Nor does a run get a hit because the lookup before it has been pruned.
    project.ok(&["prune", "--before", "2026-12-22"]);
    assert_eq!(selected(&project, &format!("finding:{RULE}")), [3]);
    std::fs::remove_dir_all(project.path(".tracemend/cache")).unwrap();
    assert_eq!(share_of(&project, RULE), (1, 3));
}

#[test]
fn a_follow_up_may_be_answered_from_what_was_looked_up_before() {
    let with_tools =
        (0..20).map(|number| message(number, &format!("c{number}"), 0).turn("look", "{}", "found"));
    let project = project_with(with_tools.chain([message(20, "c0", 0).chat(), message(21, "new", 0).chat()]));
    assert_eq!(
        (selected(&project, "finding:no-tool-use"), share_of(&project, "no-tool-use")),
        (vec![21], (1, 21))
    );
}

#[test]
fn in_the_sample_thanks_and_questions_are_no_findings_and_nor_is_a_refund_after_a_lookup() {
    let project = with_the_docs_rule(sample());
    assert_eq!(project.json(&["runs", "--finding", "no-tool-use"])["runs"], json!([]));
    let flagged = project.json(&["runs", "--where", &format!("finding:{RULE} conversation:*")]);
    let tasks = flagged["runs"].as_array().unwrap().iter().map(|run| run["task_id"].as_str().unwrap());
    assert_eq!(std::collections::BTreeSet::from_iter(tasks), ["chat-boots-2", "chat-lamp-1"].into());
}

#[test]
fn show_gives_a_runs_place_and_can_print_its_whole_conversation() {
    let project = sample();
    assert_has(&project.ok(&["show", "8dc23c020bfa"]), "run 3 of 4 in conversation kettle-v2");
    let whole = project.json(&["show", "8dc23c020bfa", "--conversation"])["conversation"].clone();
    let asked = whole["exchanges"].as_array().unwrap().iter().map(|run| run["input"].clone());
    assert_eq!(
        Value::from_iter(asked),
        json!(["My kettle arrived broken.", "It is order 8841.", "Please refund it.", "Thanks!"])
    );
    assert_eq!(
        [&whole["previous_run_id"], &whole["next_run_id"]],
        [&whole["exchanges"][1]["run_id"], &whole["exchanges"][3]["run_id"]]
    );
    assert_has(&project.ok(&["show", "kettle-v2", "--conversation"]), "Sorted in minutes.");
    assert_has(&project.ok(&["runs", "--where", "conversation:kettle-v2"]), "My kettle arrived broken.");
}
