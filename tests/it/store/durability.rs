//! Nothing acknowledged is lost or doubled.

use std::sync::atomic::{AtomicU64, Ordering};

use super::*;
use crate::support::{Output, assert_has, eventually};

const CRASHED: Option<i32> = None;

#[test]
fn kill_9_under_load_loses_no_acknowledged_span_and_tears_no_request() {
    let project = Project::new();
    let (next, mut acknowledged) = (AtomicU64::new(0), Vec::new());
    for round in 1..=3 {
        let serving = project.serve(&[]);
        let send_until_killed = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let is_acknowledged = |number: &u64| {
                serving.try_send(&healthy(*number).spans()).is_ok_and(|reply| reply.status == 200)
            };
            numbers.take_while(is_acknowledged).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let senders: Vec<_> = (0..4).map(|_| scope.spawn(send_until_killed)).collect();
            eventually("there is load", || next.load(Ordering::Relaxed) > round * 100);
            serving.kill();
            acknowledged.extend(senders.into_iter().flat_map(|sender| sender.join().unwrap()));
        });
        serving.wait();
        let stored = stored(&project);
        assert!(whole(acknowledged.iter().copied()).iter().all(|run| stored.binary_search(run).is_ok()));
        assert!(stored.iter().all(|(_, spans)| *spans == 4));
    }
    assert!(acknowledged.len() >= 280, "{}", acknowledged.len());
}

#[test]
fn a_crash_around_the_sync_is_never_acknowledged_and_the_retry_counts_once() {
    for place in ["log-write", "log-before-sync", "log-after-sync"] {
        let project = Project::new();
        let serving =
            project.serve_with_env(&[], &[("FAILPOINTS", &format!("{place}=1*off->return(crash)"))]);
        serving.send(&healthy(0).spans());
        assert!(serving.try_send(&healthy(1).spans()).is_err(), "{place}");
        assert_eq!(serving.wait().status, CRASHED);

        let serving = project.serve(&[]);
        serving.send(&healthy(1).spans());
        serving.stop();
        assert_eq!(stored(&project), whole(0..2), "{place}");
    }
}

#[test]
fn a_crash_on_either_side_of_a_publish_loses_and_doubles_nothing() {
    let places = [
        "flush-before-segment",
        "flush-before-publish",
        "flush-after-publish",
        "compact-before-publish",
        "compact-after-publish",
    ];
    for place in places {
        let project = Project::new();
        // The fourth segment sets off a merge.
        (0..3).for_each(|number| drop(project.import(&healthy(number).spans())));
        let serving = project.serve_with_env(&[], &[("FAILPOINTS", &format!("{place}=return(crash)"))]);
        serving.send(&healthy(3).spans());
        rustix::process::kill_process(
            rustix::process::Pid::from_raw(serving.pid() as i32).unwrap(),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        assert_eq!(serving.wait().status, CRASHED, "{place}");
        assert_eq!(stored(&project), whole(0..4), "{place}");

        project.serve(&[]).stop();
        assert_eq!(stored(&project), whole(0..4), "{place}");
        assert_eq!((files(&project, "parquet").len(), files(&project, "log").len()), (1, 0), "{place}");
    }
}

#[test]
fn a_full_disk_gets_503_and_the_collector_recovers_by_itself() {
    for place in ["log-write", "log-before-sync"] {
        let project = Project::new();
        let serving =
            project.serve_with_env(&[], &[("FAILPOINTS", &format!("{place}=1*off->2*return->off"))]);
        serving.send(&healthy(0).spans());
        let refused = serving.try_send(&healthy(1).spans()).unwrap();
        assert_eq!(refused.status, 503, "{place}");
        assert!(refused.header("retry-after").is_some());

        eventually("it is healthy again, with no request to tell it", || {
            serving.get("/healthz", &[]).status == 200
        });
        serving.send(&healthy(1).spans());
        serving.stop();
        assert_eq!(stored(&project), whole(0..2), "{place}");
    }
}

#[test]
fn while_segments_cannot_be_written_spans_wait_in_the_log_up_to_the_limit() {
    let project = Project::new();
    let serving =
        project.serve_with_env(&["--spool-limit", "8KiB"], &[("FAILPOINTS", "flush-before-segment=return")]);
    let accepted = (0..100)
        .take_while(|number| serving.try_send(&healthy(*number).spans()).unwrap().status == 200)
        .count() as u64;
    assert!((2..20).contains(&accepted), "{accepted}");
    assert_eq!(serving.try_send(&healthy(accepted).spans()).unwrap().status, 503);
    assert_eq!(stored(&project), whole(0..accepted));
    serving.kill();
    assert_has(&serving.wait().stderr, "--spool-limit");

    let serving = project.serve(&["--spool-limit", "8KiB"]);
    eventually("it has caught up", || serving.try_send(&healthy(accepted).spans()).unwrap().status == 200);
    assert_eq!(stored(&project), whole(0..=accepted));
}

#[test]
fn an_import_that_cannot_flush_fails_and_the_next_one_finishes_its_work() {
    let project = Project::with(&healthy(0).spans());
    project.write("in.pb", crate::support::traces::protobuf(&healthy(1).spans()));
    let failed =
        Output::of(project.command(&["import", "in.pb"]).env("FAILPOINTS", "flush-before-publish=return"));
    assert_has(&failed.exits(2).stderr, "takes them over");
    project.ok(&["import", "in.pb"]);
    assert_eq!(stored(&project), whole(0..2));
    assert_eq!((files(&project, "parquet").len(), files(&project, "log").len()), (2, 0));
}
