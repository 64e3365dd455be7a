//! The report as blocks, and so as Markdown and for the terminal. The page shares the later blocks.

use super::sections::{MOST_ITEMS, next_steps, problems, sections, summary};
use super::sentences::{dates, name, story, title};
use super::tables;
use crate::analysis::findings::BlindSpot;
use crate::analysis::report::Report;
use crate::render::layout::{self, Block, Line, Look};
use crate::render::{cut, findings, markdown};

pub fn markdown(report: &Report) -> String {
    markdown::markdown(&title(report), &below_title(report))
}

pub fn text(report: &Report) -> String {
    let mut blocks = vec![Block::Heading(title(report))];
    blocks.extend(below_title(report));
    layout::text(&blocks)
}

fn below_title(report: &Report) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(format!("{}. {}", dates(report), summary(report)).into())];
    for section in sections(report).iter().filter(|section| !section.problems.is_empty()) {
        let mut items = Vec::new();
        for group in section.problems.iter().take(MOST_ITEMS) {
            let mut sentences = vec![name(group.leader).plain(":"), story(group.leader).into()];
            sentences.extend(findings::same_steps(&group.leader.finding, group.others.iter().copied()));
            items.push(Line::joined(sentences, " "));
        }
        items.extend(section.more());
        blocks.extend([Block::Heading(section.heading.into()), Block::List(items)]);
    }
    blocks.extend(priorities(report));
    blocks.extend(tables::usage(report));
    blocks.extend(closing(report));
    blocks
}

/// What costs most, and what to do next.
pub fn priorities(report: &Report) -> Vec<Block> {
    let open = problems(report, |entry| entry.finding.share.runs > 0);
    let mut blocks = Vec::new();
    if !open.is_empty() {
        let costliest = open.iter().map(|group| group.leader).take(MOST_ITEMS);
        blocks.extend([
            Block::Heading("What costs most".into()),
            Block::Table(tables::costs(report, costliest)),
        ]);
    }
    blocks.extend([Block::Heading("What to do next".into()), Block::List(next_steps(report))]);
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
