//! The local folder of a store in a bucket. Acknowledged spans wait there until they are uploaded.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

const VARIABLE: &str = "TRACEMEND_SPOOL";

/// `place` names the server too: two may each have a bucket of one name, and a log must never reach the wrong one.
pub fn folder(place: &str) -> Result<PathBuf> {
    Ok(spool_base()?.join(hex::encode(&Sha256::digest(place)[..8])))
}

/// Holds the local folders of all stores in buckets.
pub fn spool_base() -> Result<PathBuf> {
    let base = match variable(VARIABLE) {
        Some(named) => named,
        None => default_base()?,
    };
    Ok(std::path::absolute(base)?)
}

/// Refuses a default spool that a restart would wipe. One that the user named is their choice.
pub fn check_spool_lasts() -> Result<()> {
    if variable(VARIABLE).is_some() {
        return Ok(());
    }
    let base = std::path::absolute(default_base()?)?;
    match base.ancestors().find(|folder| folder.exists()).and_then(volatile_file_system) {
        None => Ok(()),
        Some(kind) => bail!(
            "spans wait in {} until they are uploaded, and that lies on {kind}, which a restart would wipe; \
             set {VARIABLE} to a folder on a volume that lasts",
            base.display()
        ),
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn default_base() -> Result<PathBuf> {
    let state = variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(state
        .with_context(|| format!("a store in a bucket needs a local folder too; set {VARIABLE}"))?
        .join("tracemend"))
}

/// What the folder lies on, in words, if a restart would wipe that.
#[cfg(target_os = "linux")]
fn volatile_file_system(folder: &Path) -> Option<&'static str> {
    use std::os::unix::fs::MetadataExt;

    // From `man 2 statfs`.
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    const OVERLAYFS: u32 = 0x794c_7630;
    // Docker and Podman leave these in a container, whose root may also be on btrfs, ZFS or FUSE.
    let is_in_container = ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists());
    let device = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
    match rustix::fs::statfs(folder).ok()?.f_type as u32 {
        TMPFS | RAMFS => Some("a temporary file system"),
        OVERLAYFS => Some("a container's file system"),
        _ if is_in_container && device(folder) == device(Path::new("/")) => Some("a container's file system"),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn volatile_file_system(_folder: &Path) -> Option<&'static str> {
    None
}
