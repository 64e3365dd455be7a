//! What `prune` and `serve --retain` say.

use chrono::{DateTime, SecondsFormat, Utc};

use super::number::counted;
use crate::service::Pruned;

pub const OLD_VERSIONS: &str = "The bucket keeps old versions of its files, so their content stays there until those \
    expire. To erase it, give the bucket a lifecycle rule with NoncurrentVersionExpiration.";

pub fn summary(pruned: &Pruned, before: DateTime<Utc>, is_dry_run: bool) -> String {
    let mut what = format!(
        "{} that ended before {} ({} in all)",
        counted(pruned.runs, "run"),
        before.to_rfc3339_opts(SecondsFormat::Secs, true),
        counted(pruned.records, "record"),
    );
    if pruned.scores > 0 {
        what += &format!(" and {}", counted(pruned.scores, "score"));
    }
    let mut text = match (pruned.bucket_keeps_versions, is_dry_run) {
        (false, false) => format!("Deleted {what}."),
        (false, true) => format!("Would delete {what}."),
        (true, false) => format!("Took {what} out of the store."),
        (true, true) => format!("Would take {what} out of the store."),
    };
    text += " Daily figures stay.";
    if pruned.ongoing > 0 {
        text += &format!(
            "\nKept for spans newer than that: {} that started earlier.",
            counted(pruned.ongoing, "run")
        );
    }
    if pruned.bucket_keeps_versions {
        text += &format!("\n{OLD_VERSIONS}");
    }
    text
}
