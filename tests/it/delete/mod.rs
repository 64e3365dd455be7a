//! `tracemend delete`. Each test searches every byte of the store, also inside what is compressed.

mod crashes;
mod leftovers;
mod related;
mod runs;
mod scores;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::traces::{Span, Trace};
use crate::support::{Output, Project, assert_has};

/// Stands in everything that user u7 sent, and in nothing else.
const MARK: &str = "zebrafinch";
const COUNT: [&str; 3] = ["delete", "--where", "user:u7"];
const DELETE: [&str; 4] = ["delete", "--where", "user:u7", "--yes"];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A run of u7, with the mark in its request, an attribute, its conversation, a tool's name, a result and an error.
fn theirs(number: u64) -> Trace {
    let request = json!([{"role": "user", "content": format!("Where is my {MARK} cage?")}]);
    Trace::new(number, "v1")
        .root("user.id", "u7")
        .root("gen_ai.conversation.id", format!("chat-{MARK}"))
        .root("gen_ai.input.messages", request)
        .resource("customer.name", MARK)
        .turn(&format!("find_{MARK}"), "{}", &format!("[\"{MARK}\"]"))
        .turn("refund", "{}", "")
        .failing(&format!("no refund for a {MARK}"))
        .chat()
}

fn anothers(number: u64) -> Trace {
    Trace::new(number, "v1")
        .root("user.id", "u8")
        .root("gen_ai.conversation.id", "chat-8")
        .turn("search", "{}", &format!("[\"document {number}\"]"))
        .chat()
}

fn spans(traces: impl IntoIterator<Item = Trace>) -> Vec<Span> {
    traces.into_iter().flat_map(Trace::spans).collect()
}

fn run_ids(project: &Project) -> Vec<String> {
    project.runs().iter().map(|run| run["run_id"].as_str().unwrap().to_owned()).collect()
}

fn shown(project: &Project, numbers: &[u64]) -> Vec<Value> {
    numbers.iter().map(|number| project.json(&["show", &Trace::id(*number), "--full"])).collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The store's files that hold the text, by their paths in the store.
pub fn files_holding(project: &Project, text: &str) -> Vec<String> {
    let store = project.path(".tracemend");
    let mut files = files_under(&store);
    // A running collector may delete a file meanwhile.
    files.retain(|file| std::fs::read(file).is_ok_and(|content| holds(&content, text)));
    files.iter().map(|file| file.strip_prefix(&store).unwrap().display().to_string()).collect()
}

/// Parquet's pages and the blocks of content are zstd frames, so this needs to know neither format.
fn holds(content: &[u8], text: &str) -> bool {
    let frame_holds = |start: usize| {
        let mut frame = zstd::Decoder::with_buffer(&content[start..]).unwrap().single_frame();
        let mut unpacked = Vec::new();
        // What comes before the end of a frame that is cut short counts too.
        let _ = std::io::copy(&mut frame, &mut unpacked);
        memchr::memmem::find(&unpacked, text.as_bytes()).is_some()
    };
    memchr::memmem::find(content, text.as_bytes()).is_some()
        || memchr::memmem::find_iter(content, &ZSTD_MAGIC).any(frame_holds)
}

/// Some file whose path has this part holds the mark.
#[track_caller]
fn assert_marked(project: &Project, part: &str) {
    assert_has(&files_holding(project, MARK).join("\n"), part);
}

#[track_caller]
fn assert_forgotten(project: &Project) {
    assert_eq!(files_holding(project, MARK), [""; 0]);
    assert_eq!(files_under(&project.path(".tracemend/deletions")), Vec::<PathBuf>::new(), "it is unfinished");
}

#[track_caller]
fn crash(project: &Project, args: &[&str], failpoints: &str) {
    let output = Output::of(project.command(args).env("FAILPOINTS", failpoints));
    assert_eq!(output.status, None, "{failpoints}: {output:?}");
}
