//! The paths of a `Launch` as one tree of rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::improve::confine::launch::Launch;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    ReadOnly,
    Writable,
}

/// A folder comes before all that lies in it.
pub type Rules = BTreeMap<PathBuf, Access>;

/// Leaves out paths that do not exist, and rules that say the same as the one above them. Of two rules for one path,
/// the stricter holds.
pub fn rules_of(launch: &Launch) -> Rules {
    let lists = [
        (&launch.writable, Access::Writable),
        (&launch.read_only, Access::ReadOnly),
        (&launch.hidden, Access::Hidden),
    ];
    let mut given = Rules::new();
    for (paths, access) in lists {
        given.extend(paths.iter().filter(|path| path.exists()).map(|path| (path.clone(), access)));
    }
    let mut rules = Rules::new();
    for (path, access) in given {
        if access != access_to(&path, &rules) {
            rules.insert(path, access);
        }
    }
    rules
}

fn access_to(path: &Path, rules: &Rules) -> Access {
    path.ancestors().find_map(|above| rules.get(above).copied()).unwrap_or(Access::Writable)
}
