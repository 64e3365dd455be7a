//! Words for some runs: those of a time, a version, a model or an attribute.

use chrono::{DateTime, Utc};

use crate::analysis::concentration::{Concentration, Counts, Segment};
use crate::service::wording::{clip, count, counted, percent};

const NAME_CHARS: usize = 64;

/// `It is more common in runs under v2: 40 of 100 (40.0%), against 3 of 100 (3.0%) beside them.`
pub fn describe_concentration(concentration: &Concentration) -> String {
    let Concentration { segment, inside, outside, .. } = concentration;
    let others = match segment {
        Segment::Time { since: Some(_), until: None } => "before",
        Segment::Time { since: None, until: Some(_) } => "after",
        Segment::Time { .. } => "before and after",
        _ => "others of the same time",
    };
    format!(
        "It is more common in runs {}: {}, against {} {others}.",
        qualifier(segment),
        ratio(*inside),
        ratio(*outside)
    )
}

/// What follows "runs".
pub fn qualifier(segment: &Segment) -> String {
    match segment {
        Segment::Version(version) => format!("under {}", clip(version, NAME_CHARS)),
        Segment::Model(model) => format!("with the model {}", clip(model, NAME_CHARS)),
        Segment::Attribute { key, value } => {
            format!("with {} “{}”", clip(key, NAME_CHARS), clip(value, NAME_CHARS))
        }
        Segment::Time { since, until } => stretch(*since, *until).unwrap_or_default(),
    }
}

/// `since Tuesday 22 December (09:14 UTC)`
pub fn stretch(since: Option<DateTime<Utc>>, until: Option<DateTime<Utc>>) -> Option<String> {
    let moment = |time: DateTime<Utc>| time.format("%A %-d %B (%H:%M UTC)");
    match (since, until) {
        (Some(since), Some(until)) if since.date_naive() == until.date_naive() => {
            Some(format!("on {} to {} UTC", since.format("%A %-d %B from %H:%M"), until.format("%H:%M")))
        }
        (Some(since), Some(until)) => Some(format!("from {} to {}", moment(since), moment(until))),
        (Some(since), None) => Some(format!("since {}", moment(since))),
        (None, Some(until)) => Some(format!("until {}", moment(until))),
        (None, None) => None,
    }
}

/// `3 of 100 (3.0%)`, or `none of 100`
fn ratio(counts: Counts) -> String {
    match counts.hits {
        0 => format!("none of {}", count(counts.runs)),
        hits => format!("{} of {} ({})", count(hits), count(counts.runs), percent(counts.rate())),
    }
}

/// `8 users`, or `at least 8 users` where some runs name none.
pub fn users(known: u64, runs_without_user: u64) -> String {
    format!("{}{}", if runs_without_user > 0 { "at least " } else { "" }, counted(known, "user"))
}
