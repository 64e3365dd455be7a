//! Text from traces stays text in every format.

use super::posting::webhook;
use super::{Traffic, healthy};
use crate::support::assert_has;
use crate::support::traces::Trace;

const TEXT: &str = "<img src=x>|[a](b)\n# h\u{1b}[2J<!channel>`";

#[test]
fn no_format_lets_markup_or_control_codes_through() {
    let (old, new) = (format!("1{TEXT}"), format!("2{TEXT}"));
    let run = |run: Trace, passed| {
        run.root("gen_ai.agent.name", TEXT).resource("vcs.ref.head.revision", TEXT).task(TEXT, passed)
    };
    let project = Traffic::default()
        .add(&old, -7, 9, |trace, _| healthy(run(trace, true).turn(&old, "{}", "").failing(TEXT)))
        .add(&new, 0, 9, |trace, _| healthy(run(trace, false).turn(&new, "{}", "").failing(TEXT)))
        .project();
    let (url, request) = webhook(&["200 OK"]);
    let report = |format| vec!["report", "--week", "2026-W52", "--format", format];
    let coloured = |args: &[&str]| {
        String::from_utf8(project.command(args).env("CLICOLOR_FORCE", "1").output().unwrap().stdout).unwrap()
    };
    for args in
        [vec!["findings"], vec!["findings", "tool-error"], vec!["compare", &old, &new], report("text")]
    {
        let text = coloured(&args);
        assert_has(&text, "<img src=x>");
        assert!(!text.contains("\u{1b}[2J") && !text.contains("\n# h"), "{text}");
    }
    let markdown =
        [report("md"), vec!["compare", &old, &new, "--format", "md"]].map(|args| project.ok(&args));
    let page = project.ok(&[report("html"), vec!["--webhook", &url]].concat());
    for text in markdown.iter().chain([&page, &request.join().unwrap().to_string()]) {
        assert_has(text, "&lt;img src=x&gt;");
        assert!(["<img", "<!channel", "\u{1b}", "\n# h"].iter().all(|part| !text.contains(part)), "{text}");
    }
    assert!(markdown.iter().all(|text| !text.contains("](") && !text.contains(";|")));
}
