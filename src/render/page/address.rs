//! A view's URL. Every name travels as a query parameter, so any characters in it survive.

use std::fmt::{self, Display};

use chrono::{DateTime, Days, NaiveDate, NaiveTime, SecondsFormat, Utc};
use url::form_urlencoded;

use crate::analysis::versions::Version;
use crate::query::{Field, both, parse_field, term_for, without_terms_on};
use crate::render::layout::LinkTarget;

/// `from` and `to` are days, both included. `since` and `until` are times, as in the commands.
const DATES: [&str; 4] = ["from", "to", "since", "until"];
/// With the dates, these say which runs a view is about and in which order. They follow the reader through every link.
const SELECTION: [&str; 4] = ["where", "agent", "harness_version", "sort"];

#[derive(Clone)]
pub struct Address {
    path: &'static str,
    parameters: Vec<(String, String)>,
}

impl Address {
    pub fn of(path: &'static str) -> Self {
        Self { path, parameters: Vec::new() }
    }

    pub fn parse(path: &'static str, query: Option<&str>) -> Self {
        Self {
            path,
            parameters: form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect(),
        }
    }

    pub fn path(&self) -> &'static str {
        self.path
    }

    /// What follows the `?`.
    pub fn query_string(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(self.given()).finish()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Even with an empty value.
    pub fn has(&self, name: &str) -> bool {
        self.parameters.iter().any(|(key, _)| key == name)
    }

    /// An empty value, which a form sends for "any", counts as none.
    fn given(&self) -> impl Iterator<Item = &(String, String)> {
        self.parameters.iter().filter(|(_, value)| !value.is_empty())
    }

    pub fn with(&self, name: &str, value: impl Display) -> Self {
        self.with_optional(name, Some(value))
    }

    pub fn with_optional(&self, name: &str, value: Option<impl Display>) -> Self {
        let mut address = self.without(&[name]);
        address.parameters.extend(value.map(|value| (name.into(), value.to_string())));
        address
    }

    pub fn without(&self, names: &[&str]) -> Self {
        self.retaining(|name| !names.contains(&name))
    }

    fn retaining(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self {
            path: self.path,
            parameters: self.parameters.iter().filter(|(key, _)| keep(key)).cloned().collect(),
        }
    }

    /// The same parameters under another path.
    pub fn at(&self, path: &'static str) -> Self {
        Self { path, ..self.clone() }
    }

    /// Another view of the same runs.
    pub fn to(&self, path: &'static str) -> Self {
        self.retaining(|name| SELECTION.contains(&name) || DATES.contains(&name)).at(path)
    }

    pub fn has_dates(&self) -> bool {
        DATES.iter().any(|name| self.get(name).is_some())
    }

    pub fn at_any_time(&self) -> Self {
        self.without(&DATES)
    }

    pub fn on_days(&self, first: NaiveDate, last: NaiveDate) -> Self {
        self.at_any_time().with("from", first).with("to", last)
    }

    /// `until` is not included.
    pub fn between(&self, since: DateTime<Utc>, until: DateTime<Utc>) -> Self {
        if [since, until].iter().all(|time| time.time() == NaiveTime::MIN) {
            return self.on_days(since.date_naive(), until.date_naive() - Days::new(1));
        }
        let [since, until] = [since, until].map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        self.at_any_time().with("since", since).with("until", until)
    }

    /// Only the runs that also match a query.
    pub fn narrowed(&self, query: &str) -> Self {
        self.with("where", both(self.get("where").unwrap_or_default(), query))
    }

    /// The list of the selected runs that have this value of a field.
    pub fn runs_with(&self, field: &str, value: &str) -> Self {
        self.to("/runs").narrowed(&term_for(field, value))
    }

    pub fn run(&self, id: impl Display) -> Self {
        self.to("/run").with("id", id)
    }

    /// Among runs that are selected for a finding, its rate would always be 100%. So such terms stay behind.
    pub fn finding(&self, id: &str) -> Self {
        let query = self.get("where").map(|query| without_terms_on(query, &Field::Finding));
        self.to("/finding").with_optional("where", query.filter(|query| !query.is_empty())).with("id", id)
    }

    pub fn comparing(&self, baseline: &Version, candidate: &Version) -> Self {
        let address = self.to("/compare").with("agent", &candidate.agent);
        address.with("baseline", &baseline.harness_version).with("candidate", &candidate.harness_version)
    }

    /// The field whose values a comparison is of, unless that is the version.
    pub fn compared_field(&self) -> Option<&str> {
        self.get("by").filter(|name| parse_field(name) != Ok(Field::VERSION))
    }

    pub fn link(&self, target: &LinkTarget) -> String {
        let address = match target {
            LinkTarget::Finding { id } => self.finding(id),
            LinkTarget::Example { run_id, finding_id } => self.run(run_id).with("finding", finding_id),
            LinkTarget::Task { id } => self.at("/task").with("id", id),
            LinkTarget::Runs { query } => self.to("/runs").narrowed(query),
            LinkTarget::View(path) => self.to(path),
        };
        address.to_string()
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let query = self.query_string();
        write!(out, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
