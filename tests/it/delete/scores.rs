//! Which scores go with a deleted run, and which with a pruned one.

use super::*;
use crate::support::traces::{DAY_NS, MONDAY_NS};

const OLD: &str = "2026-11-01T00:00:00Z";
const NEW: &str = "2026-12-22T00:00:00Z";
const PRUNE: [&str; 3] = ["prune", "--before", "2026-12-21"];

/// Each score is the field that names its target, that target, its time and its comment.
fn give(project: &Project, scores: &[(&str, &str, &str, &str)]) {
    let line = |(field, target, at, comment): &(&str, &str, &str, &str)| {
        json!({*field: target, "name": "thumbs", "value": 0, "at": at, "comment": comment}).to_string() + "\n"
    };
    project.write("scores.jsonl", scores.iter().map(line).collect::<String>());
    project.ok(&["score", "--file", "scores.jsonl"]);
}

fn has_score(project: &Project, comment: &str) -> bool {
    files_holding(project, comment).iter().any(|file| file.starts_with("scores/"))
}

/// u7 has a run of two traces in a conversation of its own, and a run in u8's conversation.
fn scored_project() -> Project {
    let named = |number| theirs(number).root("harness.run.id", "job-7");
    let in_shared_chat = theirs(2).root("gen_ai.conversation.id", "chat-8");
    let project = Project::with(&spans([named(0), named(1), in_shared_chat, anothers(3)]));
    give(
        &project,
        &[
            ("run_id", "job-7", NEW, MARK),
            ("trace_id", &Trace::id(1), NEW, MARK),
            ("run_id", &Trace::id(2), NEW, MARK),
            ("conversation_id", &format!("chat-{MARK}"), NEW, ""),
            ("conversation_id", "chat-8", NEW, "of a chat that stays"),
            ("trace_id", &Trace::id(3), NEW, "of another run"),
            ("run_id", "job-8", OLD, "of a run to come"),
        ],
    );
    project
}

#[track_caller]
fn assert_only_theirs_went(project: &Project) {
    assert_forgotten(project);
    for comment in ["of a chat that stays", "of another run", "of a run to come"] {
        assert!(has_score(project, comment), "{comment}");
    }
}

#[test]
fn delete_takes_the_scores_of_the_runs_and_of_conversations_without_another() {
    let project = scored_project();
    assert_marked(&project, "scores/");
    assert_has(&project.ok(&COUNT), "Would delete 2 runs and 4 scores.");
    assert_has(&project.ok(&DELETE), "Deleted 2 runs and 4 scores.");
    assert_only_theirs_went(&project);
}

#[test]
fn the_scores_go_although_their_runs_went_before_a_crash() {
    for place in ["delete-after-segments", "scores-delete"] {
        let project = scored_project();
        crash(&project, &DELETE, &format!("{place}=return(crash)"));
        assert_eq!(run_ids(&project), [Trace::id(3)]);
        project.ok(&DELETE);
        assert_only_theirs_went(&project);
    }
}

#[test]
fn prune_takes_the_scores_of_its_runs_and_old_ones_without_a_run() {
    let old = |trace: Trace| trace.starting(MONDAY_NS - 30 * DAY_NS);
    let project = Project::with(&spans([old(theirs(0)), old(anothers(1)), anothers(2)]));
    give(
        &project,
        &[
            ("trace_id", &Trace::id(0), NEW, MARK),
            ("conversation_id", &format!("chat-{MARK}"), NEW, ""),
            ("run_id", "never-came", OLD, MARK),
            ("conversation_id", "chat-8", OLD, "of a chat that stays"),
            ("run_id", &Trace::id(2), OLD, "of another run"),
            ("run_id", "job-8", NEW, "of a run to come"),
        ],
    );
    assert_eq!(project.json(&[&PRUNE[..], &["--dry-run"]].concat())["scores"], 3);
    assert!(has_score(&project, MARK));
    assert_has(&project.ok(&PRUNE), "and 3 scores.");
    assert!(!has_score(&project, MARK));
    for comment in ["of a chat that stays", "of another run", "of a run to come"] {
        assert!(has_score(&project, comment), "{comment}");
    }
}

#[test]
fn the_history_counts_a_pruned_runs_score_before_that_goes() {
    let project = Project::with(&anothers(0).starting(MONDAY_NS - 30 * DAY_NS).spans());
    project.write("tracemend.toml", "[scores.thumbs]\nbetter = 'high'\nfails_below = 1");
    give(&project, &[("run_id", &Trace::id(0), OLD, MARK)]);
    let metrics = project.ok(&["metrics"]);
    assert_has(&metrics, "tracemend_checked_runs{agent=\"helpdesk\",harness_version=\"v1\"} 1");
    project.ok(&PRUNE);
    assert_eq!(project.ok(&["metrics"]), metrics);
    assert_forgotten(&project);
}

#[test]
fn prune_keeps_an_old_score_while_damage_may_hide_its_run() {
    let project = Project::with(&anothers(2).spans());
    give(&project, &[("run_id", &Trace::id(2), OLD, "of a hidden run")]);
    let segment = files_holding(&project, "document 2").into_iter().find(|file| file.starts_with("writers"));
    std::fs::remove_file(project.path(".tracemend").join(segment.unwrap())).unwrap();
    assert_has(&project.error(&PRUNE), "is missing");
    assert!(has_score(&project, "of a hidden run"));
}
