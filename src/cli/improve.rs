//! `tracemend improve`

use super::Answer;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Answer> {
    anyhow::bail!("improve is not built yet")
}
