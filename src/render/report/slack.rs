//! The report's opening, as a message for Slack's incoming webhooks.

use serde_json::{Value, json};

use super::opening::{Item, Opening, opening, summary};
use super::sentences::title;
use crate::analysis::report::Report;
use crate::render::escape::escape_controls;
use crate::render::layout::{Line, LinkTarget, Links};
use crate::service::wording::clip;

/// Of a section's problems, and of the releases.
const MOST_ITEMS: usize = 3;
/// Slack's limits, in characters.
const HEADER_LIMIT: usize = 150;
const SECTION_LIMIT: usize = 3000;

/// Text from traces goes only into `plain_text` blocks, where it can neither format, link nor notify. What users asked
/// for stays out of the channel unless `quotes_requests`.
pub fn slack(report: &Report, links: Links, quotes_requests: bool) -> Value {
    let heading = escape(&title(report), HEADER_LIMIT);
    let item_blocks = |heading, mut item: Item| {
        item.request = item.request.filter(|_| quotes_requests);
        blocks_of_item(heading, item, links)
    };
    let Opening { lead, notices, sections } = opening(report);
    let mut blocks = vec![plain_block("header", heading.clone()), lines_block(&[summary(report)])];
    blocks.extend(lead.into_iter().flat_map(|lead| item_blocks(None, lead)));
    blocks.extend(notices.iter().map(|notice| lines_block(&[notice.text()])));
    for section in sections {
        let has_more = section.more.is_some() || section.items.len() > MOST_ITEMS;
        let mut heading = Some(section.heading);
        for item in section.items.into_iter().take(MOST_ITEMS) {
            blocks.extend(item_blocks(heading.take(), item));
        }
        if has_more {
            blocks.push(lines_block(&["The report has more.".into()]));
        }
    }
    let newest = report.releases.iter().rev().take(MOST_ITEMS);
    blocks.extend(newest.map(|release| lines_block(&[format!("Release: {}", release.summary)])));
    let text = format!("{heading}: {}", escape(&summary(report), SECTION_LIMIT));
    json!({ "text": text, "mrkdwn": false, "unfurl_links": false, "blocks": blocks })
}

fn blocks_of_item(heading: Option<&str>, item: Item, links: Links) -> Vec<Value> {
    let address =
        links.map(|address| address(&LinkTarget::Finding { id: item.cause.finding.id.to_string() }));
    let mut lines = Vec::from_iter(heading.map(String::from));
    lines.push(item.head().text());
    lines.extend(item.lines().iter().map(Line::text));
    let link = |address: String| {
        let text = format!("<{}|Open it in tracemend>", escape(&address, SECTION_LIMIT));
        json!({ "type": "context", "elements": [{ "type": "mrkdwn", "text": text, "verbatim": true }] })
    };
    [lines_block(&lines)].into_iter().chain(address.map(link)).collect()
}

fn lines_block(lines: &[String]) -> Value {
    let lines = Vec::from_iter(lines.iter().map(|line| escape(line, SECTION_LIMIT / lines.len() - 1)));
    plain_block("section", lines.join("\n"))
}

fn plain_block(kind: &str, text: String) -> Value {
    json!({ "type": kind, "text": { "type": "plain_text", "text": text, "emoji": false } })
}

/// Slack reads `<!channel>` and `<url|label>` as commands. The result has at most `limit` characters.
fn escape(text: &str, limit: usize) -> String {
    let escaped = escape_controls(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    clip(&escaped, limit).into_owned()
}
