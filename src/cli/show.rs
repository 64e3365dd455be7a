//! `tracemend show`

use super::Answer;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Answer> {
    anyhow::bail!("show is not built yet")
}
