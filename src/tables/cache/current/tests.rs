use super::*;
use crate::ingest::Ingest;
use crate::ingest::samples::{exports_in, store_in};

fn tables_in(folder: &Path) -> StoreTables {
    let (store, config) = (store_in(folder), Config::default());
    let ingest = Ingest::import(&store, &config).unwrap();
    ingest.accept(exports_in("sample-traces/v2.jsonl").remove(0)).unwrap();
    ingest.close().unwrap();
    StoreTables::new(store, &config, &Detectors::new(&config).unwrap()).unwrap()
}

fn part_ids(manifest: &CacheManifest) -> Result<Vec<u64>> {
    Ok(manifest.parts.iter().map(|part| part.id).collect())
}

#[test]
fn a_reader_whose_files_are_retired_on_every_try_still_answers() {
    let scratch = tempfile::tempdir().unwrap();
    let tables = tables_in(scratch.path());
    tables.keep_current().unwrap();

    let folder = tables.folder.as_ref().unwrap();
    let lock = folder.lock(Duration::ZERO).unwrap();
    let beside_a_quicker_writer = |manifest: &CacheManifest| {
        if manifest.files().iter().all(|file| file.unsaved.is_some()) {
            return Ok(manifest.parts.len());
        }
        folder.save(&CacheManifest { id: manifest.id ^ 1, ..manifest.clone() }, &lock)?;
        Err(Unreadable.into())
    };
    assert_eq!(tables.read(Purpose::Answer, beside_a_quicker_writer).unwrap(), folder.manifest().parts.len());
}

#[test]
fn threads_that_cannot_save_a_large_update_do_it_once() {
    let scratch = tempfile::tempdir().unwrap();
    let tables = StoreTables { large_backlog_rows: 0, ..tables_in(scratch.path()) };
    std::fs::write(tables.spans.store.cache_folder(), "a file where the folder should be").unwrap();

    let read = || tables.read(Purpose::Answer, part_ids).unwrap();
    let (one, other) = std::thread::scope(|scope| {
        let other = scope.spawn(read);
        (read(), other.join().unwrap())
    });
    // Parts have random ids, so each update would give others.
    assert!(!one.is_empty());
    assert_eq!((other, read()), (one.clone(), one));
}
