//! Text terms, through the commands. The rules for each place and convention are tested in `src/search`.

use crate::support::Project;
use crate::support::traces::{Span, Trace};

fn two_runs() -> Vec<Span> {
    let first = Trace::new(1, "v1").turn("get_order", r#"{"order": 8841}"#, r#"{"name": "M\u00fcller"}"#);
    let second = Trace::new(2, "v1").turn("refund", r#"{"order": 2001}"#, "Denied: order 8841 is open");
    [first.chat().spans(), second.chat().spans()].concat()
}

#[track_caller]
fn check(project: &Project, query: &str, traces: &[u64]) {
    let answer = project.json(&["runs", &format!("--where={query}")]);
    let found: Vec<_> = answer["runs"].as_array().unwrap().iter().map(|run| run["run_id"].clone()).collect();
    assert_eq!(found, traces.iter().map(|number| Trace::id(*number)).collect::<Vec<_>>(), "{query}");
}

fn check_two_runs(project: &Project) {
    check(project, "8841", &[1, 2]);
    check(project, "args:8841", &[1]);
    check(project, r#"result:"denied: ORDER""#, &[2]);
    check(project, "MÜLLER", &[1]);
    check(project, "8841 -müller", &[2]);
    check(project, "tool:refund müller", &[]);
    check(project, "gen_ai", &[]);
}

#[test]
fn a_text_selects_the_runs_that_have_it() {
    check_two_runs(&Project::with(&two_runs()));
}

#[test]
fn a_span_can_be_found_as_soon_as_it_is_acknowledged() {
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&two_runs());
    check_two_runs(&project);
}

#[test]
fn without_content_no_run_has_a_text() {
    let project = Project::new();
    project.write("tracemend.toml", "[privacy]\ncontent = 'none'");
    project.import(&two_runs());
    check(&project, "8841", &[]);
    check(&project, "-8841", &[1, 2]);
}
