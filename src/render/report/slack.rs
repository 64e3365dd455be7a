//! The report's opening, as a message for Slack's incoming webhooks.

use serde_json::{Value, json};

use super::sections::{next_steps, sections, summary};
use super::sentences::{name, story, title};
use crate::analysis::report::Report;
use crate::render::escape::escape_controls;
use crate::service::wording::clip;

const MOST_LINES: usize = 3;
/// Slack's limits, in characters.
const HEADER_LIMIT: usize = 150;
const SECTION_LIMIT: usize = 3000;

/// Text from traces goes only into `plain_text` blocks, where it can neither format, link nor notify.
pub fn slack(report: &Report) -> Value {
    let block = |kind: &str, text: String| json!({ "type": kind, "text": { "type": "plain_text", "text": text, "emoji": false } });
    let list = |heading: &str, lines: Vec<String>| {
        let line = |line: &String| format!("\n• {}", escape(line, SECTION_LIMIT / (MOST_LINES + 2)));
        block(
            "section",
            heading.to_string() + &lines.iter().take(MOST_LINES + 1).map(line).collect::<String>(),
        )
    };
    let heading = escape(&title(report), HEADER_LIMIT);
    let mut blocks = vec![block("header", heading.clone()), block("section", summary(report))];
    for section in sections(report).iter().filter(|section| !section.problems.is_empty()) {
        let mut lines = Vec::new();
        for group in section.problems.iter().take(MOST_LINES) {
            lines.push(format!("{}: {}", name(group.leader).text(), story(group.leader)));
        }
        if section.problems.len() > MOST_LINES {
            lines.push(format!("And {} more.", section.problems.len() - MOST_LINES));
        }
        blocks.push(list(section.heading, lines));
    }
    blocks.push(list("What to do next", next_steps(report).iter().map(|step| step.text()).collect()));
    json!({ "text": format!("{heading}: {}", summary(report)), "mrkdwn": false, "unfurl_links": false, "blocks": blocks })
}

/// Slack reads `<!channel>` and `<url|label>` as commands. The result has at most `limit` characters.
fn escape(text: &str, limit: usize) -> String {
    let escaped = escape_controls(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    clip(&escaped, limit).into_owned()
}
