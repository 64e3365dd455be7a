//! The editable files as the model sees them, and the harness that its blocks make of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::blocks::Block;
use super::masked::MaskedText;
use crate::improve::edit::changes::{as_text, check_patchable};
use crate::improve::harness::{FileEntry, GitIgnore, Harness, HarnessFiles, relative};
use crate::service::wording::{clip, count};

pub struct ShownFiles<'a> {
    harness: &'a Harness,
    start: &'a HarnessFiles,
    texts: BTreeMap<&'a Path, MaskedText>,
    /// Editable, but no patch could carry a change to them.
    pub not_text: Vec<&'a Path>,
}

impl<'a> ShownFiles<'a> {
    pub fn of(harness: &'a Harness, start: &'a HarnessFiles) -> Self {
        let mut files = Self { harness, start, texts: BTreeMap::new(), not_text: Vec::new() };
        for path in start.files().filter(|path| harness.may_edit(path)) {
            if let Some(text) = start.content(path).and_then(as_text) {
                files.texts.insert(path, MaskedText::new(text, |text| harness.secrets.hide(text)));
            } else {
                files.not_text.push(path);
            }
        }
        files
    }

    pub fn texts(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.texts.iter().map(|(path, text)| (*path, text.shown.as_str()))
    }

    /// The whole harness, with the blocks applied in order. An error completes the sentence "The editor …".
    pub fn edited(&self, blocks: &[Block], max_added_bytes: usize) -> Result<HarnessFiles, String> {
        let new_file = MaskedText::default();
        let before = |path: &Path| self.texts.get(path).unwrap_or(&new_file);
        let mut drafts = BTreeMap::<PathBuf, String>::new();
        for block in blocks {
            let path = self.path_of(block)?;
            let draft =
                block.apply(drafts.get(&path).unwrap_or(&before(&path).shown), &path.to_string_lossy())?;
            drafts.insert(path, draft);
        }

        let mut edited = self.start.clone();
        let mut added_bytes = 0;
        for (path, draft) in &drafts {
            added_bytes += draft.len().saturating_sub(before(path).shown.len());
            let text = before(path).restore(draft, &path.to_string_lossy())?;
            // Against the edit so far, so that it cannot make both `a` and `a/b`.
            check_patchable(&edited, path, Some(text.as_bytes()))
                .map_err(|why| format!("changed {path:?}, but {why}"))?;
            if text.is_empty() && self.harness.baseline.content(path).is_none() {
                edited.remove(path);
            } else {
                edited.set(path, text.as_bytes());
            }
        }
        if added_bytes > max_added_bytes {
            return Err(format!(
                "added {} bytes, where `max_edit_bytes` of [llm] allows {}",
                count(added_bytes),
                count(max_added_bytes)
            ));
        }
        if edited == *self.start {
            return Err("made an edit that changes nothing".into());
        }
        Ok(edited)
    }

    fn path_of(&self, block: &Block) -> Result<PathBuf, String> {
        let Some(written) = block.file else {
            return match Vec::from_iter(self.texts.keys()).as_slice() {
                [only] => Ok(only.to_path_buf()),
                _ => Err("left out the line FILE: before a block".into()),
            };
        };
        match relative(written.as_ref()) {
            Ok(path) if self.texts.contains_key(path.as_path()) || self.may_create(&path) => Ok(path),
            _ => Err(format!("named {:?}, which is no editable text file", clip(written, 100))),
        }
    }

    /// Not where the user has something that copies leave out, nor where a link would lead the file elsewhere.
    fn may_create(&self, path: &Path) -> bool {
        let mut ignored = GitIgnore::under(&self.harness.root);
        let mut is_open_folder = |folder: &Path| match self.start.entries.get(folder) {
            Some(entry) => *entry == FileEntry::Folder,
            None => self.is_free(folder) && !ignored.covers(folder, true),
        };
        let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let holds_a_file = self.start.entries.keys().any(|other| other.starts_with(path));
        self.harness.may_edit(path)
            && self.is_free(path)
            && !holds_a_file
            && folders.all(&mut is_open_folder)
            && !ignored.covers(path, false)
    }

    /// False also for a name that the system cannot take.
    fn is_free(&self, path: &Path) -> bool {
        let found = self.harness.root.join(path).symlink_metadata();
        found.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
    }
}
