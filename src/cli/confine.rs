//! `tracemend confine`, which `improve` and `eval` start in place of an editor or an agent.

use anyhow::Result;

use super::exit::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<Exit> {
    Ok(Exit::Success)
}
