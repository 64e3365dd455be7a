//! What the tests of this module and of later ones need to fill a store.

use std::fs;
use std::path::Path;

use crate::formats::file::File;
use crate::otlp::Export;
use crate::store::{IDENTITY_FILE, Store};

/// With a fixed key, so that its digests are the same each time.
pub fn store_in(folder: &Path) -> Store {
    fs::write(folder.join(IDENTITY_FILE), format!(r#"{{"format":2,"digest_key":"{:032}"}}"#, 7)).unwrap();
    Store::open_or_create(folder.to_str().unwrap()).unwrap()
}

pub fn exports_in(path: &str) -> Vec<Export> {
    let mut exports = Vec::new();
    let file = File::open(fs::File::open(path).unwrap()).unwrap();
    file.split(|part| {
        let reading = part.decode();
        assert_eq!(reading.problems, []);
        exports.push(reading.export);
        true
    })
    .unwrap();
    exports
}
