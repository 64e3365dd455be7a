//! `tracemend score`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use foldhash::HashSet;
use serde_json::json;
use tracing::{info, warn};

use super::exit::Exit;
use super::options::{Format, Locations, PrivacyOptions};
use super::output;
use crate::ingest::scores::{GivenScore, ScoreRows, ScoreWriter, read_score_file, typed_value};
use crate::query::nanoseconds_of;
use crate::render::escape::escape_controls;
use crate::render::number::{count, counted};
use crate::score::ScoreTarget;
use crate::service::{RunQuestion, RunsQuestion, Service};
use crate::store::TraceId;

/// Give a run a score, or read a file of scores
#[derive(clap::Args)]
#[command(
    override_usage = "tracemend score [OPTIONS] <RUN> <NAME> <VALUE>\n       tracemend score [OPTIONS] --file <FILE>",
    after_help = "With --file, it exits 1 if it had to leave a row out.\n\n\
    Examples:\n  tracemend score 4bf92f3577b3 thumbs 0 --comment \"wrong order\"\n  tracemend score --file reviews.csv"
)]
pub struct Args {
    /// A run id, one of its trace ids, or the start of its id
    #[arg(required_unless_present = "file")]
    run: Option<String>,
    /// What is judged, such as thumbs or tone
    #[arg(required_unless_present = "file")]
    name: Option<String>,
    /// A number, true, false or a label; null withdraws the score
    #[arg(required_unless_present = "file", allow_negative_numbers = true)]
    value: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    /// Who gives the score
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// CSV or JSON Lines with run_id, name and value, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["run", "name", "value", "comment", "author"])]
    file: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    privacy: PrivacyOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    match &args.file {
        Some(path) => score_from_file(&args, path),
        None => score_one_run(&args),
    }
}

fn open(args: &Args) -> Result<(ScoreWriter, Service)> {
    let config = args.privacy.config(&args.locations)?;
    let store = args.privacy.open_store(&args.locations, &config)?;
    Ok((ScoreWriter::new(&store, &config.privacy)?, Service::new(store, config)?))
}

fn score_one_run(args: &Args) -> Result<Exit> {
    let fields = json!({
        "run_id": args.run,
        "name": args.name,
        "value": typed_value(args.value.as_deref().unwrap_or_default())?,
        "comment": args.comment,
        "author": args.author,
        "source": "human",
    });
    let mut given = GivenScore::from_fields(&serde_json::from_value(fields)?)?;
    let (writer, service) = open(args)?;
    let typed_id = id_of(&given.target).to_owned();
    let found = service.find_run(&RunQuestion { id: typed_id.clone(), ..RunQuestion::default() })?;
    given.target = match &found {
        Some(detail) => detail.run.score_target(),
        None => target_to_come(&typed_id, &service)?,
    };
    // With its own time, a score that goes back to an earlier value is no repeat.
    let now_ns = nanoseconds_of(Utc::now());
    given.at_ns = Some(now_ns);
    writer.write(std::slice::from_ref(&given))?;

    let stored = writer.stored_score(&given, now_ns);
    let run_id = id_of(&given.target);
    if found.is_none() {
        info!("there is no run {run_id:?} in {} yet; the score will show when it comes", service.location());
    }
    if given.comment.is_some() && stored.comment.is_none() {
        warn!("the comment was not stored, since the store keeps no content");
    }
    match (args.format, &stored.value) {
        (Format::Json, value) => output::print_json(json!({
            "run_id": run_id, "name": stored.name, "value": value, "run_is_stored": found.is_some(),
        }))?,
        (Format::Text, Some(value)) => print_line(&format!("Scored {run_id}: {} = {value}", stored.name))?,
        (Format::Text, None) => print_line(&format!("Withdrew {} from {run_id}", stored.name))?,
    }
    Ok(Exit::Success)
}

/// A score for the start of an id would never meet its run.
fn target_to_come(id: &str, service: &Service) -> Result<ScoreTarget> {
    if let Some(trace_id) = TraceId::from_hex(id) {
        return Ok(ScoreTarget::TraceId(trace_id.to_string().into()));
    }
    ensure!(
        id.len() > 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "there is no run {id:?} in {}; `tracemend runs` lists them. For a run that is yet to come, give its whole \
         trace id, or use --file",
        service.location()
    );
    Ok(ScoreTarget::RunId(id.into()))
}

fn score_from_file(args: &Args, path: &Path) -> Result<Exit> {
    let (file, rows) = if path == "-" {
        ("standard input".to_owned(), read_score_file(std::io::stdin().lock()))
    } else {
        (path.display().to_string(), File::open(path).map_err(Into::into).and_then(read_score_file))
    };
    let rows = rows.with_context(|| format!("no scores were read from {file}"))?;
    warn_of_problems(&file, &rows);
    if rows.scores.is_empty() {
        let why = if rows.refused > 0 { "every row was refused" } else { "it has no rows" };
        bail!("no scores were read from {file}: {why}");
    }
    let (writer, service) = open(args)?;
    let repeated = writer.write_counting_repeats(&rows.scores)?;
    let new = rows.scores.len() - repeated;
    let waiting = without_a_run(&rows.scores, &writer, &service)
        .context("the scores are stored, but the runs could not be read")?;
    if let Some(first) = waiting.first() {
        info!(
            "no run is stored yet for {}, such as the one for {:?}; a file must give whole ids",
            counted(waiting.len(), "score"),
            id_of(first)
        );
    }
    match args.format {
        Format::Json => output::print_json(json!({
            "new": new,
            "repeated": repeated,
            "refused": rows.refused,
            "without_a_run": waiting.len(),
            "problems": rows.problems,
            "ignored_fields": rows.ignored_fields,
        }))?,
        Format::Text => {
            print_line(&format!("Read {file} into {}", service.location()))?;
            let [new, repeated, refused] = [new, repeated, rows.refused].map(count);
            print_line(&format!("Scores: {new} new, {repeated} repeated, {refused} refused"))?;
        }
    }
    Ok(if rows.refused > 0 { Exit::CheckFailed } else { Exit::Success })
}

fn warn_of_problems(file: &str, rows: &ScoreRows) {
    if !rows.ignored_fields.is_empty() {
        let names: Vec<_> = rows.ignored_fields.iter().map(|name| format!("{name:?}")).collect();
        warn!("{file}: left out {}, since a score has no such field", names.join(", "));
    }
    for (name, label) in rows.labels_among_numbers() {
        warn!("{file}: {name} has numbers, and also labels such as {label:?}, which are kept as labels");
    }
    for problem in &rows.problems {
        warn!("{file}, line {}: {}", problem.line, problem.cause);
    }
    if rows.refused > rows.problems.len() {
        warn!("{file}: {} refused", counted(rows.refused - rows.problems.len(), "more row"));
    }
}

/// The targets that no stored run has. They may be early, or shortened, or have lost their leading zeros.
fn without_a_run(scores: &[GivenScore], writer: &ScoreWriter, service: &Service) -> Result<Vec<ScoreTarget>> {
    let mut known = HashSet::default();
    for run in service.runs(&RunsQuestion::default())?.runs {
        known.insert(ScoreTarget::RunId(run.run_id.into()));
        known.extend(run.trace_ids.into_iter().map(|id| ScoreTarget::TraceId(id.into())));
        known.extend(run.conversation_id.map(ScoreTarget::ConversationId));
    }
    let targets = scores.iter().map(|score| writer.stored_target(&score.target));
    Ok(targets.filter(|target| !known.contains(target)).collect())
}

fn id_of(target: &ScoreTarget) -> &str {
    let (ScoreTarget::RunId(id) | ScoreTarget::TraceId(id) | ScoreTarget::ConversationId(id)) = target;
    id
}

fn print_line(line: &str) -> Result<()> {
    output::print(&format!("{}\n", escape_controls(line)))
}
