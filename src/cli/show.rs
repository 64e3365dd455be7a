//! `tracemend show`

use anyhow::{Context, Result};

use super::exit::Exit;
use super::options::{FilterOptions, Format, Locations};
use super::output;
use crate::render::{conversation, show};
use crate::service::RunQuestion;

/// Show one run as a tree, with its arguments, results and findings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracemend show 4bf92f3577b3")]
pub struct Args {
    /// A run id, one of its trace ids, or the start of its id
    run: String,
    /// Print texts whole, and what each model call was given
    #[arg(long)]
    full: bool,
    /// Print what was asked and answered in its whole conversation; RUN may then be the conversation's id
    #[arg(long)]
    conversation: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: FilterOptions,
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let service = args.locations.service()?;
    let id = args.run.trim();
    let question = RunQuestion {
        id: id.into(),
        filter: args.selection.filter()?,
        with_conversation: args.conversation,
        ..RunQuestion::default()
    };
    let detail = service.find_run(&question)?.with_context(|| {
        format!("there is no run {id:?} in {}; `tracemend runs` lists them, and --conversation takes a conversation's id", service.location())
    })?;
    match (args.format, detail.run.conversation_id.as_ref().zip(detail.conversation.as_ref())) {
        (Format::Json, _) => output::print_json(detail)?,
        (Format::Text, Some((id, whole))) if args.conversation => {
            output::print(&conversation::text(id, whole))?
        }
        (Format::Text, _) => {
            if args.conversation {
                tracing::warn!(
                    "this run has no conversation id, such as gen_ai.conversation.id, so it stands alone"
                );
            }
            output::print(&show::text(&detail, args.full))?;
        }
    }
    Ok(Exit::Success)
}
