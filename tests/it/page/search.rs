//! The search box, the list of runs, groups and CSV.

use serde_json::{Value, json};

use super::html::{all, link, listed_runs, open_run, own_address, page, submit, words};
use super::{address, sample, saying};
use crate::support::traces::Trace;
use crate::support::{Project, assert_has};

const RUN: &str = "8dc23c020bfaadbfbcf524b68c4173ee";

#[test]
fn one_box_takes_an_id_a_query_or_plain_words() {
    let project = sample();
    let serving = project.serve(&[]);
    let typed = |text: &str| submit(&serving, "/", &[("where", text)]);
    for id in [RUN, &format!(" {RUN} "), &RUN[..12], "8dc23c…4173ee"] {
        assert_eq!(open_run(&typed(id)), RUN, "{id}");
    }
    assert_eq!(open_run(&page(&serving, &address("/run", &[("id", "8dc23c…4173ee")]))), RUN);
    assert_has(&typed("kettle-v2"), r#"class="exchange""#);
    assert_has(&typed("d5603e00ec"), "<h1>call-loop");
    for (text, leads_to) in [
        ("u7", "/runs?where=user%3Au7"),
        ("order-3 ", "/runs?where=task%3Aorder-3"),
        ("gift card", "/runs?where=gift+card"),
        ("8dc2", "/runs?where=8dc2"),
        ("Error: no (11:30", "/runs?where=%22Error%3A+no+%2811%3A30%22"),
        ("tool:refund", "/?where=tool%3Arefund"),
    ] {
        assert_eq!(own_address(&typed(text)), leads_to);
    }
    assert_has(&typed("zebra"), "No run matches.");

    assert_eq!(serving.get("/search?where=toool:refund", &[]).status, 400);
    for time in ["2026-12-24 18:00", "\"2026-12-24 18:00 UTC\"", "2026-12-24 18:00:00 UTC"] {
        assert_has(
            &submit(&serving, "/runs", &[("where", &format!("started_at:>={time} passed:*"))]),
            "<h1>3 runs</h1>",
        );
    }
    let unreadable = serving.get("/runs?where=Sorry:+no", &[]).text();
    assert_has(&page(&serving, &link(&unreadable, "Search for these very words")), "<h1>0 runs</h1>");
}

#[test]
fn a_row_and_its_run_mark_where_the_words_were_said() {
    let result = format!("{} a Gift card", "much else ".repeat(2_000));
    let run = saying(Trace::new(0, "v1"), "What do I own?", "Let me look.").tool("wallet", "{}", &result);
    let project = Project::with(&run.spans());
    let serving = project.serve(&[]);
    let list = page(&serving, "/runs?where=gift+-zebra+args:own+OR+look");
    assert_eq!(all("<mark>(.*?)</mark>", &list), ["look"]);
    let list = page(&serving, "/runs?where=gift");
    assert_has(&words(&list), "From wallet: …");
    let run = page(&serving, &link(&list, "What do I own?"));
    assert_has(&all("<summary>(.*?)</summary>", &run).concat(), "a <mark>Gift</mark> card");
}

#[test]
fn fields_and_the_selections_values_are_suggested() {
    let project = sample();
    let serving = project.serve(&[]);
    let suggested = |parameters: &str| serving.get(&format!("/suggest?{parameters}"), &[]).json();
    assert_eq!(suggested("typed=tier"), json!([{"text": "attr.customer.tier:", "hint": "field"}]));
    assert_eq!(suggested("typed=thum")[0]["text"], "score.thumbs:");
    assert_eq!(
        suggested("typed=model:&harness_version=v1"),
        json!([{"text": "model:gpt-4o-mini", "hint": "58 runs"}])
    );
    assert_eq!(suggested("typed=tool:PARC")[0], json!({"text": "tool:track_parcel", "hint": "6 runs"}));
    assert_eq!([suggested("typed=cost:"), suggested("typed=toool:")], [json!([]), json!([])]);
}

#[test]
fn the_lists_older_addresses_select_what_the_command_does() {
    let project = sample();
    let serving = project.serve(&[]);
    let listed = |address: &str| listed_runs(&page(&serving, address));
    let expected = |options: &[&str]| {
        let runs = project.json(&[&["runs"], options].concat())["runs"].take();
        Vec::from_iter(
            runs.as_array().unwrap().iter().rev().map(|run| run["run_id"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(Vec::from_iter((1..=3).flat_map(|page| listed(&format!("/runs?page={page}")))), expected(&[]));
    assert_eq!(listed("/runs?page=18446744073709551615"), listed("/runs?page=3"));
    let from_form =
        "/runs?where=&agent=&harness_version=v1&since=&finding=&task=&failed=true&utm_source=chat";
    assert_eq!(listed(from_form), expected(&["--harness-version", "v1", "--failed"]));
    let of_task = expected(&["--finding", "call-loop", "--task", "waiting-1"]);
    assert_eq!(listed("/runs?finding=call-loop&task=waiting-1&failed=false"), of_task);
}

#[test]
fn each_group_leads_to_just_its_runs() {
    let project = sample();
    let serving = project.serve(&[]);
    for by in ["attr.customer.tier,version", "score.thumbs", "day", "error", "passed"] {
        let html = page(&serving, &format!("/stats?by={by}&where=tool:refund+OR+tool:track_parcel"));
        let rows = all("<tr>(<td.*?)</tr>", &html);
        assert!(rows.len() > 1 && html.contains("<rect class=\"bar"), "{by}");
        for row in rows {
            let runs = page(&serving, &all(r#"href="([^"]*)""#, &row)[0]);
            assert_eq!(
                listed_runs(&runs).len().to_string(),
                all(r#"data-heading="runs">(\d+)"#, &row)[0],
                "{row}"
            );
        }
    }
}

fn rows_of(csv: &str) -> Vec<Value> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let headings = reader.headers().unwrap().clone();
    let row = |row: csv::StringRecord| Value::from_iter(headings.iter().zip(&row));
    reader.records().map(|record| row(record.unwrap())).collect()
}

#[test]
fn a_selection_and_its_groups_are_saved_as_csv_in_which_text_stays_text() {
    let risky = saying(Trace::new(0, "1.10"), "=HYPERLINK(\"x\",\n\"Käse\")", "No.")
        .root("zip", "01234")
        .root("debt", -5);
    let others = (1..60).flat_map(|number| Trace::new(number, "v2").chat().spans());
    let project = Project::with(&Vec::from_iter(risky.spans().into_iter().chain(others)));
    project.ok(&["score", &Trace::id(0), "tone", "-1", "--comment", "@all"]);
    let serving = project.serve(&[]);
    let rows = rows_of(&page(&serving, &link(&page(&serving, "/runs"), "CSV")));
    assert_eq!(rows.len(), 60);
    let cells = ["request", "harness_version", "attr.zip", "attr.debt", "score.tone", "comment.tone", "cost"];
    let expected = ["'=HYPERLINK(\"x\", \"Käse\")", "'1.10", "'01234", "-5", "-1", "'@all", ""];
    assert_eq!(cells.map(|heading| rows[59][heading].as_str().unwrap()), expected);

    let groups = page(&serving, &link(&page(&serving, "/stats?where=attr.debt:*"), "CSV"));
    assert_eq!(
        Vec::from_iter(rows_of(&groups).iter().map(|row| json!([row["version"], row["runs"]]))),
        [json!(["'1.10", "1"])]
    );
}
