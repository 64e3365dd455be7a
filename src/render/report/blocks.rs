//! The report as blocks, and so as Markdown and for the terminal. The page shares the later blocks.

use super::opening::{Item, Opening, opening, summary};
use super::sentences::{dates, title};
use super::{releases, tables};
use crate::analysis::findings::BlindSpot;
use crate::analysis::report::Report;
use crate::render::layout::{self, Block, Line, LinkTarget, Links, Look};
use crate::render::number::counted;
use crate::render::{cut, findings, markdown};

pub fn markdown(report: &Report, links: Links) -> String {
    markdown::markdown(&title(report), &below_title(report, None), links)
}

pub fn text(report: &Report, links: Links) -> String {
    let mut blocks = vec![Block::Heading(title(report))];
    blocks.extend(below_title(report, links));
    layout::text(&blocks)
}

/// With `spelled_links`, each problem's address is written out, for a format that has no links.
fn below_title(report: &Report, spelled_links: Links) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(format!("{}. {}", dates(report), summary(report)).into())];
    let block = |mut item: Item| {
        if let Some(address) = spelled_links {
            let target = LinkTarget::Finding { id: item.cause.finding.id.to_string() };
            item.label = item.label.with(format!(": {}", address(&target)), Look::Dim);
        }
        Block::Item(item.head(), item.lines())
    };
    let Opening { lead, notices, sections } = opening(report);
    blocks.extend(lead.map(block));
    blocks.extend(notices.into_iter().map(Block::Paragraph));
    for section in sections {
        blocks.push(Block::Heading(section.heading.into()));
        blocks.extend(section.items.into_iter().map(block));
        blocks.extend(section.more.map(Block::Paragraph));
    }
    blocks.extend(releases::blocks(&report.releases, report.releases_left_out));
    blocks.extend(tables::costs(report));
    blocks.extend(tables::usage(report));
    blocks.extend(closing(report));
    blocks
}

/// Every finding, the muted ones' reasons, and what the traces could not show.
pub fn closing(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !report.findings.is_empty() {
        blocks.extend(tables::all_findings(report));
    }
    let all_findings = report.findings.iter().map(|entry| &entry.finding);
    blocks.extend(findings::muted_list(all_findings.filter(|finding| finding.muted.is_some())));

    let mut gaps = Vec::from_iter(report.notes.iter().map(|note| Line::from(note.as_str())));
    if report.unknown_language_runs > 0 {
        let runs = counted(report.unknown_language_runs, "run");
        gaps.push(format!("{runs} ended with a reply in a language that tracemend cannot read, and could not be checked for giving up or stopping midway.").into());
    }
    let notes = gaps.len();
    let mut lines_by_agent =
        report.blind_spots.iter().map(blind_spot_lines).filter(|lines| !lines.is_empty());
    gaps.extend(lines_by_agent.by_ref().take(findings::MOST_LINES).flatten());
    gaps.extend(cut::not_shown(lines_by_agent.count(), "other such agent"));
    if gaps.len() > notes {
        gaps.push(findings::ask_doctor());
    }
    gaps.push("A wrong answer that looks healthy shows only in a recorded outcome: the detectors read a run's structure.".into());
    blocks.extend([Block::Heading("What the traces could not show".into()), Block::List(gaps)]);
    blocks
}

fn blind_spot_lines(spot: &BlindSpot) -> Vec<Line> {
    let mut lines = Vec::new();
    if !spot.missing.is_empty() {
        let agent = Line::from("Most runs of ").with(spot.agent.as_str(), Look::Name);
        lines.push(agent.plain(format!(" have no {}.", spot.missing.join(", no "))));
    }
    lines.extend(findings::blind_kinds(spot));
    lines
}
