//! A deletion that is killed halfway is finished by the next `delete` or `prune`.

use super::*;

const PLACES: [&str; 9] = [
    "delete-after-plan=return(crash)",
    "prune-before-publish=return(crash)",
    "prune-after-publish=return(crash)",
    "prune-before-publish=1*off->return(crash)",
    "delete-after-retiring-orphans=return(crash)",
    "delete-after-segments=return(crash)",
    "delete-after-scores=return(crash)",
    "delete-before-cache=return(crash)",
    "delete-before-end=return(crash)",
];

/// The run's root, which alone names its user, lies in the first segment, and its steps in the second.
fn project_with_split_run() -> Project {
    let mut steps = theirs(0).spans();
    let root = steps.split_off(steps.len() - 1);
    let project = Project::with(&[root, anothers(1).spans()].concat());
    project.import(&[steps, anothers(2).spans()].concat());
    project
}

#[test]
fn the_same_command_finishes_it() {
    for place in PLACES {
        let project = project_with_split_run();
        let others = shown(&project, &[1, 2]);
        crash(&project, &DELETE, place);
        assert_eq!(shown(&project, &[1, 2]), others, "{place}");
        let [plan] = &files_under(&project.path(".tracemend/deletions"))[..] else { panic!("{place}") };
        let plan = std::fs::read_to_string(plan).unwrap();
        assert!([MARK, "u7", &Trace::id(0)].iter().all(|text| !plan.contains(text)), "{plan}");

        let deleted = project.json(&DELETE);
        let runs = ["runs", "earlier_runs"].map(|field| deleted[field].as_u64().unwrap());
        assert_eq!(runs[0] + runs[1], 1, "{place}");
        assert_eq!(files_holding(&project, MARK), [""; 0], "{place}");
        assert_forgotten(&project);
        assert_eq!(shown(&project, &[1, 2]), others, "{place}");
    }
}

#[test]
fn a_run_that_no_longer_matches_is_finished_and_said_to_be() {
    let project = project_with_split_run();
    crash(&project, &DELETE, "prune-after-publish=return(crash)");
    assert_eq!((project.json(&COUNT)["runs"].clone(), run_ids(&project).len()), (json!(0), 3));
    assert_has(&project.ok(&DELETE), "Deleted 1 run of an unfinished deletion.");
}

#[test]
fn a_prune_finishes_it_and_keeps_the_run_out_of_the_history() {
    for (before, stored) in [("2020-01-01", 2), ("2027-01-01", 0)] {
        let project = project_with_split_run();
        crash(&project, &DELETE, "prune-after-publish=return(crash)");
        project.ok(&["prune", "--before", before]);
        assert_forgotten(&project);
        assert_eq!(run_ids(&project).len(), stored);
        assert_eq!(project.json(&["report", "--week", "2026-W52"])["runs"], 2);
    }
}
