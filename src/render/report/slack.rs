//! The report's opening, as a message for Slack's incoming webhooks.

use serde_json::Value;

use super::opening::{Item, Opening, opening, summary};
use super::sentences::title;
use crate::analysis::report::Report;
use crate::render::escape::escape_controls;
use crate::render::layout::{Line, LinkTarget, Links};
use crate::render::slack::{self, SECTION_LIMIT};
use crate::service::wording::clip;

/// Of a section's problems, and of the releases. A message holds 50 blocks at most.
const MOST_ITEMS: usize = 3;

/// What users asked for stays out of the channel unless `quotes_requests`.
pub fn slack(report: &Report, links: Links, quotes_requests: bool) -> Value {
    let item_blocks = |heading: Option<&str>, mut item: Item| {
        item.request = item.request.filter(|_| quotes_requests);
        let address =
            links.map(|address| address(&LinkTarget::Finding { id: item.cause.finding.id.to_string() }));
        let mut lines = Vec::from_iter(heading.map(String::from));
        lines.push(item.head().text());
        lines.extend(item.lines().iter().map(Line::text));
        [section(&lines)].into_iter().chain(address.as_deref().and_then(slack::link))
    };
    let Opening { lead, notices, sections } = opening(report);
    let mut blocks = vec![slack::header(&title(report)), section(&[summary(report)])];
    blocks.extend(lead.into_iter().flat_map(|lead| item_blocks(None, lead)));
    blocks.extend(notices.iter().map(|notice| section(&[notice.text()])));
    for part in sections {
        let has_more = part.more.is_some() || part.items.len() > MOST_ITEMS;
        let mut heading = Some(part.heading);
        for item in part.items.into_iter().take(MOST_ITEMS) {
            blocks.extend(item_blocks(heading.take(), item));
        }
        blocks.extend(has_more.then(|| slack::section("The report has more.")));
    }
    let newest = report.releases.iter().rev().take(MOST_ITEMS);
    blocks.extend(newest.map(|release| section(&[format!("Release: {}", release.summary)])));
    slack::message(&escape_controls(&format!("{}: {}", title(report), summary(report))), blocks)
}

/// Each line gets its share of the room, and stays one line whatever a trace put into it.
fn section(lines: &[String]) -> Value {
    let shortened = |line: &String| clip(&escape_controls(line), SECTION_LIMIT / lines.len()).into_owned();
    slack::section(&Vec::from_iter(lines.iter().map(shortened)).join("\n"))
}
