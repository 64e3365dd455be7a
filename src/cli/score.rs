//! `tracemend score`

use anyhow::Result;

use super::exit::Exit;

/// Give a run a score, or read a file of scores
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("this command is not built yet")
}
