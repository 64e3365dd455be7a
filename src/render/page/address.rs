//! A view's URL. Every name travels as a query parameter, so any characters in it survive.

use std::fmt::{self, Display};

use url::form_urlencoded;

use crate::analysis::versions::Version;
use crate::query::{Field, parse_field, quoted_if_needed};
use crate::render::layout::LinkTarget;

/// The parameters that say which runs a view is about. They follow the reader from view to view.
pub const SELECTION: [&str; 5] = ["where", "agent", "harness_version", "since", "until"];

/// The element at which a run opens.
pub(super) const FOCUS: &str = "focus";

#[derive(Clone)]
pub struct Address {
    pub(super) path: &'static str,
    pub(super) parameters: Vec<(String, String)>,
}

impl Address {
    pub fn of(path: &'static str) -> Self {
        Self { path, parameters: Vec::new() }
    }

    /// An empty value, which a form sends for "any", counts as none.
    pub fn parse(path: &'static str, query: Option<&str>) -> Self {
        let pairs = form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned();
        Self { path, parameters: pairs.filter(|(_, value)| !value.is_empty()).collect() }
    }

    pub fn path(&self) -> &'static str {
        self.path
    }

    /// What follows the `?`.
    pub fn query_string(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.parameters).finish()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn with(&self, name: &str, value: impl Display) -> Self {
        let mut address = self.without(&[name]);
        address.parameters.push((name.into(), value.to_string()));
        address
    }

    pub fn only(&self, names: &[&str]) -> Self {
        self.retaining(|name| names.contains(&name))
    }

    pub(super) fn without(&self, names: &[&str]) -> Self {
        self.retaining(|name| !names.contains(&name))
    }

    fn retaining(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self {
            path: self.path,
            parameters: self.parameters.iter().filter(|(key, _)| keep(key)).cloned().collect(),
        }
    }

    /// Another view of the same runs.
    pub(super) fn to(&self, path: &'static str) -> Self {
        Self { path, ..self.only(&SELECTION) }
    }

    pub fn comparing(&self, path: &'static str, baseline: &Version, candidate: &Version) -> Self {
        let address = self.to(path).without(&["harness_version"]).with("agent", &candidate.agent);
        address.with("baseline", &baseline.harness_version).with("candidate", &candidate.harness_version)
    }

    /// The field whose values a comparison is of, unless that is the version.
    pub fn compared_field(&self) -> Option<&str> {
        self.get("by").filter(|name| parse_field(name) != Ok(Field::VERSION))
    }

    /// The list of the runs that have just this value of a query's field.
    pub(super) fn runs_with(field: &str, value: &str) -> Self {
        Self::of("/runs").with("where", format!("{}:{}", quoted_if_needed(field), quoted_if_needed(value)))
    }

    pub(super) fn run(id: &str) -> Self {
        Self::of("/run").with("id", id)
    }

    /// A run's address, scrolled to the step that it opens.
    pub(super) fn focused(&self) -> String {
        format!("{self}#{FOCUS}")
    }

    pub fn link(&self, target: &LinkTarget) -> String {
        match target {
            LinkTarget::Finding { id } => self.to("/finding").with("id", id).to_string(),
            LinkTarget::Example { run_id, finding_id } => {
                Self::run(run_id).with("finding", finding_id).focused()
            }
            LinkTarget::Task { id } => Self { path: "/task", ..self.clone() }.with("id", id).to_string(),
        }
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let query = self.query_string();
        write!(out, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
