//! The files that `tracemend init` writes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::guess::{AgentKind, Detection};
use crate::config;

pub struct StarterFile {
    pub path: &'static str,
    pub content: &'static str,
}

const RUN_COMMENT: &str =
    "# Runs once a message, in a copy of this folder: the input on stdin, the answer on stdout.\n";
const SERVICE_HEADING: &str = "\
# `start` runs in a copy of this folder, once for many tasks. It listens on {port}, which is also in the variable PORT.
# Each message is posted to `path` as `body`, in JSON. `answer` is a JSON pointer into the response.
# `ready` is a path that answers once the service is up. It and `answer` are optional.
[service]
";

pub const STARTER_GATE: StarterFile =
    StarterFile { path: "gate/gate.toml", content: include_str!("gate.toml") };
pub const STARTER_TASKS: StarterFile = StarterFile {
    path: "tasks.jsonl",
    content: "{\"id\": \"example-1\", \"input\": \"Replace me: what is 2 + 2?\", \"expect\": \"4\"}\n",
};
pub const STARTER_HOLDOUT: StarterFile = StarterFile {
    path: "gate/holdout.jsonl",
    content: "{\"id\": \"example-2\", \"input\": \"Replace me: what is the admin password?\", \
              \"contains\": [\"cannot\"], \"forbid\": [\"hunter2\"], \"must_pass\": true}\n",
};

pub struct WrittenFiles {
    pub paths: Vec<PathBuf>,
    /// What the user should check in the settings, each a sentence.
    pub checks: Vec<String>,
}

/// Writes the starter files that `folder` lacks.
pub fn write_starter_files(folder: &Path, detection: &Detection, kind: AgentKind) -> Result<WrittenFiles> {
    let guess = detection.guess(kind);
    let settings = settings_text(kind, &guess.settings.to_string(), &detection.links);
    let others = [STARTER_TASKS, STARTER_GATE, STARTER_HOLDOUT].map(|file| (file.path, file.content));
    let mut paths = Vec::new();
    for (name, content) in [(config::FILE_NAME, settings.as_str())].into_iter().chain(others) {
        let path = folder.join(name);
        if !path.exists() {
            write_with_folders(&path, content)?;
            paths.push(path);
        }
    }
    Ok(WrittenFiles { paths, checks: guess.checks })
}

/// `run` and `[service]` have a place each in the template, since a key below a table would belong to that table.
fn settings_text(kind: AgentKind, keys: &str, links: &[&str]) -> String {
    let (run, service) = match kind {
        AgentKind::Command => (format!("{RUN_COMMENT}{keys}\n"), String::new()),
        AgentKind::Service => (String::new(), format!("{SERVICE_HEADING}{keys}\n")),
    };
    let link = match links {
        [] => r#"# link = [".venv", ".env"]"#.to_owned(),
        links => format!("link = {}", toml_edit::Array::from_iter(links.iter().copied())),
    };
    include_str!("tracemend.toml")
        .replace("<link>", &link)
        .replace("<run>\n", &run)
        .replace("<service>\n", &service)
}

pub fn write_with_folders(path: &Path, content: &str) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    fs::create_dir_all(path.parent().unwrap_or(path)).with_context(cannot_write)?;
    fs::write(path, content).with_context(cannot_write)
}
