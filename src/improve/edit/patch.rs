//! The difference between two versions, as a patch that `git apply` and `patch -p1` both take.
//!
//! It has no `diff --git` lines: with them, `git apply` in a subfolder of a repository takes paths from the
//! repository's top, and silently skips every file.

use std::fmt::Write;
use std::path::Path;

use similar::{Algorithm, ChangeTag};

use crate::improve::harness::HarnessFiles;

const CONTEXT_LINES: usize = 3;

/// The changed files must be UTF-8 text.
pub fn between(old: &HarnessFiles, new: &HarnessFiles) -> String {
    let mut patch = String::new();
    for path in old.changes(new) {
        let before = old.content(path);
        let after = new.content(path);
        let _ = writeln!(patch, "--- {}\n+++ {}", label("a", path, before), label("b", path, after));
        let text = |content: Option<&[u8]>| String::from_utf8_lossy(content.unwrap_or_default()).into_owned();
        write_hunks(&mut patch, &text(before), &text(after));
    }
    patch
}

fn label(side: &str, path: &Path, content: Option<&[u8]>) -> String {
    let name = path.to_string_lossy();
    match content {
        None => "/dev/null".into(),
        // Without the tab, `patch` takes the name to end at its first space.
        Some(_) if name.contains(' ') => format!("{side}/{name}\t"),
        Some(_) => format!("{side}/{name}"),
    }
}

/// Lines end at `\n` alone, as they do for git and `patch`; `similar` would also end them at a lone `\r`.
fn write_hunks(patch: &mut String, old: &str, new: &str) {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    // How many more lines the new file has than the old one, above the current hunk.
    let mut shift = 0;
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let start = hunk.iter().map(|operation| operation.old_range().start).min().unwrap_or_default();
        let old_lines: usize = hunk.iter().map(|operation| operation.old_range().len()).sum();
        let new_lines: usize = hunk.iter().map(|operation| operation.new_range().len()).sum();
        let from = hunk_range(start, old_lines);
        let to = hunk_range(start.saturating_add_signed(shift), new_lines);
        shift += new_lines as isize - old_lines as isize;
        let _ = writeln!(patch, "@@ -{from} +{to} @@");
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            patch.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            patch.push_str(change.value());
            if !change.value().ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

/// `start` counts from 0 and a patch counts from 1, except that an empty range names the line before it.
fn hunk_range(start: usize, lines: usize) -> String {
    let first = if lines == 0 { start } else { start + 1 };
    format!("{first},{lines}")
}

/// The lines that a patch adds (`+`) or removes (`-`), as one text.
pub fn lines(patch: &str, sign: char) -> String {
    patch.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rand::{Rng, SeedableRng};

    use super::*;

    fn version(random: &mut impl Rng) -> HarnessFiles {
        let mut version = HarnessFiles::default();
        for name in ["a.txt", "deep/b c.md", "é.toml"] {
            let pieces = ["x\n", "x\n", "x\n", "x\n", "y\r\n", "-- z\n", "\n", "w\r", "v"];
            let lines = (0..random.random_range(1..30)).map(|_| pieces[random.random_range(0..pieces.len())]);
            let content: String = lines.collect();
            if random.random_bool(0.8) {
                version.set(name.as_ref(), content.as_bytes());
            }
        }
        version
    }

    #[test]
    #[ignore = "needs git and patch"]
    fn git_and_patch_both_apply_and_undo_it_in_a_subfolder_of_a_repository() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..60 {
            let (old, new) = (version(&mut random), version(&mut random));
            let repository = tempfile::tempdir().unwrap();
            let folder = repository.path().join("agent");
            old.write(&folder).unwrap();
            let patch = between(&old, &new);
            std::fs::write(repository.path().join("p"), &patch).unwrap();
            for (line, wanted) in [
                ("git init -q .. && git apply ../p", &new),
                ("git apply -R ../p", &old),
                ("patch -p1 < ../p", &new),
                ("patch -p1 -R < ../p", &old),
            ] {
                let output = Command::new("sh").args(["-c", line]).current_dir(&folder).output().unwrap();
                assert!(output.status.success(), "{line}: {output:?}\n{patch}");
                for path in old.entries.keys().chain(new.entries.keys()) {
                    let found = std::fs::read(folder.join(path)).ok();
                    assert_eq!(found.as_deref(), wanted.content(path), "{line}: {path:?}\n{patch}");
                }
            }
        }
    }
}
