//! `tracemend mcp`

use std::io::IsTerminal;

use anyhow::Result;

use super::exit::Exit;
use super::options::Locations;
use crate::server::Mcp;

/// Let a coding agent read findings, runs and comparisons, over MCP on stdin and stdout
#[derive(clap::Args)]
#[command(
    after_help = "It is read-only. Give this command to an MCP client, with the store's whole path.\n\n\
    Example:\n  tracemend mcp --store /srv/helpdesk/.tracemend"
)]
pub struct Args {
    #[command(flatten)]
    locations: Locations,
}

pub fn run(args: Args) -> Result<Exit> {
    let config = args.locations.config()?;
    if std::io::stdin().is_terminal() {
        tracing::info!("Waiting for an MCP client on stdin. Ctrl-D ends it.");
    }
    Mcp::serve_stdio(args.locations.store, config)?;
    Ok(Exit::Success)
}
