//! Confines with namespaces: the program gets its own view of the files, and sees no process but its own.
//!
//! An empty folder is mounted over each hidden one, and what is to be seen inside it is mounted on top. The program
//! cannot undo that. It has no capability to unmount, and in a user namespace of its own the kernel locks these mounts.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{FileType, Mode, OFlags, StatVfsMountFlags};
use rustix::process::{getegid, geteuid};

use super::rules::{Access, Rules};
use crate::improve::confine::launch::Launch;

const NONE: Option<&Path> = None;

/// This process gets its own mounts, and its next child is the first process of a new namespace.
pub fn enter() -> Result<()> {
    let namespaces = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID;
    // Root needs no user namespace, and inside one would lose its rights to other users' files.
    if unshare(namespaces).is_ok() {
        return Ok(());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(namespaces | CloneFlags::CLONE_NEWUSER).context("cannot make a user namespace")?;
    let settings = [
        ("setgroups", "deny".into()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ];
    for (file, text) in settings {
        fs::write(Path::new("/proc/self").join(file), text).context("cannot use a user namespace")?;
    }
    Ok(())
}

/// The first process of the namespace calls this.
pub fn arrange_mounts(launch: &Launch, rules: &Rules) -> Result<()> {
    let copy = std::env::current_dir()?;
    change_mount(Path::new("/"), MsFlags::MS_REC | MsFlags::MS_PRIVATE).context("cannot mount")?;
    let no_programs = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), no_programs, NONE).context("cannot mount /proc")?;
    if let Some(spare) = &launch.spare {
        pin_folders_above(rules, spare).context("cannot hold the hidden folders in place")?;
    }

    // Each path is opened before a mount above it can cover it. One that has just been deleted needs no rule.
    let open = |path: &Path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok();
    let opened: Vec<_> =
        rules.iter().filter_map(|(path, access)| Some((path, *access, open(path)?))).collect();
    for (path, access, handle) in &opened {
        match apply(path, *access, handle) {
            Err(_) if rustix::fs::fstat(handle)?.st_nlink == 0 => {}
            result => result.with_context(|| format!("cannot mount over {}", path.display()))?,
        }
    }
    if let Some(original) = launch.original.as_ref().filter(|original| launch.hidden.contains(original)) {
        mirror(&copy, original, rules)
            .with_context(|| format!("cannot show the copy in {}", original.display()))?;
    }
    for (path, access, _) in &opened {
        if *access != Access::Writable && path.exists() {
            make_read_only(path, MsFlags::empty())
                .with_context(|| format!("cannot protect {}", path.display()))?;
        }
    }
    // The current folder was entered before the mounts, and so still lies under them.
    Ok(std::env::set_current_dir(copy)?)
}

fn apply(path: &Path, access: Access, handle: &OwnedFd) -> Result<()> {
    let is_folder = FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode).is_dir();
    match access {
        Access::Hidden if is_folder => mount_empty_folder(path),
        Access::Hidden => {
            // A device on a mount that forbids devices cannot be opened, even by root.
            bind(Path::new("/dev/null"), path)?;
            make_read_only(path, MsFlags::MS_NODEV)
        }
        Access::ReadOnly | Access::Writable => {
            // Inside a hidden folder there is nothing to mount on yet.
            if is_folder {
                fs::create_dir_all(path)?;
            } else if !path.exists() {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                File::create_new(path)?;
            }
            bind(Path::new(&format!("/proc/self/fd/{}", handle.as_raw_fd())), path)
        }
    }
}

/// Fills the hidden `original` with links into the copy, around what is mounted in it. An editable install, or any other
/// path into the user's folder, then leads to the copy's code.
fn mirror(copy: &Path, original: &Path, rules: &Rules) -> Result<()> {
    fs::create_dir_all(original)?;
    for entry in fs::read_dir(copy)? {
        let entry = entry?;
        let place = original.join(entry.file_name());
        if !place.exists() {
            symlink(entry.path(), place)?;
        } else if entry.file_type()?.is_dir() && !rules.contains_key(&place) {
            mirror(&entry.path(), &place, rules)?;
        }
    }
    Ok(())
}

/// Keeps the program from renaming a folder above a hidden one, which would move that out from under the next
/// program's rules.
///
/// Linux refuses to rename a folder that has a mount on it, by whichever path. A mount on the folder's usual path would
/// also stop files from being renamed into it. So the folders are stacked on `spare`, each as the next one's mount point.
fn pin_folders_above(rules: &Rules, spare: &Path) -> Result<()> {
    let hidden = rules.iter().filter(|(_, access)| **access == Access::Hidden);
    let above: BTreeSet<&Path> = hidden.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for folder in above.into_iter().filter(|folder| folder.parent().is_some()) {
        match bind(folder, spare) {
            Err(_) if !folder.exists() => continue,
            result => result?,
        }
        // Otherwise the next folder, if `spare` lies in it, would bring a copy of the whole stack along.
        change_mount(spare, MsFlags::MS_UNBINDABLE)?;
    }
    mount_empty_folder(spare)
}

fn mount_empty_folder(path: &Path) -> Result<()> {
    Ok(mount(Some("tmpfs"), path, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some("mode=755"))?)
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    Ok(mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?)
}

fn make_read_only(path: &Path, more: MsFlags) -> Result<()> {
    let mut flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | more;
    // The kernel refuses a change that would lift one of these.
    let current = rustix::fs::statvfs(path)?.f_flag;
    for (is_set, flag) in [
        (StatVfsMountFlags::NOSUID, MsFlags::MS_NOSUID),
        (StatVfsMountFlags::NODEV, MsFlags::MS_NODEV),
        (StatVfsMountFlags::NOEXEC, MsFlags::MS_NOEXEC),
    ] {
        if current.contains(is_set) {
            flags |= flag;
        }
    }
    change_mount(path, flags)
}

fn change_mount(path: &Path, flags: MsFlags) -> Result<()> {
    Ok(mount(NONE, path, NONE, flags, NONE)?)
}
