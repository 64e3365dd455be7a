//! The prompts of a session are stored together, and are still runs of their own to every command.

use serde_json::{Value, json};

use super::codex::session;
use super::{Session, has_finding};
use crate::delete::files_holding;
use crate::support::{Project, assert_has};

const DAY_MS: u64 = 86_400_000;

/// Two days apart, and each with a word of its own.
fn two_prompts() -> Session {
    let first =
        session("codex_exec").prompt("Find the zebrafinch").reply().command("1", "ls", 0, "aviary").reply();
    let resumed = first.after_ms(2 * DAY_MS).event("conversation_starts", json!({"note": "marmoset"}));
    resumed.prompt("Feed the marmoset").reply()
}

fn ids(runs: &Value) -> Vec<&str> {
    runs["runs"].as_array().unwrap().iter().map(|run| run["run_id"].as_str().unwrap()).collect()
}

#[test]
fn each_prompt_keeps_its_id_and_figures_whatever_the_order_of_arrival() {
    let whole = two_prompts();
    let project = Project::new();
    for events in whole.events.rchunks(3) {
        Session { events: events.to_vec(), ..whole.clone() }.import_into(&project);
        project.run(&["runs"]);
    }
    whole.import_into(&project);
    let runs = project.runs();
    assert_eq!(runs, whole.project().runs());
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["llm_calls"])), [2, 1]);
}

#[test]
fn search_scores_and_export_tell_the_prompts_apart() {
    let project = two_prompts().project();
    let all = project.json(&["runs"]);
    let [first, second] = ids(&all)[..] else { panic!("{all}") };
    assert_eq!(ids(&project.json(&["runs", "--where", "result:aviary"])), [first]);
    assert_eq!(ids(&project.json(&["runs", "--where", "input:marmoset"])), [second]);
    project.ok(&["score", &second[..12], "thumbs", "0"]);
    assert_eq!(ids(&project.json(&["runs", "--where", "score.thumbs:0"])), [second]);
    assert_has(&project.ok(&["show", first, "--conversation"]), "Feed the marmoset");
    for shard in ["0/3", "1/3", "2/3"] {
        project.ok(&["export", "--out", "tables", "--shard", shard]);
    }
    assert_eq!(ids(&project.json(&["runs", "--store", "tables"])), [first, second]);
}

#[test]
fn deleting_or_pruning_one_prompt_leaves_the_other_as_it_was() {
    let project = two_prompts().project();
    let before = project.runs();
    assert_eq!(project.json(&["delete", "--where", "input:marmoset", "--yes"])["runs"], 1);
    assert_eq!(project.runs(), before[..1]);
    assert_eq!(files_holding(&project, "marmoset"), [""; 0]);

    let project = two_prompts().project();
    let before = project.runs();
    let second_day = &before[1]["started_at"].as_str().unwrap()[..10];
    assert_eq!(project.json(&["prune", "--before", second_day])["runs"], 1);
    assert_eq!(project.runs(), before[1..]);
    assert_eq!(files_holding(&project, "zebrafinch"), [""; 0]);
    assert_eq!(project.json(&["prune", "--before", "2100-01-01"])["runs"], 1);
    assert_eq!(files_holding(&project, "marmoset"), [""; 0]);
}

#[test]
fn a_prompt_is_open_while_more_may_come() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let send = |session: &Session| {
        let reply =
            serving.post("/v1/logs", &[("content-type", "application/x-protobuf")], session.encoded());
        assert_eq!(reply.status, 200);
    };
    let working = session("codex_exec").prompt("List it").reply().command("1", "ls", 0, "a");
    send(&working);
    let run = &project.runs()[0];
    assert!(run["state"] == "open" && !has_finding(run, "run-failed"), "{run}");

    send(&working.reply().after_ms(5_000).prompt("Thanks").reply());
    assert_eq!(Vec::from_iter(project.runs().iter().map(|run| run["state"].clone())), ["complete", "open"]);
}

#[test]
fn a_prompt_that_only_steers_the_program_is_no_run() {
    let session = session("codex_cli_rs").prompt("Hello").reply().after_ms(5_000).prompt("/clear");
    assert_eq!(session.project().runs().len(), 1);
}
