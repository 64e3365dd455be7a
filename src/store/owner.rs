//! Keeps a store with its owner when root works in it. Its files are private, so the service that owns a store
//! could not open one that root had left there.

use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use super::format::IDENTITY_FILE;

const STICKY: u32 = 0o1000;

pub struct Owner {
    pub user: u32,
    group: u32,
}

/// Whom the files in a folder belong to. A store's top folder may be a volume of root's, so there it is the owner of
/// the identity file.
pub fn of(folder: &Path) -> io::Result<Owner> {
    let mut metadata = folder.metadata()?;
    // In a folder such as /tmp, anyone could have left a file of that name.
    let is_shared = metadata.mode() & STICKY != 0;
    if !is_shared && let Ok(identity) = folder.join(IDENTITY_FILE).metadata() {
        metadata = identity;
    }
    Ok(Owner { user: metadata.uid(), group: metadata.gid() })
}

/// Gives a file or folder that root has just made to the owner of its neighbours.
pub fn hand_over(path: &Path) -> io::Result<()> {
    if !rustix::process::geteuid().is_root() {
        return Ok(());
    }
    let Some(folder) = path.parent() else { return Ok(()) };
    if path.ends_with(IDENTITY_FILE) {
        // A new store goes to the owner of its folder. If it cannot, it is root's, with all its files.
        let metadata = folder.metadata()?;
        let _ = lchown(path, Some(metadata.uid()), Some(metadata.gid()));
        return Ok(());
    }
    let owner = of(folder)?;
    if path.symlink_metadata()?.uid() == owner.user {
        return Ok(());
    }
    lchown(path, Some(owner.user), Some(owner.group))
}
