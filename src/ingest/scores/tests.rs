//! From a file's bytes to what the store gives back.

use serde_json::{Value, json};

use super::*;
use crate::config::{Content, Privacy};
use crate::score::{Score, standing_scores};
use crate::store::Store;

struct Scored {
    store: Store,
    writer: ScoreWriter,
    _folder: tempfile::TempDir,
}

impl Scored {
    fn new(privacy: &Privacy) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_or_create(folder.path().to_str().unwrap()).unwrap();
        Self { writer: ScoreWriter::new(&store, privacy).unwrap(), store, _folder: folder }
    }

    fn send(&self, header: &str, rows: &str) -> Vec<Score> {
        let rows = read(format!("{header}\n{rows}"));
        assert_eq!(rows.refused, 0, "{:?}", rows.problems);
        self.writer.write(&rows.scores).unwrap();
        self.store.scores().unwrap().into_iter().map(|(_, score)| score).collect()
    }
}

fn read(file: impl AsRef<[u8]>) -> ScoreRows {
    read_score_file(file.as_ref()).unwrap()
}

/// Sends each batch of `value,id` pairs for one run and name. Gives the value that stands, and how many count.
fn after(batches: &[&[&str]]) -> (Value, usize) {
    let scored = Scored::new(&Privacy::default());
    let mut scores = Vec::new();
    for batch in batches {
        let rows: String = batch.iter().map(|row| format!("r1,thumbs,{row}\n")).collect();
        scores = scored.send("run_id,name,value,id", &rows);
    }
    let standing = standing_scores(scores.iter().collect(), Vec::new());
    (json!(standing.first().and_then(|score| score.value.as_ref())), scores.len())
}

#[test]
fn a_repeat_counts_once_and_undoes_no_correction() {
    assert_eq!(after(&[&["0"], &["0.0"]]), (json!(0), 1));
    assert_eq!(after(&[&["0"], &["1"], &["0"]]), (json!(1), 2));
    assert_eq!(after(&[&["0,a"], &["1,a"], &["0,a"]]), (json!(1), 1));
    assert_eq!(after(&[&["0,a", "1,a", "0,a"]]), (json!(1), 1));
    assert_eq!(after(&[&["0,a"], &["1,b"], &["0,c"]]), (json!(0), 3));
    assert_eq!(after(&[&["0"], &["null"], &["0"]]), (json!(null), 2));
}

#[test]
fn of_two_rows_the_later_wins_also_in_a_file_that_grows() {
    assert_eq!(after(&[&["0", "0", "1"]]), (json!(1), 2));
    assert_eq!(after(&[&["0", "1", "0"], &["0", "1", "0"]]), (json!(0), 3));
    assert_eq!(after(&[&["0"], &["0", "1"], &["0", "1", "0"]]), (json!(0), 3));
}

#[test]
fn row_numbers_as_ids_overwrite_no_other_runs_or_names_score() {
    let scored = Scored::new(&Privacy::default());
    assert_eq!(scored.send("id,run_id,name,value", "1,r1,tone,3\n1,r2,tone,4\n1,r1,thumbs,0").len(), 3);
}

#[test]
fn every_text_is_masked() {
    let scored = Scored::new(&Privacy { mask: vec![r"acct-\d+".into()], ..Privacy::default() });
    let header = "conversation_id,name,value,comment,author,id";
    scored.send(header, "acct-1,of acct-2,acct-3,about acct-4,acct-5,acct-6");
    let json = serde_json::to_string(&scored.store.scores().unwrap()).unwrap();
    assert!(!json.contains("acct-") && json.matches("[masked:").count() == 5, "{json}");
}

#[test]
fn without_content_only_numbers_and_one_word_labels_stay() {
    let scored = Scored::new(&Privacy { content: Content::None, ..Privacy::default() });
    let rows = "r1,tone,rude,said Oslo,ann\nr2,tone,my flight to Oslo\nr3,tone,我明天飞往奥斯陆的航班被取消了\nr1,tone,null,,bo";
    let scores = scored.send("run_id,name,value,comment,author", rows);
    let json = serde_json::to_string(&scores).unwrap();
    assert!(!["Oslo", "奥", "ann"].iter().any(|text| json.contains(text)), "{json}");
    let standing = standing_scores(vec![&scores[0], &scores[3]], Vec::new());
    assert_eq!(json!(standing[0].value), "rude");
}

#[test]
fn a_file_gives_the_same_scores_however_it_was_saved() {
    let clean = "run_id,name,value,comment\nr1,tone,0.5,\"Größe, \"\"so\"\"\nso\"\nr2,solved,true,\n";
    let expected = read(clean).scores;
    assert_eq!(json!([expected[0].value, expected[0].comment]), json!([0.5, "Größe, \"so\"\nso"]));
    let german = "Run ID; Name ;VALUE;Comment;\r\n;;;\r\nr1;tone;0,5;\"Größe, \"\"so\"\"\r\nso\";\r\n\r\nr2;solved;WAHR";
    let objects = [
        json!({"run_id": "r1", "name": "tone", "value": 0.5, "comment": "Größe, \"so\"\nso"}),
        json!({"run_id": "r2", "name": "solved", "value": true, "comment": null}),
    ];
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for file in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r").into(),
        format!("Reviews, week 52\n\n{clean}").into(),
        german.into(),
        format!("sep=;\r\n{german}").into(),
        utf16(format!("\u{feff}{}", german.replace(';', "\t"))),
        format!("\u{feff}{}\r\n\r\n{}", objects[0], objects[1]).into(),
        format!("{:#}\n{:#}", objects[0], objects[1]).into(),
        format!("{:#}", json!(objects)).into(),
    ] {
        let rows = read(&file);
        assert_eq!((&rows.scores, rows.refused), (&expected, 0), "{}", String::from_utf8_lossy(&file));
    }
}

#[track_caller]
fn check_problems(file: &[u8], kept: usize, expected: &[(usize, &str)]) {
    let rows = read(file);
    assert_eq!((rows.scores.len(), rows.refused), (kept, expected.len()), "{:?}", rows.problems);
    for (problem, (line, cause)) in rows.problems.iter().zip(expected) {
        assert!(problem.line == *line && problem.cause.contains(cause), "{problem:?}");
    }
}

#[test]
fn a_bad_row_is_named_with_its_line_and_the_rest_are_kept() {
    let csv =
        b"run_id,name,value,comment\r\n\r\nr1,a,1,\"two\r\nlines\"\r\n1.2E+31,a,1\r\nr3,a,1,Gr\xf6\xdfe\r\n\
        r4,a,\r\nr5,a,0,5,why\r\nr6,a,1\r\nr7,a,1,\"open\r\nr8,a,1\r\n";
    let causes = [(5, "lost digits"), (6, "UTF-8"), (7, "empty"), (8, "5 cells"), (10, "up to line 11")];
    check_problems(csv, 2, &causes);
    let line = |value: &str| format!("{{\"run_id\": \"r\", \"name\": \"a\", \"value\": {value}}}\n");
    let json = [line("1"), "\n".into(), line("NaN"), line("1e999"), "7\n".into(), line("2")].concat();
    check_problems(
        json.as_bytes(),
        2,
        &[(3, "not valid JSON"), (4, "out of range"), (5, "not a JSON object")],
    );
}

#[test]
fn a_broken_first_line_of_json_costs_only_itself() {
    check_problems(b"# export\n{\"run_id\": 1, \"name\": \"a\", \"value\": 1}", 1, &[(1, "not valid JSON")]);
}

#[test]
fn a_label_among_numbers_is_pointed_out() {
    let rows = read("run_id,name,value\nr1,stars,4\nr2,stars,n/a\nr1,tone,rude\n");
    assert_eq!(json!(rows.labels_among_numbers()), json!({"stars": "n/a"}));
}

#[test]
fn a_file_that_holds_no_scores_says_why() {
    for (file, cause) in [
        (" \n", "empty"),
        ("run_id;name;rating\nr1;a;1", "no column called value"),
        ("run_id,name,value,Value\n", "value twice"),
        ("r1,thumbs,1\n", "no header"),
        ("PK\x03\x04\0\0", "CSV UTF-8"),
    ] {
        let error = read_score_file(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
