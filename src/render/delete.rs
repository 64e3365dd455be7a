//! What `delete` says.

use super::number::counted;
use super::prune::OLD_VERSIONS;
use crate::retention::Deleted;

const NO_MATCH: &str = "No stored run matches, so nothing was deleted.\n\
    A query cannot see pruned runs, nor a user id or an attribute that was dropped under --content none.";
const OUT_OF_REACH: &str = "Out of reach: exports, evidence folders, seeded tasks and backups; the daily figures of \
    pruned runs, with their example ids and error templates; and spans or scores that arrive later.";
const OTHER_MACHINES: &str = "Also out of reach: the spans in other machines' spools, until they are uploaded and you \
    delete again, and those machines' tables, at least until they next read the store.";

/// `is_confirmed` says whether the runs were deleted, or only counted.
pub fn summary(deleted: &Deleted, is_confirmed: bool) -> String {
    if deleted.is_nothing() {
        return NO_MATCH.into();
    }
    let what = what_goes(deleted);
    let mut lines = vec![match (is_confirmed, deleted.left.is_empty(), deleted.bucket_keeps_versions) {
        (false, _, false) => format!("Would delete {what}. Add --yes to do so; it cannot be undone."),
        (false, _, true) => format!("Would take {what} out of the store. Add --yes to do so."),
        (true, false, _) => format!("Began to delete {what}."),
        (true, true, false) => format!("Deleted {what}."),
        (true, true, true) => format!("Took {what} out of the store."),
    }];
    lines.push(OUT_OF_REACH.into());
    if deleted.is_in_bucket {
        lines.push(OTHER_MACHINES.into());
    }
    if deleted.bucket_keeps_versions {
        lines.push(OLD_VERSIONS.into());
    }
    lines.join("\n")
}

/// Such as "3 runs, 2 scores and 1 related trace".
fn what_goes(deleted: &Deleted) -> String {
    let mut parts = Vec::new();
    for (count, noun, rest) in [
        (deleted.runs, "run", ""),
        (deleted.earlier_runs, "run", " of an unfinished deletion"),
        (deleted.scores, "score", ""),
        (deleted.other_traces, "related trace", ""),
        (deleted.evaluations, "evaluation", " in other traces"),
        (deleted.notes, "note", " of `improve`"),
    ] {
        if count > 0 {
            parts.push(counted(count, noun) + rest);
        }
    }
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}
