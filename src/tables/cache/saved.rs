//! Which manifest a read starts from: the one on the disk, a newer one that could not be saved, or none.

use parking_lot::Mutex;

use super::folder::Folder;
use super::manifest::CacheManifest;

/// The result of a large update that could not be saved, as on a full disk. Without it, each of `serve`'s answers
/// would do that work again.
pub struct UnsavedTables {
    /// The id of the manifest that was on the disk. Once that is replaced, files that this one names may be gone.
    based_on: u64,
    manifest: CacheManifest,
}

/// The saved tables, as one read sees them over its tries.
pub struct SavedTables<'a> {
    folder: Option<&'a Folder>,
    unsaved: &'a Mutex<Option<UnsavedTables>>,
    /// The id of the manifest that was last found on the disk.
    on_disk: u64,
    /// The id of the manifest that the current try uses.
    in_use: u64,
    /// The id of a manifest that names a file which cannot be read. If another has replaced it by the next try, the
    /// file was only retired. If not, the tables are damaged, and are built again from nothing.
    damaged: Option<u64>,
}

impl<'a> SavedTables<'a> {
    pub fn new(folder: Option<&'a Folder>, unsaved: &'a Mutex<Option<UnsavedTables>>) -> Self {
        Self { folder, unsaved, on_disk: 0, in_use: 0, damaged: None }
    }

    pub fn read(&mut self) -> CacheManifest {
        let Some(folder) = self.folder else { return CacheManifest::default() };
        folder.mark_as_used();
        let mut manifest = folder.manifest();
        self.on_disk = manifest.id;
        let mut unsaved = self.unsaved.lock();
        match &*unsaved {
            Some(newer) if newer.based_on == self.on_disk => manifest = newer.manifest.clone(),
            _ => *unsaved = None,
        }
        self.in_use = manifest.id;
        if self.damaged == Some(manifest.id) { CacheManifest::default() } else { manifest }
    }

    pub fn note_saved(&mut self, manifest: &CacheManifest) {
        self.in_use = manifest.id;
    }

    pub fn keep_in_memory(&mut self, manifest: &CacheManifest) {
        if self.folder.is_some() {
            *self.unsaved.lock() = Some(UnsavedTables { based_on: self.on_disk, manifest: manifest.clone() });
            self.in_use = manifest.id;
        }
    }

    pub fn distrust_current(&mut self) {
        self.damaged = Some(self.in_use);
    }

    pub fn distrust_all(&mut self) {
        self.folder = None;
    }
}
