//! Disk space for a prune. Pruning must write before it can free anything: the days' figures, the rest of a segment, and
//! a manifest. On a full disk it gets the space from these, in this order:
//!
//! 1. the reserve, a file that writers keep once the disk is nearly full;
//! 2. the cache, and segments that were replaced already;
//! 3. segments in which everything is to be deleted. They go before their figures are saved, so they come last.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;

use super::handle::Store;
use super::local;
use super::manifest::{SegmentName, path_of};

pub const RESERVE_FILE: &str = "reserve";

/// A reserve is made when less than this is free, and removed when more than twice this is free.
const NEARLY_FULL_BYTES: u64 = 1 << 30;
/// The reserve is as large as the largest segment, plus this much to flush a log, or an eighth of a smaller disk.
const FLUSH_BYTES: u64 = 16 << 20;

/// Frees the reserve's space for one prune, and fills the reserve again when dropped.
pub struct PruneSpace<'a> {
    store: &'a Store,
    reserve: Option<EmptiedReserve>,
    /// Segments that may be deleted early, when nothing else frees space.
    expendable: RefCell<Vec<SegmentName>>,
}

struct EmptiedReserve {
    /// Locked, so that writers do not take the space.
    file: File,
    former_bytes: u64,
}

impl EmptiedReserve {
    /// `None` when the disk has space enough, or the reserve cannot be had.
    fn take(folder: &Path) -> Option<Self> {
        if Disk::of(folder)?.free_bytes >= NEARLY_FULL_BYTES {
            return None;
        }
        let file = local::lock(&folder.join(RESERVE_FILE)).ok()?;
        let former_bytes = file.metadata().ok()?.len();
        file.set_len(0).ok()?;
        Some(Self { file, former_bytes })
    }
}

impl Store {
    /// Does what it can, since a store works without a reserve.
    pub(super) fn keep_reserve(&self, largest_segment_bytes: u64) {
        let Some(folder) = self.folder() else { return };
        let Some(disk) = Disk::of(folder) else { return };
        let path = folder.join(RESERVE_FILE);
        if disk.free_bytes > 2 * NEARLY_FULL_BYTES && path.exists() {
            let _ = fs::remove_file(path);
        } else if disk.free_bytes < NEARLY_FULL_BYTES
            && let Ok(Some(reserve)) = local::try_lock(&path)
        {
            let _ = grow(&reserve, largest_segment_bytes + FLUSH_BYTES.min(disk.bytes / 8), &disk);
        }
    }

    /// Whether a prune is using the reserve's space just now.
    pub(super) fn is_reserve_in_use(&self) -> bool {
        let reserve = self.folder().and_then(|folder| File::open(folder.join(RESERVE_FILE)).ok());
        reserve.is_some_and(|reserve| reserve.try_lock_shared().is_err())
    }

    pub fn space_for_prune(&self) -> PruneSpace<'_> {
        let reserve = self.folder().and_then(EmptiedReserve::take);
        PruneSpace { store: self, reserve, expendable: RefCell::default() }
    }
}

impl PruneSpace<'_> {
    /// Names the segments that hold nothing worth keeping. Their manifests must drop them afterwards.
    pub fn allow_deleting(&self, segments: &[SegmentName]) {
        self.expendable.replace(segments.to_vec());
    }

    /// Tries again for as long as the disk is full and something can go.
    pub fn write<T>(&self, write: impl Fn() -> Result<T>) -> Result<T> {
        let mut has_tidied = false;
        loop {
            match write() {
                Err(error) if is_disk_full(&error) && self.store.folder().is_some() => {}
                result => return result,
            }
            if !has_tidied {
                self.delete_cache_and_retired()?;
                has_tidied = true;
            } else if let Some(segment) = self.expendable.borrow_mut().pop() {
                self.store.objects.delete(&path_of(&segment.writer, &segment.name))?;
            } else {
                return Err(anyhow::Error::new(io::Error::from(ErrorKind::StorageFull)).context(
                    "some runs stay, since their segments also hold others and must be copied; \
                     free as much as the largest file under writers/, or prune more",
                ));
            }
        }
    }

    fn delete_cache_and_retired(&self) -> Result<()> {
        let _ = fs::remove_dir_all(self.store.cache_folder());
        for writer in self.store.objects.folders("writers")? {
            let (manifest, _) = self.store.manifest(&writer)?;
            for retired in manifest.retired {
                self.store.objects.delete(&path_of(&writer, &retired.name))?;
            }
        }
        Ok(())
    }
}

impl Drop for PruneSpace<'_> {
    fn drop(&mut self) {
        if let Some(reserve) = &self.reserve
            && let Some(disk) = self.store.folder().and_then(Disk::of)
        {
            let _ = grow(&reserve.file, reserve.former_bytes, &disk);
        }
    }
}

pub fn is_disk_full(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

pub(super) struct Disk {
    bytes: u64,
    pub free_bytes: u64,
}

impl Disk {
    pub fn of(folder: &Path) -> Option<Self> {
        let disk = rustix::fs::statvfs(folder).ok()?;
        Some(Self {
            bytes: disk.f_blocks.saturating_mul(disk.f_frsize),
            free_bytes: disk.f_bavail.saturating_mul(disk.f_frsize),
        })
    }
}

/// Takes at most as much as it leaves free. The bytes are random, since some file systems store zeros in no space.
fn grow(reserve: &File, wanted_bytes: u64, disk: &Disk) -> io::Result<()> {
    let held = reserve.metadata()?.len();
    let target = wanted_bytes.min((held + disk.free_bytes) / 2);
    let mut filler = vec![0; target.saturating_sub(held) as usize];
    rand::fill(&mut filler[..]);
    reserve.write_all_at(&filler, held)
}
