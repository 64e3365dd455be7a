//! The lines of a unified diff.

use super::blocks::Tone;
use crate::render::escape::escape_controls;

/// Each line of a patch, without control characters, and its tone: good if it is added, bad if it is removed, neutral
/// for a header, and none for context.
pub fn patch_lines(patch: &str) -> impl Iterator<Item = (Option<Tone>, String)> {
    patch.lines().map(|line| (patch_tone(line), escape_controls(&line.replace('\t', "    ")).into_owned()))
}

fn patch_tone(line: &str) -> Option<Tone> {
    const HEADERS: [&str; 5] = ["--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@"];
    if HEADERS.iter().any(|header| line.starts_with(header)) {
        Some(Tone::Neutral)
    } else if line.starts_with('+') {
        Some(Tone::Good)
    } else if line.starts_with('-') {
        Some(Tone::Bad)
    } else {
        None
    }
}
