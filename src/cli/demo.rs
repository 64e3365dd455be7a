//! `tracemend demo`

use super::Answer;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Answer> {
    anyhow::bail!("demo is not built yet")
}

#[derive(clap::Args)]
pub struct AgentArgs {}

pub fn run_agent(_args: AgentArgs) -> anyhow::Result<Answer> {
    anyhow::bail!("the sample agent is not built yet")
}
