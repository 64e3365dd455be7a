//! `tracemend doctor`

use anyhow::{Result, bail};

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::query::Filter;
use crate::render::{doctor, layout};
use crate::service::{Diagnosis, DoctorQuestion, Service};

const NOT_A_RUN: &str = "If spans did arrive, none is an agent, model or tool span in a known convention. \
    Instrument the agent's framework, or name your own attributes under [attributes] in tracemend.toml.";

const CODING_AGENTS: &str = r#"A coding agent sends nothing until it is told to. With `tracemend serve` running:
  Claude Code  export CLAUDE_CODE_ENABLE_TELEMETRY=1 OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf \
                 OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318
  Codex        under [otel] in ~/.codex/config.toml:
                 exporter = { otlp-http = { endpoint = "http://127.0.0.1:4318/v1/logs", protocol = "binary" } }
  Gemini CLI   export GEMINI_TELEMETRY_ENABLED=true"#;

/// Say what the traces lack, and the setting that adds it
#[derive(clap::Args)]
#[command(after_help = "It also reads the whole store through, and exits 1 if a file is damaged.\n\n\
                        Example:\n  tracemend doctor --agent helpdesk --since 1d")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let question = DoctorQuestion { filter: args.selection.filter()?, check_files: true };
    let diagnosis = service.doctor(&question)?;
    output::warn_of(&diagnosis.notes);
    if diagnosis.agents.is_empty() {
        say_why_no_runs(&service, &question.filter, &diagnosis)?;
    }
    match args.format {
        Format::Json => output::print_json(&diagnosis)?,
        Format::Text => output::print(&layout::text(&doctor::blocks(&diagnosis)))?,
    }
    Ok(if diagnosis.has_damage() { Exit::CheckFailed } else { Exit::Success })
}

/// An empty store is an error, unless the diagnosis has damage or refusals to show, which may be why it is empty.
fn say_why_no_runs(service: &Service, filter: &Filter, diagnosis: &Diagnosis) -> Result<()> {
    let is_whole_store = *filter == Filter::default();
    match service.explain_no_runs(filter) {
        Ok(why) => tracing::warn!("{why}"),
        Err(_) if diagnosis.has_damage() || (is_whole_store && !diagnosis.refused.is_empty()) => {}
        Err(error) if is_whole_store => bail!("{error:#}\n{NOT_A_RUN}\n{CODING_AGENTS}"),
        Err(error) => return Err(error),
    }
    Ok(())
}
