//! Keeps a store with its owner when root works in it. Its files are private, so the service that owns a store
//! could not open one that root had left there.

use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use super::IDENTITY_FILE;

const STICKY: u32 = 0o1000;

pub struct Owner {
    pub user: u32,
    group: u32,
}

/// Whom the files in a folder belong to. A store's top folder may be a volume of root's, so its first file tells.
pub fn of(folder: &Path) -> io::Result<Owner> {
    let about = folder.metadata()?;
    // In a folder such as /tmp, anyone could have left a file of that name.
    let first_file = folder.join(IDENTITY_FILE).metadata().ok().filter(|_| about.mode() & STICKY == 0);
    let about = first_file.unwrap_or(about);
    Ok(Owner { user: about.uid(), group: about.gid() })
}

/// Gives a file or folder that root has just made to the owner of its neighbours.
pub fn hand_over(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|_| rustix::process::geteuid().is_root()) else { return Ok(()) };
    if path.ends_with(IDENTITY_FILE) {
        // A new store goes to the owner of its folder. If it cannot, it is root's, with all its files.
        let about = folder.metadata()?;
        let _ = lchown(path, Some(about.uid()), Some(about.gid()));
        return Ok(());
    }
    let owner = of(folder)?;
    if path.symlink_metadata()?.uid() == owner.user {
        return Ok(());
    }
    lchown(path, Some(owner.user), Some(owner.group))
}
