//! Exported tables and their shards.

use super::*;
use crate::support::traces::{DAY_NS, MONDAY_NS};
use crate::support::{assert_has, repository};

fn export(project: &Project, shard: &str) -> u64 {
    project.json(&["export", "--out", "tables", "--shard", shard])["runs"].as_u64().unwrap()
}

#[test]
fn shards_are_disjoint_complete_and_safe_to_retry() {
    // Runs of two traces, which came apart; and a few that only the norms of all the runs show to be odd.
    let part = |number| fruitless(number).resource("harness.run.id", format!("r{}", number / 2));
    let project = Project::with(&spans((0..60).step_by(2).map(part)));
    project.import(&spans((1..60).step_by(2).map(part)));
    project.import(&spans(
        (60..64).map(|number| Trace::new(number, "v1").starting(MONDAY_NS - number * DAY_NS).chat()),
    ));

    let counts: Vec<_> = (0..7).map(|index| export(&project, &format!("{index}/7"))).collect();
    assert_eq!((counts.iter().sum::<u64>(), export(&project, "3/7")), (34, counts[3]));
    assert!(counts.iter().all(|count| *count < 15), "{counts:?}");
    assert_eq!(files_under(&project.path("tables")).len(), 21);
    assert_eq!(project.json(&["runs", "--store", "tables"]), project.json(&["runs"]));
    assert_has(&project.ok(&["findings", "--store", "tables"]), "no-tool-use");
}

#[test]
fn commands_give_the_same_answers_from_tables_as_from_the_store() {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    (0..3).for_each(|index| _ = export(&project, &format!("{index}/3")));
    for command in [
        &["findings"][..],
        &["findings", "--since", "2026-12-23"],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52", "--format", "md"],
    ] {
        assert_eq!(
            project.ok(&[command, &["--store", "tables"]].concat()),
            project.ok(command),
            "{command:?}"
        );
    }
    assert_has(&project.error(&["show", "abcd", "--store", "tables"]), "have no spans");
}

#[test]
fn missing_and_mixed_shards_are_refused() {
    let project = Project::with(&spans((0..9).map(healthy)));
    export(&project, "0/3");
    export(&project, "2/3");
    assert_has(&project.error(&["findings", "--store", "tables"]), "--shard 1/3");
    assert_has(&project.error(&["export", "--out", "tables", "--shard", "0/2"]), "count runs twice");
    for (shard, reason) in [("3/3", "counts from 0"), ("0/0", "1 or more"), ("3", "I/N"), ("a/b", "I/N")] {
        assert_has(&project.error(&["export", "--out", "tables", "--shard", shard]), reason);
    }
}
