//! What release 0.1 stored still opens, and its JSON keeps every field. `tests/fixtures/README.md` lists the files.

use serde_json::Value;

use crate::support::{Project, repository};

/// These fields need only be there. All others must keep their value.
const MAY_DIFFER: &[&str] = &[
    // It holds digests under the store's own random key.
    "changes",
    // Release 0.1 claimed fixes on too few runs.
    "fixed_in",
    // It grouped findings by their steps alone, so a symptom at the end of a run stood by itself.
    "shown_with",
    // Explanations.
    "advice",
    "description",
    "finds",
    "help",
    "needs",
    "suggested_edit",
    "wrong_when",
];

/// `sample-traces`, as it was then.
const OLD_SAMPLE: &str = "tests/fixtures/release-0.1/traces";

fn released(folder: &str) -> Project {
    let project = Project::new();
    project.copy_in(&format!("tests/fixtures/release-0.1/{folder}"), folder);
    project
}

/// Asserts that the command's JSON has all that 0.1 answered. It may have more.
#[track_caller]
fn assert_answers(project: &Project, command: &str, answer: &str) {
    let path = repository(&format!("tests/fixtures/release-0.1/answers/{answer}.json"));
    let old: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let new = project.json(&command.split(' ').collect::<Vec<_>>());
    let mut differences = Vec::new();
    find_differences(&old, &new, "", &mut differences);
    assert!(differences.is_empty(), "tracemend {command}\n{}", differences.join("\n"));
}

fn find_differences(old: &Value, new: &Value, path: &str, found: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                match new.get(key) {
                    None => found.push(format!("{path}/{key} is gone")),
                    Some(_) if MAY_DIFFER.contains(&key.as_str()) => {}
                    Some(new) => find_differences(old, new, &format!("{path}/{key}"), found),
                }
            }
        }
        // Scripts find a metric by its name, so there may be more of them.
        (Value::Array(old), Value::Array(new)) if path.ends_with("/metrics") && old.len() < new.len() => {
            for old in old {
                let same = new.iter().find(|new| new["name"] == old["name"]).unwrap_or(&Value::Null);
                find_differences(old, same, &format!("{path}/{}", old["name"]), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if new.iter().any(is_of_newer_kinds) => {
            let known = Value::from_iter(new.iter().filter(|new| !is_of_newer_kinds(new)).cloned());
            find_differences(&old.clone().into(), &known, path, found);
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (at, (old, new)) in old.iter().zip(new).enumerate() {
                find_differences(old, new, &format!("{path}/{at}"), found);
            }
        }
        // The order of a sum may change its last digit.
        (Value::Number(old), Value::Number(new)) if is_near(old.as_f64().unwrap(), new.as_f64().unwrap()) => {
        }
        _ if old == new => {}
        _ => found.push(format!("{path} was {old}, and is {new}")),
    }
}

/// An explanation, a series, a blind spot or a kind's name that is only about kinds which 0.1 did not have.
fn is_of_newer_kinds(item: &Value) -> bool {
    const NEWER: [&str; 6] = [
        "invented-argument",
        "unbacked-claim",
        "repeated-action",
        "skipped-action",
        "unusual-action",
        "needless-question",
    ];
    let is_newer = |kind: &Value| NEWER.iter().any(|newer| kind == newer);
    let is_only_blind_to_those = item["missing"] == serde_json::json!([])
        && item["kinds"].as_array().is_some_and(|kinds| kinds.iter().all(is_newer));
    [item, &item["kind"], &item["labels"]["kind"]].into_iter().any(is_newer) || is_only_blind_to_those
}

fn is_near(old: f64, new: f64) -> bool {
    (old - new).abs() <= 1e-12 * old.abs()
}

#[test]
fn every_command_still_answers_on_the_sample() {
    let project = Project::new();
    project.ok(&["import", &repository(OLD_SAMPLE)]);
    project.copy_in("src/demo/harness", "harness");
    for (command, answer) in [
        ("runs", "runs"),
        ("findings", "findings"),
        ("findings call-loop", "finding"),
        ("show 34b93ecf2027", "show"),
        ("explain", "explain"),
        ("compare v1 v2", "compare"),
        ("report --week 2026-W52", "report"),
        ("metrics", "metrics"),
        ("doctor", "doctor"),
        ("prune --before 2026-12-22 --dry-run", "prune"),
        ("export --out tables", "export"),
        ("propose harness --finding repeated-empty-retrieval", "propose"),
    ] {
        assert_answers(&project, command, &format!("sample/{answer}"));
    }
}

#[test]
fn a_store_keeps_its_history_and_its_log() {
    let project = released("store");
    let check = || {
        assert_answers(&project, "runs --store store", "store/runs");
        assert_answers(&project, "findings --store store", "store/findings");
        assert_answers(&project, "report --week 2026-W52 --store store", "store/report");
        assert_answers(&project, "metrics --store store", "store/metrics");
    };
    check();
    // A writer takes the log over, and writes it in today's format.
    project.ok(&["import", &repository(&format!("{OLD_SAMPLE}/v2.jsonl.gz")), "--store", "store"]);
    check();
}

#[test]
fn a_day_that_was_pruned_then_ties_the_findings_that_shared_a_step() {
    let project = released("store");
    let check = || {
        let report =
            project.json(&["report", "--store", "store", "--since", "2026-12-21", "--until", "2026-12-22"]);
        let problems = report["problems"].as_array().unwrap();
        // Six empty searches ended in a dead end, and one of those runs passed.
        let searching = problems.iter().find(|problem| problem["finding"] == "9e66f6c8d4").unwrap();
        assert_eq!((&searching["symptoms"][0], &searching["harmed_runs"]), (&"86ca1d85d0".into(), &5.into()));
        assert!(problems.iter().all(|problem| problem["finding"] != "86ca1d85d0"));
    };
    check();
    project.ok(&["prune", "--before", "2026-12-30", "--store", "store"]);
    check();
}

#[test]
fn spans_that_were_stored_before_get_their_users_attributes_and_scores() {
    let project = released("store-with-users");
    let runs = |query| {
        let answer = project.json(&["runs", "--store", "store-with-users", "--where", query]);
        answer["runs"].as_array().unwrap().clone()
    };
    assert_eq!(runs("user:u7 attr.customer.tier:gold attr.region:uk").len(), 4);
    let rated = runs("score.thumbs:1");
    assert_eq!((rated.len(), &rated[0]["run_id"]), (1, &"8dc23c020bfaadbfbcf524b68c4173ee".into()));

    project.ok(&["delete", "--store", "store-with-users", "--where", "score.thumbs:1", "--yes"]);
    assert_eq!(runs("user:u7").len(), 3);
}

#[test]
fn an_export_still_gives_the_same_answers() {
    let project = released("export");
    assert_answers(&project, "runs --store export", "sample/runs");
    assert_answers(&project, "findings --store export", "sample/findings");
    assert_answers(&project, "report --week 2026-W52 --store export", "sample/report");
}

#[test]
fn evidence_still_verifies() {
    assert_answers(&released("evidence"), "verify evidence", "evidence/verify");
}

#[test]
fn an_export_keeps_every_column_with_its_type() {
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let project = released("export");
    project.ok(&["import", &repository(OLD_SAMPLE)]);
    project.ok(&["export", "--out", "today"]);
    for table in ["runs", "steps", "hits"] {
        let [old, new] = ["export", "today"].map(|folder| {
            let path =
                std::fs::read_dir(project.path(folder).join(table)).unwrap().next().unwrap().unwrap().path();
            let file = SerializedFileReader::new(std::fs::File::open(path).unwrap()).unwrap();
            file.metadata().file_metadata().schema().get_fields().to_vec()
        });
        let lost: Vec<_> = old.iter().filter(|column| !new.contains(column)).collect();
        assert!(old.len() > 4 && lost.is_empty(), "{table}: {lost:#?}");
    }
}
