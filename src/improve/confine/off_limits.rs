//! Which paths an editor or an agent must not read, besides the user's folder as a whole.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::history::Repositories;
use super::search::{Depth, find_traces_and_tasks};
use crate::improve::harness::{Gate, GateContent, Harness, TestSuite, holds_traces, holds_variables, locate};
use crate::store::{self, DEFAULT_STORE};

pub struct ConfinementRequest<'a> {
    pub harness: &'a Harness,
    /// `None` for `eval` of a harness that has no gate.
    pub suite: Option<&'a TestSuite>,
    /// What `--store` names.
    pub store: Option<&'a str>,
    /// It exists already. `eval` has none.
    pub evidence: Option<&'a Path>,
    /// `--editor` names a command.
    pub runs_an_editor: bool,
    pub unconfined: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Editor,
    Agent,
}

/// The paths exist, and are absolute and free of links.
#[derive(Clone)]
pub struct OffLimits {
    to_both: BTreeSet<PathBuf>,
    /// The `.env` files.
    to_editors: BTreeSet<PathBuf>,
    /// The visible tasks, for their expected answers.
    to_agents: BTreeSet<PathBuf>,
    pub gate_content: GateContent,
    root: PathBuf,
}

impl OffLimits {
    pub fn find(request: &ConfinementRequest) -> Self {
        let harness = request.harness;
        let root = &harness.root;
        let gate = request.suite.map(|suite| &suite.gate);
        let gate_content = GateContent::of(gate);
        let gate_paths = gate.map(|gate| gate_paths(gate, harness)).unwrap_or_default();
        let here = env::current_dir().unwrap_or_else(|_| root.clone());
        let evidence = request.evidence.and_then(|path| path.canonicalize().ok());

        // The gate may be kept in another repository than the harness.
        let repositories = Repositories::around(gate_paths.iter().chain([root]));
        let mut to_both = repositories.in_every_work_tree(gate_paths);
        to_both.extend(repositories.git_folders.iter().cloned());
        to_both.extend(stores(request.store, &[root, &here]));
        to_both.extend(evidence.clone());

        let mut places = vec![(root.clone(), Depth::Whole), (here, Depth::Top)];
        places.extend(evidence.as_deref().and_then(Path::parent).map(|folder| (folder.into(), Depth::Top)));
        places.extend(harness.links.iter().map(|link| (root.join(link), Depth::Whole)));
        places.extend(repositories.work_trees().map(|folder| (folder.clone(), Depth::Whole)));
        to_both.extend(find_traces_and_tasks(places, &gate_content));

        let links = harness.links.iter().map(|link| root.join(link));
        let env_files =
            links.chain([root.join(".env")]).filter(|path| holds_variables(path) && !path.is_dir());
        let visible_tasks = harness.config.tasks.as_ref().map(|path| locate(root, path));
        Self {
            to_both: existing(to_both),
            to_editors: existing(repositories.in_every_work_tree(env_files.collect())),
            to_agents: existing(repositories.in_every_work_tree(visible_tasks.into_iter().collect())),
            gate_content,
            root: root.clone(),
        }
    }

    pub fn hidden_from(&self, role: Role) -> Vec<PathBuf> {
        self.paths(role).cloned().collect()
    }

    /// A folder that holds the harness, as the demo's evidence does, does not count: links into the harness still work.
    pub fn covers(&self, path: &Path, role: Role) -> bool {
        self.paths(role).any(|hidden| path.starts_with(hidden) && !self.root.starts_with(hidden))
    }

    fn paths(&self, role: Role) -> impl Iterator<Item = &PathBuf> {
        self.to_both.iter().chain(match role {
            Role::Editor => &self.to_editors,
            Role::Agent => &self.to_agents,
        })
    }
}

fn gate_paths(gate: &Gate, harness: &Harness) -> Vec<PathBuf> {
    let mut paths = vec![gate.rule_file.path.clone(), gate.holdout_file.path.clone(), gate.set_apart_file()];
    if gate.folder().ends_with("gate") {
        paths.push(gate.folder().to_owned());
    }
    // `check` also names its interpreter, which may be the agent's too.
    let is_shared = |path: &Path| {
        !path.starts_with(gate.folder())
            || harness.links.iter().any(|link| path.starts_with(harness.root.join(link)))
    };
    paths.extend(gate.files().map(|file| file.path.clone()).filter(|path| !is_shared(path)));
    paths
}

/// The stores that are named, the default ones at and above `folders`, and the local side of stores in buckets.
fn stores(named: Option<&str>, folders: &[&PathBuf]) -> Vec<PathBuf> {
    let mut stores: Vec<PathBuf> = named.map(PathBuf::from).into_iter().collect();
    stores.extend(env::var_os("TRACEMEND_STORE").map(PathBuf::from));
    let home = env::home_dir();
    for folder in folders.iter().copied().chain(&home) {
        stores.extend(folder.ancestors().map(|above| above.join(DEFAULT_STORE)));
    }
    stores.retain(|folder| holds_traces(folder));
    stores.extend(store::spool_base());
    stores
}

fn existing(paths: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
}
