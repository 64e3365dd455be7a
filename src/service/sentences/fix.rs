//! The answer to "did my fix work?".

use crate::analysis::findings::Share;
use crate::analysis::report::{FixHistory, FixVerdict};
use crate::service::answers::fix::{Fix, FixStatus};
use crate::service::wording::{count, counted, listed, moment, percent};

/// Why a finding's absence may not be what it seems.
pub enum Doubt<'a> {
    /// A version that acts in a new way can outvote the old one, whose runs then have the hits.
    ComparesTasks,
    ToolNotCalled(&'a str),
    ToolFailsAnew(&'a str),
    /// It had passed before the next version came.
    EndedByItself,
}

pub fn describe_fix(history: &FixHistory, doubt: Option<Doubt>) -> Fix {
    let FixHistory { version, .. } = history;
    let last_seen = format!("Last seen {}.", moment(history.last_seen));
    let quiet = format!("none of the {} after that day", counted(history.quiet_runs, "run"));
    let stopped = format!("It has stopped, and no new version gets the credit. {last_seen}");
    let (status, summary) = match (history.verdict, doubt) {
        (FixVerdict::Open { came_back, runs_needed, days_needed }, _) => {
            let back =
                came_back.map(|time| format!(" It came back on {}, after being fixed.", time.date_naive()));
            let seen =
                format!("{version} shows it {}.{} {last_seen}", rates(history), back.unwrap_or_default());
            let needs = [(runs_needed, "more run"), (days_needed, "more day")].into_iter();
            let needs =
                listed(needs.filter(|(needed, _)| *needed > 0).map(|(needed, noun)| counted(needed, noun)));
            let since = match history.quiet_runs {
                0 => String::new(),
                _ => format!(" It was in {quiet}, and would count as gone after {needs} without it."),
            };
            match runs_needed {
                0 => (FixStatus::TooEarly, format!("It is too early to tell. {seen}{since}")),
                _ => (FixStatus::Open, format!("It is not gone. {seen}{since}")),
            }
        }
        (_, Some(Doubt::ComparesTasks)) => (
            FixStatus::Unknown,
            format!(
                "This kind compares the runs of a task with each other, so its absence shows no fix. {last_seen}"
            ),
        ),
        (_, Some(Doubt::ToolNotCalled(tool))) => (
            FixStatus::Unknown,
            format!("{last_seen} But no stored run has called {tool} since, so no fix can show."),
        ),
        (_, Some(Doubt::ToolFailsAnew(tool))) => {
            (FixStatus::Open, format!("{last_seen} But {tool} has since begun to fail in another way."))
        }
        (FixVerdict::FixedByVersion, Some(Doubt::EndedByItself)) => (FixStatus::Stopped, stopped),
        (FixVerdict::Stopped, _) => (FixStatus::Stopped, format!("{stopped} It was in {quiet}.")),
        (FixVerdict::FixedByVersion, None) => {
            let older =
                if history.lingers { " An older version that shows it ran on beside the newer." } else { "" };
            let seen = format!("From {version} on, it was seen {}.", rates(history));
            (FixStatus::Fixed, format!("It is gone since {version}. {seen}{older}"))
        }
        (FixVerdict::Untested, _) if history.since_version.eligible_runs == 0 => (
            FixStatus::TooEarly,
            format!("It is too early to tell: no run from {version} on could be checked for it. {last_seen}"),
        ),
        (FixVerdict::Untested, _) => {
            let seen = format!("From {version} on, it was seen {}.", rates(history));
            let needs = "A fix needs more runs than that, or a larger share of the traffic.";
            (FixStatus::TooEarly, format!("It is too early to tell. {seen} {needs}"))
        }
    };
    Fix {
        status,
        version: (status == FixStatus::Fixed).then(|| version.clone()),
        summary,
        judged_version: version.clone(),
    }
}

/// `in none of 41 runs, against 11 of 59 (18.6%) under earlier versions`
fn rates(history: &FixHistory) -> String {
    let share = |share: Share, all: String| match share.rate.rate.filter(|_| share.runs > 0) {
        Some(rate) => format!("{} of {all} ({})", count(share.runs), percent(rate)),
        None => format!("none of {all}"),
    };
    let (now, before) = (history.since_version, history.before_version);
    let now = format!("in {}", share(now, counted(now.eligible_runs, "run")));
    if before.eligible_runs == 0 {
        return now;
    }
    let rates =
        format!("{now}, against {} under earlier versions", share(before, count(before.eligible_runs)));
    // An edit may cut a loop short, and leave it in as many runs.
    let sides = [history.since_version, before];
    if sides.iter().all(|it| it.runs > 0) && sides.iter().any(|it| it.occurrences > it.runs) {
        let [now, before] = sides.map(|it| it.occurrences as f64 / it.runs as f64);
        return format!("{rates}; such a run has {now:.1} occurrences, against {before:.1}");
    }
    rates
}
