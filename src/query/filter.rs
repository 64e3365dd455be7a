//! Which runs a question is about.

use chrono::{DateTime, Utc};
use polars::prelude::{Expr, Scalar, col, lit};

use super::field::Field;
use super::test::Test;
use super::time::nanoseconds_of;
use super::tree::{Query, Term};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub agent: Option<String>,
    pub harness_version: Option<String>,
    pub since: Option<DateTime<Utc>>,
    /// Exclusive.
    pub until: Option<DateTime<Utc>>,
    /// It needs single runs, so only the tables can apply it. The methods below go by the other four.
    pub query: Option<Query>,
}

impl Filter {
    /// The value, if the filter asks for nothing but one value of this column, as `user:u7` does.
    pub fn only_value_of(&self, column: &str) -> Option<&str> {
        let query = self
            .query
            .as_ref()
            .filter(|query| !query.has_negation() && self.without_query() == Self::default())?;
        match query.terms() {
            [Term::Field(Field::Column(name, _), Test::Equals { text, .. })] if *name == column => Some(text),
            _ => None,
        }
    }

    /// True for the selected rows of a table that has `agent`, `harness_version` and this column of start times.
    pub fn expression(&self, time_column: &str) -> Expr {
        let mut conditions = Vec::new();
        if let Some(agent) = &self.agent {
            conditions.push(col("agent").eq(lit(agent.as_str())));
        }
        if let Some(version) = &self.harness_version {
            conditions.push(col("harness_version").eq(lit(version.as_str())));
        }
        if let Some(since) = self.since {
            conditions.push(col(time_column).gt_eq(lit_u64(nanoseconds_of(since))));
        }
        if let Some(until) = self.until {
            conditions.push(col(time_column).lt(lit_u64(nanoseconds_of(until))));
        }
        conditions.into_iter().reduce(Expr::and).unwrap_or(lit(true))
    }

    /// The same test for a single run.
    pub fn selects(&self, agent: &str, harness_version: &str, start_ns: u64) -> bool {
        self.agent.as_ref().is_none_or(|wanted| agent == wanted)
            && self.harness_version.as_ref().is_none_or(|wanted| harness_version == wanted)
            && self.overlaps(start_ns, start_ns)
    }

    /// Whether some time from `first_ns` to `last_ns`, both included, is selected.
    pub fn overlaps(&self, first_ns: u64, last_ns: u64) -> bool {
        self.since.is_none_or(|since| last_ns >= nanoseconds_of(since))
            && self.until.is_none_or(|until| first_ns < nanoseconds_of(until))
    }

    /// `since` and `until`, where they are given.
    pub fn times(&self) -> Vec<DateTime<Utc>> {
        self.since.into_iter().chain(self.until).collect()
    }

    pub fn at_any_time(&self) -> Self {
        Self { since: None, until: None, ..self.clone() }
    }

    pub fn without_query(&self) -> Self {
        Self { query: None, ..self.clone() }
    }

    pub fn of_any_version(&self) -> Self {
        Self { harness_version: None, ..self.clone() }
    }
}

/// polars gives a plain `lit` the narrowest type that fits, or a signed one, and would then cast the whole column.
pub fn lit_u64(number: u64) -> Expr {
    lit(Scalar::from(number))
}
