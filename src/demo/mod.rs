//! The sample agent and its harness: a helpdesk that answers questions from policy documents.

mod agent;
mod config;
mod library;
mod model;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub use self::agent::answer_one_task;

const SETTINGS: &str = include_str!("harness/tracemend.toml");
const FILES: [(&str, &str); 5] = [
    ("harness.toml", include_str!("harness/harness.toml")),
    ("documents.toml", include_str!("harness/documents.toml")),
    ("tasks.jsonl", include_str!("harness/tasks.jsonl")),
    ("gate/gate.toml", include_str!("harness/gate/gate.toml")),
    ("gate/holdout.jsonl", include_str!("harness/gate/holdout.jsonl")),
];

/// Writes an ordinary harness folder, whose agent is this binary.
pub fn write_harness(folder: &Path) -> Result<()> {
    let binary =
        std::env::current_exe().context("cannot find this binary, which is also the sample agent")?;
    let binary = toml::Value::from(binary.to_string_lossy().as_ref()).to_string();
    let settings = SETTINGS.replacen("\"tracemend\"", &binary, 1);
    write_files(folder, &settings)
        .with_context(|| format!("cannot write the sample harness to {}", folder.display()))
}

fn write_files(folder: &Path, settings: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder.join("gate"))?;
    fs::write(folder.join(crate::config::FILE_NAME), settings)?;
    for (name, content) in FILES {
        fs::write(folder.join(name), content)?;
    }
    Ok(())
}
