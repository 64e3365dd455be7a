//! The report's releases: which versions are listed, and what each is compared with.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::traces::{MONDAY_NS, SECOND_NS, Span, Trace, attribute};
use crate::support::{Project, assert_has};

const HOUR_NS: u64 = 3_600 * SECOND_NS;

/// Runs, each in a trace of its own.
#[derive(Default)]
struct Traffic {
    spans: Vec<Span>,
}

impl Traffic {
    /// One run in each hour of these days, of which 0 is the Monday of the report's week.
    fn add(&mut self, version: &str, days: Range<i64>, work: impl Fn(Trace, i64) -> Trace) -> &mut Self {
        for hour in days.start * 24..days.end * 24 {
            let start_ns = MONDAY_NS.checked_add_signed(hour * HOUR_NS as i64).unwrap();
            let trace = Trace::new(self.spans.len() as u64, version).starting(start_ns);
            self.spans.extend(work(trace, hour.div_euclid(24)).spans());
        }
        self
    }

    fn project(&self) -> Project {
        Project::with(&self.spans)
    }
}

fn one_call(trace: Trace, _day: i64) -> Trace {
    trace.chat()
}

fn three_calls(trace: Trace, _day: i64) -> Trace {
    trace.chat().chat().chat()
}

fn report(project: &Project, options: &[&str]) -> Value {
    project.json(&[&["report", "--week", "2026-W52"], options].concat())
}

fn releases(project: &Project, options: &[&str]) -> Vec<Value> {
    report(project, options)["releases"].as_array().unwrap().clone()
}

#[track_caller]
fn only_release(project: &Project, options: &[&str]) -> Value {
    let mut releases = releases(project, options);
    assert_eq!(releases.len(), 1, "{releases:#?}");
    releases.remove(0)
}

fn summary(release: &Value) -> &str {
    release["summary"].as_str().unwrap()
}

fn verdict<'a>(release: &'a Value, metric: &str) -> &'a Value {
    let metrics = release["comparison"]["metrics"].as_array().unwrap();
    &metrics.iter().find(|found| found["name"] == metric).unwrap()["verdict"]
}

#[test]
fn an_outage_under_both_versions_is_not_blamed_on_the_canary() {
    let fails_this_week = |trace: Trace, day| trace.chat().root("harness.task.passed", day < 0);
    let project =
        Traffic::default().add("v1", -7..3, fails_this_week).add("v2", 0..3, fails_this_week).project();

    let release = only_release(&project, &[]);
    let comparison = &release["comparison"];
    assert_eq!((&comparison["baseline_ran"], &comparison["share"]), (&json!("beside"), &json!(0.5)));
    assert_eq!(comparison["baseline"]["compared_runs"], 72);
    assert_ne!(verdict(&release, "pass_rate"), "worse");
    assert_has(
        summary(&release),
        "v2 began on Monday 21 December and took 50% of helpdesk's runs while v1 ran",
    );
}

#[test]
fn a_cut_over_is_compared_with_the_last_week_of_the_version_before() {
    let revised = |trace: Trace, day| three_calls(trace, day).resource("vcs.ref.head.revision", "b2");
    let original = |trace: Trace, day| one_call(trace, day).resource("vcs.ref.head.revision", "a1");
    let mut traffic = Traffic::default();
    let project =
        traffic.add("v0", -12..-9, original).add("v1", -9..2, original).add("v2", 2..4, revised).project();

    let release = only_release(&project, &[]);
    let comparison = &release["comparison"];
    assert_eq!(comparison["baseline_ran"], "before");
    assert_eq!(comparison["baseline"]["harness_version"], "v1");
    assert_eq!(comparison["baseline"]["since"], "2026-12-15T23:00:00Z");
    assert_eq!(
        comparison["changes"],
        json!([{"what": "code revision", "baseline": ["a1"], "candidate": ["b2"]}])
    );
    assert_eq!(verdict(&release, "llm_calls"), "worse");
    for part in ["Wednesday 23 December", "48 runs", "v1 before it", "3.0 times as many model calls"] {
        assert_has(summary(&release), part);
    }
    for format in ["text", "md", "html"] {
        let shown = project.ok(&["report", "--week", "2026-W52", "--format", format]);
        assert_has(&shown, "3.0 times as many model calls");
    }
}

#[test]
fn a_version_is_compared_with_the_one_before_it_after_a_pause() {
    let project = Traffic::default().add("v1", -21..-20, one_call).add("v2", 0..1, one_call).project();
    assert_eq!(only_release(&project, &[])["comparison"]["baseline"]["compared_runs"], 24);

    let project = Traffic::default().add("v1", -91..-90, one_call).add("v2", 0..1, one_call).project();
    let release = only_release(&project, &[]);
    assert_eq!(release["comparison"], Value::Null);
    assert_has(summary(&release), "no earlier version has recent runs");
}

#[test]
fn a_first_version_and_one_that_began_earlier_are_no_releases() {
    let of_new_agent = |trace: Trace, _| trace.chat().root("gen_ai.agent.name", "billing");
    let mut traffic = Traffic::default();
    traffic.add("v1", -3..-2, one_call).add("v2", -2..1, one_call).add("v3", 0..1, of_new_agent);
    assert_eq!(releases(&traffic.project(), &[]), [] as [Value; 0]);
}

#[test]
fn of_many_releases_those_with_most_runs_are_compared() {
    let mut traffic = Traffic::default();
    traffic.add("v1", -1..7, one_call);
    for days in 1..=7 {
        traffic.add(&format!("lasts-{days}"), 7 - days..7, one_call);
    }
    let project = traffic.project();

    let listed =
        Vec::from_iter(releases(&project, &[]).iter().map(|release| release["harness_version"].clone()));
    assert_eq!(listed, ["lasts-7", "lasts-6", "lasts-5", "lasts-4", "lasts-3"]);
    assert_has(&project.ok(&["report", "--week", "2026-W52"]), "2 other releases");
    assert_eq!(only_release(&project, &["--harness-version", "lasts-1"])["runs"], 24);
}

#[test]
fn the_agent_and_the_query_choose_the_releases_and_their_runs() {
    let by_region = |trace: Trace, day| trace.chat().root("region", if day == 0 { "eu" } else { "us" });
    let of_billing = |trace: Trace, _| trace.chat().root("gen_ai.agent.name", "billing");
    let mut traffic = Traffic::default();
    traffic.add("v1", -1..3, by_region).add("v2", 0..3, by_region);
    let project = traffic.add("b1", -1..1, of_billing).add("b2", 1..2, of_billing).project();

    assert_eq!(releases(&project, &[]).len(), 2);
    assert_eq!(only_release(&project, &["--agent", "billing"])["harness_version"], "b2");
    let release = only_release(&project, &["--where", "attr.region:us"]);
    assert_eq!(release["began_at"], "2026-12-21T00:00:00Z");
    assert_eq!((&release["runs"], &release["comparison"]["baseline"]["runs"]), (&json!(48), &json!(48)));
}

#[test]
fn a_release_says_what_pruning_kept_from_being_compared() {
    let project = Traffic::default().add("v1", -2..1, one_call).add("v2", 1..3, three_calls).project();
    let after_pruning = |before| {
        project.ok(&["prune", "--before", before]);
        only_release(&project, &[])
    };
    assert_eq!(only_release(&project, &[])["notes"], json!([]));

    let release = after_pruning("2026-12-21");
    assert_eq!(release["comparison"]["baseline"]["runs"], 24);
    assert_has(summary(&release), "Some runs of that time have been pruned");
    assert_has(summary(&after_pruning("2026-12-22")), "the runs before it have been pruned");
    let release = after_pruning("2026-12-25");
    assert_eq!((&release["runs"], &release["comparison"]), (&json!(48), &Value::Null));
    assert_has(summary(&release), "its runs have been pruned");
}

#[test]
fn a_model_without_a_price_does_not_make_a_release_look_cheap() {
    let calling = |model: &'static str| {
        move |trace: Trace, _| {
            let values = [("gen_ai.operation.name", "chat"), ("gen_ai.request.model", model)];
            let mut attributes = Vec::from(values.map(|(key, value)| attribute(key, value)));
            attributes
                .extend(["input", "output"].map(|way| attribute(&format!("gen_ai.usage.{way}_tokens"), 100)));
            trace.step("chat", attributes)
        }
    };
    let project =
        Traffic::default().add("v1", -1..2, calling("gpt-4o")).add("v2", 0..2, calling("ours")).project();

    let release = only_release(&project, &[]);
    assert_eq!(verdict(&release, "cost"), "inconclusive");
    assert_has(summary(&release), "the model (from gpt-4o to ours)");
    assert_has(summary(&release), "There is no price for ours");
}

#[test]
fn a_version_name_stays_text_in_the_page() {
    let project = Traffic::default().add("v1", -1..1, one_call).add("<b>v2</b>", 0..1, one_call).project();
    let page = project.ok(&["report", "--week", "2026-W52", "--format", "html"]);
    assert_has(&page, "&lt;b&gt;v2&lt;/b&gt; began on Monday");
    assert!(!page.contains("<b>v2"));
}
