//! The Monday report on a made-up support service, which `support_service.py` runs through Pydantic AI.
//!
//! The truth beside its traces comes from the service's schedule, and owes nothing to tracemend.

mod releases;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Output, Project, assert_has, python, repository};

const WEEK: [&str; 3] = ["report", "--week", "2026-W52"];

/// Of the last week.
#[derive(Deserialize)]
struct Truth {
    runs: u64,
    v2_runs: u64,
    enterprise_runs: usize,
    empty_search_runs: u64,
    /// They got a thumb up, and their giving up is in a language that cannot be read. So they count as unharmed.
    empty_search_excused: u64,
    retried_order_runs: u64,
    english_gave_up_runs: u64,
    german_gave_up_runs: u64,
    italian_runs: u64,
    /// In order of time.
    outage: Vec<OutageRun>,
}

#[derive(Deserialize)]
struct OutageRun {
    trace_id: String,
    weekday: String,
    version: String,
    user_id: String,
    question: String,
}

/// The report on the last week as JSON and as text, the runs that its first concentration selects, and the truth.
struct Case {
    truth: Truth,
    report: Value,
    text: String,
    concentrated_runs: Vec<Value>,
}

/// An import and a report take seconds, so the tests share them.
static RECORDED: LazyLock<Case> = LazyLock::new(|| Case::recorded(&[]));

impl Case {
    fn recorded(import_options: &[&str]) -> Self {
        let file = |name| repository(&format!("tests/it/monday/recording/{name}"));
        Self::of(&Project::new(), &file("traces.pb.zst"), &file("traces.truth.json"), import_options)
    }

    fn generated(seed: u64) -> Self {
        let project = Project::new();
        let path = |name| project.path(name).to_str().unwrap().to_owned();
        let script = repository("tests/it/monday/support_service.py");
        Output::of(Command::new(python()).args([&script, &path("traces.pb"), "--seed", &seed.to_string()]))
            .exits(0);
        Self::of(&project, &path("traces.pb"), &path("traces.truth.json"), &[])
    }

    fn of(project: &Project, traces: &str, truth: &str, import_options: &[&str]) -> Self {
        project.write("tracemend.toml", include_str!("tracemend.toml"));
        project.ok(&[&["import", traces], import_options].concat());
        let mut case = Self {
            truth: serde_json::from_slice(&std::fs::read(truth).unwrap()).unwrap(),
            report: project.json(&WEEK),
            text: project.ok(&WEEK),
            concentrated_runs: Vec::new(),
        };
        if let Some(query) =
            case.finding(&case.problems()[0]["finding"])["concentration"][0]["where"].as_str()
        {
            let runs = project.json(&["runs", "--where", query, "--since", "2026-12-21"]);
            case.concentrated_runs = list(&runs["runs"]).to_vec();
        }
        case
    }

    fn problems(&self) -> &[Value] {
        list(&self.report["problems"])
    }

    #[track_caller]
    fn finding(&self, id: &Value) -> &Value {
        list(&self.report["findings"]).iter().find(|finding| finding["id"] == *id).unwrap()
    }

    #[track_caller]
    fn finding_of_kind(&self, kind: &str) -> &Value {
        list(&self.report["findings"]).iter().find(|finding| finding["kind"] == kind).unwrap()
    }

    fn check_all(&self) {
        self.check_outage_leads();
        self.check_causes_and_symptoms();
        self.check_concentration();
        self.check_release();
        self.check_languages();
        self.check_request_is_quoted();
        self.check_silent_agent_is_absent();
    }

    fn check_outage_leads(&self) {
        let (problem, outage) = (&self.problems()[0], &self.truth.outage);
        let users = BTreeSet::from_iter(outage.iter().map(|run| &run.user_id)).len();
        let summary = string(&problem["summary"]);
        assert_has(summary, &format!("Since {}", outage[0].weekday));
        assert_has(summary, &format!("{0} of {0}, {users} users", outage.len()));
        for part in ["get_invoice", "enterprise", "billing service"] {
            assert_has(summary, part);
        }
        let has_both_versions = outage.iter().any(|run| run.version != outage[0].version);
        assert_eq!(summary.contains("both versions"), has_both_versions, "{summary}");
        let harmed_users = BTreeSet::from_iter(self.truth.outage.iter().map(|run| &run.user_id));
        assert_eq!(problem["harmed_users"], harmed_users.len());

        let at = |part| self.text.find(part).unwrap_or_else(|| panic!("no {part} in:\n{}", self.text));
        assert!(at("get_invoice") < at("search_help"), "{}", self.text);
    }

    /// The summary holds for all the runs, so it has the error's template. The example has the error itself.
    fn check_status_is_named(&self) {
        assert_has(string(&self.problems()[0]["summary"]), "HTTP 5xx");
        assert_has(string(&self.problems()[0]["error"]), "HTTP 500");
    }

    /// The outage, then the steady harm, and then the waste. Nothing else is a problem.
    fn check_causes_and_symptoms(&self) {
        let outline = |problem: &Value| {
            let cause = self.finding(&problem["finding"]);
            let tool =
                cause["subject"].as_str().and_then(|subject| subject.split(':').next()).unwrap_or_default();
            format!(
                "{} {tool}: {} runs, {} harmed",
                string(&cause["kind"]),
                problem["runs"],
                problem["harmed_runs"]
            )
        };
        let truth = &self.truth;
        let expected = [
            format!("tool-error get_invoice: {} runs, {} harmed", truth.outage.len(), truth.outage.len()),
            format!(
                "repeated-empty-retrieval search_help: {} runs, {} harmed",
                truth.empty_search_runs,
                truth.empty_search_runs - truth.empty_search_excused
            ),
            format!("tool-error get_order: {} runs, 0 harmed", truth.retried_order_runs),
        ];
        let (judged_badly, others): (Vec<_>, Vec<_>) =
            self.problems().iter().map(outline).partition(|line| line.starts_with("task-failed"));
        // The scripted model says that it has sent an invoice, and the agent has no tool that could.
        let (claims, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|line| line.starts_with("unbacked-claim"));
        assert_eq!((others, claims.len()), (expected.to_vec(), 1));
        // A few customers give a thumb down to a good answer, and nothing explains those runs.
        assert!(judged_badly.len() <= 1);

        let gave_up = &self.finding_of_kind("gave-up")["id"];
        let explains_it = |problem: &&Value| list(&problem["symptoms"]).contains(gave_up);
        assert_eq!(self.problems().iter().filter(explains_it).count(), 2);
    }

    fn check_concentration(&self) {
        assert_eq!(self.concentrated_runs.len(), self.truth.enterprise_runs);
        assert!(self.concentrated_runs.iter().all(|run| run["attributes"]["customer.tier"] == "enterprise"));

        // The model goes with the version, so to blame one is to blame the other.
        for finding in list(&self.report["findings"]) {
            for concentration in list(&finding["concentration"]) {
                let query = string(&concentration["where"]);
                assert!(!query.contains("version:") && !query.contains("model:"), "{finding:#}");
            }
        }
        for blame in ["in v2", "roll it back"] {
            assert!(!self.text.contains(blame), "{blame} in:\n{}", self.text);
        }
    }

    fn check_release(&self) {
        let [release] = list(&self.report["releases"]) else { panic!("{:#}", self.report["releases"]) };
        assert_eq!(
            (string(&release["harness_version"]), &release["runs"]),
            ("v2", &self.truth.v2_runs.into())
        );
        let summary = string(&release["summary"]);
        for part in
            ["Monday 21 December", "v1 ran beside it", "from gpt-4o-mini to gpt-4.1", "the instructions"]
        {
            assert_has(summary, part);
        }
        // The prices are 13.3 times as high, and the two versions' chats are not quite as long as each other.
        let times = Regex::new(r"A run costs (\d+) times as much").unwrap().captures(summary).unwrap();
        assert!((11..=16).contains(&times[1].parse::<u32>().unwrap()), "{summary}");

        let is_clear = |metric: &&Value| metric["verdict"] == "worse" || metric["verdict"] == "better";
        let clear = list(&release["comparison"]["metrics"]).iter().filter(is_clear);
        assert_eq!(Vec::from_iter(clear.map(|metric| string(&metric["name"]))), ["cost"]);
        assert_has(&self.text, summary);
    }

    fn check_languages(&self) {
        let (gave_up, truth) = (self.finding_of_kind("gave-up"), &self.truth);
        assert_eq!(gave_up["runs"], truth.english_gave_up_runs + truth.german_gave_up_runs);
        assert_eq!(gave_up["eligible_runs"], truth.runs - truth.italian_runs);
        let counted = Regex::new(&format!(r"\b{} (runs|replies)\b.*language", truth.italian_runs)).unwrap();
        assert!(counted.is_match(&self.text), "{}", self.text);
    }

    fn check_request_is_quoted(&self) {
        let problem = &self.problems()[0];
        let example = self.truth.outage.iter().find(|run| problem["example"] == *run.trace_id).unwrap();
        assert_eq!(problem["request"], *example.question);
        assert_has(&self.text, &example.question);
    }

    fn check_silent_agent_is_absent(&self) {
        for shown in [&self.report.to_string(), &self.text] {
            assert!(!shown.contains("newsletter") && !shown.contains("list_offers"), "{shown}");
        }
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn string(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn the_report_opens_with_the_outage() {
    // What makes the case hard: it starts under the new version, which most of it is not under.
    let outage = &RECORDED.truth.outage;
    assert_eq!((outage[0].weekday.as_str(), outage[0].version.as_str()), ("Tuesday", "v2"));
    assert!(outage.iter().filter(|run| run.version == "v1").count() * 2 > outage.len());
    RECORDED.check_outage_leads();
}

#[test]
fn the_outage_names_the_status_that_the_service_answered() {
    RECORDED.check_status_is_named();
}

#[test]
fn giving_up_is_a_symptom_and_harm_comes_before_waste() {
    RECORDED.check_causes_and_symptoms();
}

#[test]
fn the_outage_concentrates_in_enterprise_runs_and_no_version_is_blamed() {
    RECORDED.check_concentration();
}

#[test]
fn the_release_names_the_new_model_and_its_cost() {
    RECORDED.check_release();
}

#[test]
fn german_replies_are_judged_and_italian_ones_counted() {
    RECORDED.check_languages();
}

#[test]
fn a_customers_request_is_quoted() {
    RECORDED.check_request_is_quoted();
}

#[test]
fn an_agent_that_went_silent_months_ago_is_absent() {
    RECORDED.check_silent_agent_is_absent();
}

#[test]
fn without_content_the_outage_still_leads_and_no_request_is_quoted() {
    let case = Case::recorded(&["--content", "none"]);
    assert_has(string(&case.problems()[0]["summary"]), "get_invoice");
    assert_eq!(case.problems()[0]["harmed_runs"], case.truth.outage.len());
    assert!(case.problems().iter().all(|problem| problem["request"].is_null()));
    assert!(case.truth.outage.iter().all(|run| !case.text.contains(&run.question)), "{}", case.text);
    case.check_release();
}

#[test]
#[ignore = "needs Python with .ci/requirements.txt"]
fn the_report_holds_for_other_seeds() {
    // With the first seed, all of the outage's runs happen to be under v2.
    let cases = [1, 2, 3].map(Case::generated);
    cases.iter().for_each(Case::check_all);
    cases.iter().for_each(Case::check_status_is_named);
}
