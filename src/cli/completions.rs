//! `tracemend completions`

use anyhow::Result;

use super::exit::Exit;
use super::options::Locations;
use super::output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(tracemend completions bash)\n  \
    tracemend completions fish > ~/.config/fish/completions/tracemend.fish")]
pub struct Args {
    shell: clap_complete::Shell,
    #[command(flatten)]
    _locations: Locations,
}

/// `all_commands` is the definition of the whole command line.
pub fn run(args: Args, mut all_commands: clap::Command) -> Result<Exit> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut all_commands, "tracemend", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}
