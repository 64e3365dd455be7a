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
    assert_eq!(files_under(&project.path("tables")).len(), 28);
    assert_eq!(project.json(&["runs", "--store", "tables"]), project.json(&["runs"]));
    assert_has(&project.ok(&["findings", "--store", "tables"]), "no-tool-use");
}

#[test]
fn commands_give_the_same_answers_from_tables_as_from_the_store() {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    for shard in ["0/3", "1/3", "2/3"] {
        project.ok(&["export", "--out", "tables", "--shard", shard, "--with-personal"]);
    }
    // Tables hold no text to quote.
    let answer = |args: &[&str]| {
        Vec::from_iter(
            project.ok(args).lines().filter(|line| !line.contains("One of the requests")).map(String::from),
        )
    };
    for command in [
        &["findings"][..],
        &["findings", "--since", "2026-12-23"],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52", "--format", "md"],
    ] {
        assert_eq!(answer(&[command, &["--store", "tables"]].concat()), answer(command), "{command:?}");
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

#[test]
fn runs_of_many_traces_spread_evenly_over_the_shards() {
    let part = |number| healthy(number).resource("harness.run.id", format!("r{}", number / 8));
    let project = Project::with(&spans((0..1_600).map(part)));
    let counts: Vec<_> = (0..4).map(|index| export(&project, &format!("{index}/4"))).collect();
    assert_eq!(counts.iter().sum::<u64>(), 200);
    assert!(counts.iter().all(|count| (30..70).contains(count)), "{counts:?}");
}

#[test]
fn a_run_keeps_its_shard_while_other_runs_arrive() {
    // These two ids have the same CRC-32, which is what the index knows of a run id.
    let run = |number, id: &str| healthy(number).resource("harness.run.id", id.to_owned());
    let project = Project::with(&spans([run(0, "plumless")]));
    let shards = || -> Vec<_> {
        let args =
            |shard: &str| project.json(&["export", "--out", "t", "--until", "2026-12-28", "--shard", shard]);
        (0..4).map(|index| args(&format!("{index}/4"))["runs"].clone()).collect()
    };
    let before = shards();
    project.import(&spans((1..40).map(|number| run(number, "buckeroo").starting(MONDAY_NS + 30 * DAY_NS))));
    assert_eq!(shards(), before);
    assert_eq!(before.iter().filter(|runs| **runs == 1).count(), 1);
}

#[test]
fn a_period_is_exported_whole_also_where_a_run_reaches_past_it() {
    let part = |number, day| {
        let trace = Trace::new(number, "v1").starting(MONDAY_NS + day * DAY_NS).chat();
        trace.resource("harness.run.id", format!("r{}", number % 10))
    };
    let project = Project::with(&spans((0..10).map(|number| part(number, 0))));
    project.import(&spans((15..25).map(|number| part(number, 2))));
    for (period, runs) in [(["--until", "2026-12-22"], 10), (["--since", "2026-12-22"], 0)] {
        let out = ["export", "--out", "tables", "--shard"];
        let shard = |shard| project.json(&[&out[..], &[shard], &period].concat())["runs"].as_u64().unwrap();
        assert_eq!(shard("0/2") + shard("1/2"), runs);
        if runs > 0 {
            assert_eq!(project.json(&["runs", "--store", "tables"]), project.json(&["runs"]));
        }
    }
}

#[test]
fn shards_with_different_filters_get_a_warning() {
    let project = Project::with(&spans((0..9).map(healthy)));
    export(&project, "0/2");
    project.ok(&["export", "--out", "tables", "--shard", "1/2", "--since", "2026-01-01"]);
    let warning = || project.run(&["runs", "--store", "tables"]).exits(0).stderr;
    assert_has(&warning(), "no filter and shard 1 with --since 2026-01-01T00:00:00Z");
    export(&project, "1/2");
    assert_eq!(warning(), "");
}

#[test]
fn tables_are_as_readable_as_any_other_new_file() {
    let project = Project::with(&spans([healthy(1)]));
    export(&project, "0/1");
    let permissions = |path: &Path| path.metadata().unwrap().permissions();
    let usual = permissions(&project.write("usual", ""));
    assert!(files_under(&project.path("tables")).iter().all(|table| permissions(table) == usual));
}

#[test]
fn a_shard_finds_the_norms_of_an_agent_that_is_rare_in_the_store() {
    let bare = |number| Trace::new(number, "v1").chat();
    let project = Project::with(&spans((100..16_200).map(|number| Trace::new(number, "v1"))));
    // Each way to name an agent gets a segment of its own. The last run of each lacks the usual tool call.
    let names: [fn(Trace) -> Trace; 3] = [
        |trace| trace.root("gen_ai.agent.name", "by-span"),
        |trace| trace.resource("gen_ai.agent.name", "by-resource"),
        |trace| trace.root("gen_ai.agent.name", "").resource("service.name", "by-service"),
    ];
    for (first, name) in (0..).step_by(10).zip(names) {
        project.import(&spans((first..first + 9).map(healthy).chain([bare(first + 9)]).map(name)));
    }
    export(&project, "0/2");
    export(&project, "1/2");
    let found = project.json(&["findings", "--min-runs", "1", "--store", "tables"]);
    assert_eq!(found, project.json(&["findings", "--min-runs", "1"]));
    let mut agents: Vec<_> =
        found["findings"].as_array().unwrap().iter().map(|found| found["agent"].as_str()).collect();
    agents.sort();
    assert_eq!(agents, ["by-resource", "by-service", "by-span"].map(Some));
}

#[test]
fn tables_take_no_spans_and_tell_of_shards_from_two_stores() {
    let (project, other) = (Project::with(&healthy(0).spans()), Project::with(&healthy(1).spans()));
    let tables = project.path("tables").display().to_string();
    project.run(&["export", "--out", &tables, "--shard", "0/2"]).exits(0);
    other.run(&["export", "--out", &tables, "--shard", "1/2"]).exits(0);
    assert!(project.run(&["runs", "--store", &tables]).stderr.contains("different stores"));
    project.write("more.pb", crate::support::traces::protobuf(&healthy(2).spans()));
    assert!(project.error(&["import", "more.pb", "--store", &tables]).contains("exported tables"));
}
