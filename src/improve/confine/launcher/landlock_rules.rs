//! Confines with Landlock, which works where user namespaces are forbidden.
//!
//! Landlock can only allow, and what it allows for a folder holds for all below it. So to hide `/home/me/agent`, it
//! allows every other entry of `/`, of `/home` and of `/home/me`. Those three folders themselves get no right but
//! listing, and so no file can be made or removed directly in them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};

use super::rules::{Access, Rules};

/// The first version that can keep a file from being truncated.
const OLDEST_ABI: ABI = ABI::V3;

/// Puts the rules on this process and on all that it starts.
pub fn restrict(rules: &Rules) -> Result<()> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = required.handle_access(AccessFs::from_all(OLDEST_ABI)).ok();
    let ruleset = ruleset.context("it is turned off, or Linux is older than 6.2")?;
    // From Linux 6.12 on, the program cannot signal any process but its own.
    let mut ruleset = ruleset.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?;

    let top = Path::new("/");
    (&mut ruleset).add_rule(PathBeneath::new(PathFd::new(top)?, AccessFs::ReadDir))?;
    allow(&mut ruleset, top, Access::Writable, rules)?;
    for (path, access) in rules {
        allow(&mut ruleset, path, *access, rules)?;
    }
    ruleset.restrict_self()?;
    Ok(())
}

/// Allows `path` and all below it, except for what has a stricter rule of its own.
fn allow(ruleset: &mut RulesetCreated, path: &Path, access: Access, rules: &Rules) -> Result<()> {
    let rights = match access {
        Access::Hidden => return Ok(()),
        Access::ReadOnly => AccessFs::from_read(OLDEST_ABI),
        Access::Writable => AccessFs::from_all(OLDEST_ABI),
    };
    if !rules.iter().any(|(inner, its_access)| *its_access < access && inner.starts_with(path)) {
        // A file that has just been deleted needs no rule.
        if let Ok(handle) = PathFd::new(path) {
            ruleset.add_rule(PathBeneath::new(handle, rights))?;
        }
        return Ok(());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A rule for a link would be one for its target, which may be hidden.
        let is_link = entry.file_type().map_or(true, |kind| kind.is_symlink());
        if !is_link && !rules.contains_key(&entry.path()) {
            allow(ruleset, &entry.path(), access, rules)?;
        }
    }
    Ok(())
}
