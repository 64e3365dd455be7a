//! Room to delete in. Pruning must write before it can free anything: the days' figures, the rest of a segment, and
//! a manifest. On a full disk it gets the room from these, in this order:
//!
//! 1. the reserve, a file that writers keep once the disk is nearly full;
//! 2. the cache, and segments that were replaced already;
//! 3. segments in which everything is to be deleted. They go before their figures are saved, so they come last.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::Result;

use super::delete::SegmentName;
use super::manifest::path_of;
use super::{Store, local};

pub const RESERVE_FILE: &str = "reserve";

/// A reserve is made when less than this is free, and removed when over twice this is.
const NEARLY_FULL_BYTES: u64 = 1 << 30;
/// Besides a segment, the reserve has room to flush a log, but takes no more than an eighth of a small disk for that.
const SPARE_BYTES: u64 = 16 << 20;

/// Holds the reserve's room for one prune, and takes it back when dropped.
pub struct PruneSpace<'a> {
    store: &'a Store,
    /// Locked, with the size that it had.
    reserve: Option<(File, u64)>,
    expendable: RefCell<Vec<SegmentName>>,
}

impl Store {
    /// Does what it can, since a store works without a reserve.
    pub(super) fn keep_reserve(&self, largest_segment_bytes: u64) {
        let Some((folder, disk)) = self.folder().and_then(|folder| Some((folder, Disk::of(folder)?))) else {
            return;
        };
        let path = folder.join(RESERVE_FILE);
        if disk.free_bytes > 2 * NEARLY_FULL_BYTES && path.exists() {
            let _ = fs::remove_file(path);
        } else if disk.free_bytes < NEARLY_FULL_BYTES
            && let Ok(Some(reserve)) = local::try_lock(&path)
        {
            let _ = grow(&reserve, largest_segment_bytes + SPARE_BYTES.min(disk.bytes / 8), &disk);
        }
    }

    /// Whether a prune is using the reserve's room just now.
    pub(super) fn is_reserve_in_use(&self) -> bool {
        let reserve = self.folder().and_then(|folder| File::open(folder.join(RESERVE_FILE)).ok());
        reserve.is_some_and(|reserve| reserve.try_lock_shared().is_err())
    }

    pub fn space_for_prune(&self) -> PruneSpace<'_> {
        let release = |folder: &Path| {
            Disk::of(folder).filter(|disk| disk.free_bytes < NEARLY_FULL_BYTES)?;
            let reserve = local::lock(&folder.join(RESERVE_FILE)).ok()?;
            let bytes = reserve.metadata().ok()?.len();
            reserve.set_len(0).ok()?;
            Some((reserve, bytes))
        };
        PruneSpace { store: self, reserve: self.folder().and_then(release), expendable: RefCell::default() }
    }
}

impl PruneSpace<'_> {
    /// Names the segments that hold nothing worth keeping. Their manifests must drop them afterwards.
    pub fn allow_deleting(&self, segments: &[SegmentName]) {
        self.expendable.replace(segments.to_vec());
    }

    /// Tries again for as long as the disk is full and something can go.
    pub fn write<T>(&self, write: impl Fn() -> Result<T>) -> Result<T> {
        let mut may_tidy = true;
        loop {
            match write() {
                Err(error) if is_disk_full(&error) && self.store.folder().is_some() => {}
                result => return result,
            }
            if std::mem::take(&mut may_tidy) {
                self.tidy()?;
            } else if let Some(segment) = self.expendable.borrow_mut().pop() {
                self.store.objects.delete(&path_of(&segment.writer, &segment.name))?;
            } else {
                return Err(anyhow::Error::new(io::Error::from(ErrorKind::StorageFull)).context(
                    "some old runs stay, since their segments also hold newer spans and must be copied; \
                     free as much as the largest file under writers/, or prune with a later limit",
                ));
            }
        }
    }

    fn tidy(&self) -> Result<()> {
        let _ = fs::remove_dir_all(self.store.cache_folder());
        for writer in self.store.objects.folders("writers")? {
            for retired in self.store.manifest(&writer)?.0.retired {
                self.store.objects.delete(&path_of(&writer, &retired.name))?;
            }
        }
        Ok(())
    }
}

impl Drop for PruneSpace<'_> {
    fn drop(&mut self) {
        if let (Some((reserve, bytes)), Some(disk)) = (&self.reserve, self.store.folder().and_then(Disk::of))
        {
            let _ = grow(reserve, *bytes, &disk);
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
    use std::os::unix::fs::FileExt;

    let held = reserve.metadata()?.len();
    let mut filler = vec![0; wanted_bytes.min((held + disk.free_bytes) / 2).saturating_sub(held) as usize];
    rand::fill(&mut filler[..]);
    reserve.write_all_at(&filler, held)
}
