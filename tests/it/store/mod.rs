//! The store's promises, the cache, pruning and exported tables.

mod as_root;
mod blocks;
mod bucket;
mod cache;
mod damage;
mod durability;
mod export;
mod format;
mod long_runs;
mod model;
mod prune;
mod sharing;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod syncs;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Project;
use crate::support::traces::{Span, Trace};

/// A run of four spans.
fn healthy(number: u64) -> Trace {
    Trace::new(number, "v1").turn("search", &format!("{{\"q\":{number}}}"), "[\"a document\"]").chat()
}

/// A run of six spans that searches twice in vain.
fn fruitless(number: u64) -> Trace {
    Trace::new(number, "v1").turn("search", "{\"q\":1}", "[]").turn("search", "{\"q\":2}", "[]").chat()
}

/// A run of four spans whose result ends in its number. Four of them make a request large.
fn wordy(number: u64) -> Trace {
    Trace::new(number, "v1")
        .turn("read", "{}", &format!("{} the end of {number}.", "word ".repeat(16_000)))
        .chat()
}

fn spans(traces: impl IntoIterator<Item = Trace>) -> Vec<Span> {
    traces.into_iter().flat_map(Trace::spans).collect()
}

/// Each run's id and number of spans, by id.
fn stored(project: &Project) -> Vec<(String, u64)> {
    let pair = |run: &Value| (run["run_id"].as_str().unwrap().to_owned(), run["spans"].as_u64().unwrap());
    let mut runs: Vec<_> = project.runs().iter().map(pair).collect();
    runs.sort();
    runs
}

/// What [`stored`] gives for these healthy runs.
fn whole(numbers: impl IntoIterator<Item = u64>) -> Vec<(String, u64)> {
    numbers.into_iter().map(|number| (Trace::id(number), 4)).collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The default store's files with this extension, outside its cache.
fn files(project: &Project, extension: &str) -> Vec<PathBuf> {
    let mut files = files_under(&project.path(".tracemend"));
    files.retain(|path| !path.starts_with(project.path(".tracemend/cache")));
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    files
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    files_under(folder).into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

fn change_file(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut content = std::fs::read(path).unwrap();
    change(&mut content);
    std::fs::write(path, content).unwrap();
}

fn forget_cache(project: &Project) {
    std::fs::remove_dir_all(project.path(".tracemend/cache")).unwrap();
}
