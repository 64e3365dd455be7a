//! `tracemend compare`

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::options::{FilterOptions, Locations};
use super::output;
use crate::analysis::compare::{Comparison, Verdict};
use crate::query::{Field, parse_field};
use crate::render::layout::{self, Block};
use crate::render::{compare, markdown};
use crate::service::CompareQuestion;
use crate::tables::metric::{PASS_RATE, Scale};

/// Compare two harness versions, or two models or tiers, and say which differences are real
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tracemend compare v1 v2\n  tracemend compare --by model gpt-4o-mini gpt-4o\n  \
    tracemend compare main my-branch --fail-on-worse --format md > comment.md"
)]
pub struct Args {
    /// The version to compare against
    #[arg(value_name = "BASE")]
    baseline: String,
    /// The version in question
    #[arg(value_name = "CAND")]
    candidate: String,
    /// BASE and CAND are values of this field, such as model or attr.customer.tier [default: version]
    #[arg(long, value_name = "FIELD")]
    by: Option<String>,
    /// Also show how the instructions and the tool schemas differ
    #[arg(long)]
    diff: bool,
    /// Exit with 1 if any metric is worse
    #[arg(long)]
    fail_on_worse: bool,
    /// Let --fail-on-worse pass a rise in latency, as when the versions ran one after the other
    #[arg(long, requires = "fail_on_worse")]
    ignore_latency: bool,
    #[arg(long, value_enum, default_value_t)]
    format: CompareFormat,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum CompareFormat {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    #[value(alias = "markdown")]
    Md,
}

pub fn run(args: Args) -> Result<Exit> {
    let filter = args.selection.filter()?;
    ensure!(
        filter.harness_version.is_none()
            || parse_field(args.by.as_deref().unwrap_or("version"))? != Field::VERSION,
        "BASE and CAND name the versions to compare; leave out --harness-version"
    );
    let question = CompareQuestion {
        filter,
        by: args.by,
        baseline: args.baseline,
        candidate: args.candidate,
        with_diffs: args.diff,
    };
    let comparison = args.locations.service()?.compare(&question)?;
    let title = compare::title(&comparison);
    let mut blocks = compare::blocks(&comparison);
    match args.format {
        CompareFormat::Json => output::print_json(&comparison)?,
        CompareFormat::Md => output::print(&markdown::markdown(&title, &blocks, None))?,
        CompareFormat::Text => {
            blocks.insert(0, Block::Heading(title));
            output::print(&layout::text(&blocks))?;
        }
    }
    if args.fail_on_worse {
        check(&comparison, &question.candidate, args.ignore_latency)
    } else {
        Ok(Exit::Success)
    }
}

fn check(comparison: &Comparison, candidate: &str, ignore_latency: bool) -> Result<Exit> {
    let worse = comparison.with_verdict(Verdict::Worse);
    let worse = worse.filter(|metric| !(ignore_latency && metric.scale == Scale::Milliseconds));
    let worse: Vec<&str> = worse.map(|metric| metric.name.as_str()).collect();
    if !worse.is_empty() {
        tracing::info!("Failing, because {candidate} is worse on {}.", worse.join(", "));
        return Ok(Exit::CheckFailed);
    }
    let pass_rates = comparison.metric(PASS_RATE).and_then(|metric| metric.baseline.zip(metric.candidate));
    ensure!(
        pass_rates != Some((0.0, 0.0)),
        "no run of either side passed, so no loss could show; see why with `tracemend runs`"
    );
    Ok(Exit::Success)
}
