//! What a view is asked, and what it answers.

use anyhow::Result;
use chrono::{Days, Local, NaiveDate, Utc};

use super::rankings::Rankings;
use crate::query::{Filter, Marks, parse_time, term_for};
use crate::render::page::{self, Address, View};
use crate::server::requests::{FilterText, query, required};
use crate::service::{Period, QuestionError, Service, VersionList};

pub struct ViewRequest<'a> {
    pub service: &'a Service,
    pub here: &'a Address,
    /// All the versions in the store, whatever is selected.
    pub versions: &'a VersionList,
    /// The store's stamp from before anything was read.
    pub stamp: &'a str,
    pub rankings: &'a Rankings,
    pub may_review: bool,
}

pub enum ViewResponse {
    Html(View),
    Text(String),
    Csv(Vec<u8>),
    Redirect(Address),
}

impl From<View> for ViewResponse {
    fn from(view: View) -> Self {
        Self::Html(view)
    }
}

/// The same selection in the terms of the search form, so that the form shows all that applies.
pub fn as_understood(asked: &Address) -> Address {
    let mut here = with_days(asked);
    if here.path() == "/runs" {
        for field in ["finding", "task", "failed"] {
            here = here.without(&[field]);
            if let Some(value) = asked.get(field).filter(|value| (field, *value) != ("failed", "false")) {
                here = here.narrowed(&term_for(field, value));
            }
        }
    }
    here
}

/// A week and whole dates become `from` and `to`. Those two go before `since` and `until`, and may come in either order.
fn with_days(asked: &Address) -> Address {
    if let Some(week) = asked.get("week").and_then(|week| Period::week(week, Local::now()).ok()) {
        return asked.without(&["week"]).between(week.since, week.until);
    }
    let date = |name| asked.get(name)?.parse::<NaiveDate>().ok();
    if let Some((from, to)) = date("from").zip(date("to")) {
        return asked.on_days(from.min(to), from.max(to));
    }
    let (first, last) = (date("since"), date("until").and_then(|until| until.pred_opt()));
    let selects_a_day = first.zip(last).is_none_or(|(first, last)| first <= last);
    let mut here = asked.clone();
    for (time, name, day) in [("since", "from", first), ("until", "to", last)] {
        if asked.get(name).is_some() {
            here = here.without(&[time]);
        } else if let Some(day) = day.filter(|_| selects_a_day) {
            here = here.without(&[time]).with(name, day);
        }
    }
    here
}

/// The selection of an address.
pub fn filter_of(here: &Address) -> Result<Filter> {
    if let Some(week) = here.get("week") {
        Period::week(week, Local::now()).map_err(|error| QuestionError::Invalid(error.to_string()))?;
    }
    let optional = |name| here.get(name).map(String::from);
    let text = FilterText {
        agent: optional("agent"),
        harness_version: optional("harness_version"),
        since: optional("since"),
        until: optional("until"),
        r#where: optional("where"),
    };
    let filter = text.parse()?;
    let midnight = |name: &str, days_later| {
        let Some(text) = here.get(name) else { return Ok(None) };
        let time = parse_time(text, Utc::now())
            .map_err(|error| QuestionError::Invalid(format!("{name}: {error}")))?;
        let day = time.date_naive().checked_add_days(Days::new(days_later));
        Ok::<_, QuestionError>(day.map(|day| day.and_time(Default::default()).and_utc()))
    };
    Ok(Filter {
        since: midnight("from", 0)?.or(filter.since),
        until: midnight("to", 1)?.or(filter.until),
        ..filter
    })
}

impl ViewRequest<'_> {
    pub fn filter(&self) -> Result<Filter> {
        filter_of(self.here)
    }

    /// A view that does not select by the query still shows, whatever its faults.
    pub fn marks(&self) -> Marks {
        Marks::of(query(self.optional("where")).ok().flatten().as_ref())
    }

    /// Its folder or URL, as a command needs it in any folder.
    pub fn store(&self) -> String {
        let location = self.service.location();
        std::fs::canonicalize(location).map_or(location.into(), |path| path.to_string_lossy().into_owned())
    }

    pub fn no_runs(&self, filter: &Filter, notes: &[String]) -> Result<ViewResponse> {
        let why = self.service.explain_no_runs(filter)?;
        Ok(page::notice(self.here, "No runs", &why).with_notes(notes).live().into())
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        self.here.get(name).map(String::from)
    }

    pub fn required(&self, name: &str) -> Result<String, QuestionError> {
        required(name, self.optional(name).unwrap_or_default())
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>, QuestionError> {
        let Some(text) = self.here.get(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(QuestionError::Invalid(format!("{name} must be a whole number, not {text:?}"))),
        }
    }

    /// Pages count from 1.
    pub fn page(&self) -> Result<usize, QuestionError> {
        Ok(self.number("page")?.unwrap_or(1))
    }
}
