//! `tracemend completions`

use anyhow::Result;
use clap::CommandFactory;

use super::options::Place;
use super::{Answer, Command, output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(tracemend completions bash)\n  \
    tracemend completions fish > ~/.config/fish/completions/tracemend.fish")]
pub struct Args {
    shell: clap_complete::Shell,
    #[command(flatten)]
    _place: Place,
}

pub fn run(args: Args) -> Result<Answer> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "tracemend", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(Answer::Fine)
}
