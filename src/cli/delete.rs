//! `tracemend delete`

use anyhow::Result;

use super::exit::Exit;

/// Delete the runs that a query selects, with their content and scores
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("this command is not built yet")
}
