//! `tracemend explain`

use anyhow::{Context, Result};

use super::options::{Format, Place};
use super::{Answer, output};
use crate::detect::{Detectors, Kind};
use crate::render::explain::{self, Explanation, Kinds};

/// Say what a kind of finding means, why it matters and when it is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend explain call-loop")]
pub struct Args {
    /// A kind of finding; without one, all kinds are listed
    kind: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    let config = args.place.config()?;
    let detectors = Detectors::new(&config)?;
    let explain = |about| Explanation::new(about, &config.detectors);
    if let Some(name) = &args.kind {
        let one = explain(detectors.about(kind(name, &detectors)?));
        match args.format {
            Format::Json => output::print_json(one)?,
            Format::Text => output::print(&explain::one(&one))?,
        }
    } else {
        let all = Kinds { kinds: detectors.kinds().iter().map(explain).collect() };
        match args.format {
            Format::Json => output::print_json(all)?,
            Format::Text => output::print(&explain::list(&all))?,
        }
    }
    Ok(Answer::Fine)
}

/// The kind that the user named.
pub fn kind(name: &str, detectors: &Detectors) -> Result<Kind> {
    let usual_spelling = || detectors.kind_named(&name.trim().to_lowercase().replace(['_', ' '], "-"));
    detectors.kind_named(name).or_else(usual_spelling).with_context(|| {
        let names: Vec<&str> = detectors.kinds().iter().map(|about| about.name.as_str()).collect();
        format!("{name:?} is not a kind of finding; the kinds are {}", names.join(", "))
    })
}
