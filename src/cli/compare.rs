//! `tracemend compare`

use anyhow::{Result, ensure};

use super::options::{Place, Selection};
use super::{Answer, output};
use crate::analysis::compare::Verdict;
use crate::render::layout::{self, Block};
use crate::render::{compare, markdown};

/// Compare two harness versions, and say which differences are real
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tracemend compare v1 v2\n  \
    tracemend compare main my-branch --fail-on-worse --format md > comment.md")]
pub struct Args {
    /// The version to compare against
    #[arg(value_name = "BASE")]
    baseline: String,
    /// The version in question
    #[arg(value_name = "CAND")]
    candidate: String,
    /// Exit with 1 if any metric is worse
    #[arg(long)]
    fail_on_worse: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    place: Place,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    #[value(alias = "markdown")]
    Md,
}

pub fn run(args: Args) -> Result<Answer> {
    let filter = args.selection.filter()?;
    ensure!(
        filter.harness_version.is_none(),
        "BASE and CAND name the versions to compare; leave out --harness-version"
    );
    let comparison = args.place.query()?.compare(&filter, &args.baseline, &args.candidate)?;
    let (title, mut blocks) = (compare::title(&comparison), compare::blocks(&comparison));
    match args.format {
        Format::Json => output::print_json(&comparison)?,
        Format::Md => output::print(&markdown::markdown(&title, &blocks))?,
        Format::Text => {
            blocks.insert(0, Block::Heading(title));
            output::print(&layout::text(&blocks))?;
        }
    }
    let worse: Vec<&str> =
        comparison.with_verdict(Verdict::Worse).map(|metric| metric.name.as_str()).collect();
    if args.fail_on_worse && !worse.is_empty() {
        tracing::info!("Failing, because {} is worse on {}.", args.candidate, worse.join(", "));
        return Ok(Answer::No);
    }
    Ok(Answer::Fine)
}
