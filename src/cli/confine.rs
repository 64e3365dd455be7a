//! `tracemend confine`, which `improve` and `eval` start in place of an editor or an agent.

use anyhow::Result;

use super::exit::Exit;
use crate::improve::confine::{CANNOT_START, CANNOT_START_STATUS, launch};

pub type Args = crate::improve::confine::Launch;

/// It ends as the program does, and so has none of the usual exit statuses.
pub fn run(args: Args) -> Result<Exit> {
    let Err(error) = launch(&args);
    eprintln!("{CANNOT_START}{error:#}");
    std::process::exit(CANNOT_START_STATUS)
}
