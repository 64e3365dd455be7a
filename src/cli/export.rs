//! `tracemend export`

use super::Answer;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Answer> {
    anyhow::bail!("export is not built yet")
}
