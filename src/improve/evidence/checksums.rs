//! `SHA256SUMS`: the digest of every file of the evidence.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::layout::{DEMO_HARNESS, STORE, SUMS};
use crate::improve::harness::walk;

/// By path from `folder`. The store's cache and counters are left out: any command that reads the store adds to
/// them, and they decide nothing.
pub fn file_digests(folder: &Path) -> Result<BTreeMap<String, String>> {
    let store = Path::new(STORE);
    let unsealed_folders = [DEMO_HARNESS.into(), store.join("cache"), store.join("counters")];
    let mut digests = BTreeMap::new();
    walk(folder, |path, file| {
        let name = path.to_string_lossy().into_owned();
        if file.is_file() && name != SUMS {
            let digest = digest_of_file(&folder.join(path)).with_context(|| format!("cannot read {name}"))?;
            digests.insert(name, digest);
        } else if !file.is_dir() && !file.is_file() {
            digests.insert(name, "not a file".into());
        }
        Ok(!unsealed_folders.iter().any(|unsealed| unsealed == path))
    })?;
    Ok(digests)
}

fn digest_of_file(path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut fs::File::open(path)?, &mut hash)?;
    Ok(hex::encode(hash.finalize()))
}

/// As `sha256sum` writes them.
pub fn format_sums(digests: &BTreeMap<String, String>) -> String {
    digests.iter().map(|(name, digest)| format!("{digest}  {name}\n")).collect()
}
