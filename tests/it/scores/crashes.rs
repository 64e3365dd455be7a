//! An acknowledged score survives.

use super::*;

fn count(project: &Project) -> usize {
    shown(project)[0].as_object().unwrap().len()
}

#[test]
fn two_collectors_lose_nothing_when_they_are_killed() {
    let project = two_runs();
    let collectors = [project.serve(&[]), project.serve(&[])];
    std::thread::scope(|scope| {
        for sender in 0..4 {
            let serving = &collectors[sender % 2];
            scope.spawn(move || {
                for number in sender * 30..(sender + 1) * 30 {
                    assert_eq!(post(serving, &numbered(number)).status, 200);
                }
            });
        }
    });
    collectors.iter().for_each(Serving::kill);
    assert_eq!(count(&project), 120);
}

#[test]
fn a_crash_in_the_middle_of_a_merge_loses_and_doubles_nothing() {
    let project = two_runs();
    let serving = project.serve(&[]);
    for number in 0..31 {
        post(&serving, &numbered(number));
    }
    let mut last = project.command(&["score", "ticket-1", "last", "1"]);
    assert_eq!(Output::of(last.env("FAILPOINTS", "scores-merged=return(crash)")).status, None);
    assert_eq!(count(&project), 32);
    post(&serving, &numbered(31));
    assert_eq!(count(&project), 33);
    assert_eq!(project.read(".tracemend/scores/level-0").matches("\"check-7\"").count(), 1);
    assert_eq!(std::fs::read_dir(project.path(".tracemend/scores/new")).unwrap().count(), 0);
}

#[test]
fn a_full_disk_is_no_200_and_the_sender_may_try_again() {
    let project = two_runs();
    let serving = project.serve_with_env(&[], &[("FAILPOINTS", "scores-write=1*return->off")]);
    let refused = post(&serving, &numbered(1));
    assert_eq!((refused.status, refused.header("retry-after"), count(&project)), (503, Some("1"), 0));
    assert_eq!((post(&serving, &numbered(1)).status, count(&project)), (200, 1));
}
