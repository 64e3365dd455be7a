//! Grouping a rollup's rows by any of their keys.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use anyhow::Result;
use polars::prelude::*;

use super::nested::Nested;
use super::schema::{CauseChain, CauseRow, EXAMPLES, ExampleRow, RollupTables};
use super::sums::{ExampleRun, FindingKey, FindingSums, KindSums, RunSums, ScoreSums};
use crate::query::Filter;
use crate::tables::columns::{Row, values_of};
use crate::tables::schema::unpriced_models_in;
use crate::text::Name;

/// Sums of runs by day, agent and version, ready to be narrowed and grouped further.
///
/// A grouping's key `K` is a struct that names the columns to group by, or `()` for one sum of everything.
#[derive(Clone)]
pub struct Rollup(RollupTables<LazyFrame>);

impl Rollup {
    pub fn new(tables: &RollupTables) -> Self {
        Self(tables.map(|table| table.clone().lazy()))
    }

    /// Applies the same step to each table. It can use the columns that they all have.
    pub fn with(&self, step: impl Fn(LazyFrame) -> LazyFrame) -> Self {
        Self(self.0.map(|table| step(table.clone())))
    }

    pub fn keep(&self, condition: Expr) -> Self {
        self.with(|table| table.filter(condition.clone()))
    }

    /// The rollup must have been cut at the filter's times, or they take or leave whole days. Its query plays no part.
    pub fn select(&self, filter: &Filter) -> Self {
        if filter.without_query() == Filter::default() {
            self.clone()
        } else {
            self.keep(filter.expression("at_ns"))
        }
    }

    /// Only the runs whose spans are still in the store.
    pub fn stored_runs(&self) -> Self {
        self.keep(col("is_pruned").not())
    }

    /// Every run that the store has or had, once.
    pub fn with_pruned_runs(&self) -> Self {
        self.keep(col("is_resent").not())
    }

    /// `S` is [`RunSums`], or any row that has some of its columns.
    pub fn runs_by<K: Row + Ord, S: Row>(&self) -> Result<BTreeMap<K, S>> {
        let sums = add_up(self.0.runs.clone(), K::column_names(), S::column_names()).collect()?;
        Ok(K::from_frame(&sums)?.into_iter().zip(S::from_frame(&sums)?).collect())
    }

    pub fn all_runs(&self) -> Result<RunSums> {
        Ok(self.runs_by::<(), RunSums>()?.remove(&()).unwrap_or_default())
    }

    /// By the key, and then by the kind's name. A kind that could judge none of a group's runs is absent.
    pub fn kinds_by<K: Row + Hash + Eq>(&self) -> Result<Nested<K, Name, KindSums>> {
        let keys = [K::column_names(), vec!["kind".into()]].concat();
        let sums = add_up(self.0.kinds.clone(), keys, KindSums::column_names()).collect()?;
        let kinds = values_of::<Name>(&sums, "kind")?;
        Ok(Nested::of(K::from_frame(&sums)?, kinds, KindSums::from_frame(&sums)?))
    }

    /// By the key, and then by the score's name.
    pub fn scores_by<K: Row + Hash + Eq>(&self) -> Result<Nested<K, Name, ScoreSums>> {
        let keys = [K::column_names(), vec!["score".into()]].concat();
        let sums = add_up(self.0.scores.clone(), keys, ScoreSums::column_names()).collect()?;
        Ok(Nested::of(K::from_frame(&sums)?, values_of(&sums, "score")?, ScoreSums::from_frame(&sums)?))
    }

    /// The models that have no price, in the stored runs.
    pub fn unpriced_models(&self) -> Result<BTreeSet<Name>> {
        unpriced_models_in(&self.0.unpriced.clone().select([col("unpriced_models")]).collect()?)
    }

    pub fn findings(&self) -> Result<BTreeMap<FindingKey, FindingSums>> {
        let sums = add_up(self.0.findings.clone(), FindingKey::column_names(), FindingSums::column_names())
            .collect()?;
        Ok(FindingKey::from_frame(&sums)?.into_iter().zip(FindingSums::from_frame(&sums)?).collect())
    }

    /// By the finding's id, and then by the key.
    pub fn findings_by<K: Row + Ord>(&self) -> Result<Nested<Name, K, FindingSums>> {
        let keys = [K::column_names(), vec!["finding_id".into()]].concat();
        let sums = add_up(self.0.findings.clone(), keys, FindingSums::column_names()).collect()?;
        let ids = values_of::<Name>(&sums, "finding_id")?;
        Ok(Nested::of(ids, K::from_frame(&sums)?, FindingSums::from_frame(&sums)?))
    }

    /// By the finding's id and then by the key, the newest runs that show it, newest first.
    pub fn examples_by<K: Row + Ord>(&self) -> Result<Nested<Name, K, Vec<ExampleRun>>> {
        let keys = [K::column_names(), vec!["finding_id".into()]].concat();
        let newest = newest_examples(self.0.examples.clone(), keys).collect()?;
        let (mut ids, mut keys, mut examples) = (Vec::new(), Vec::new(), Vec::<Vec<ExampleRun>>::new());
        // The rows of one group follow each other.
        for (key, row) in K::from_frame(&newest)?.into_iter().zip(ExampleRow::from_frame(&newest)?) {
            match examples.last_mut() {
                Some(of_group) if ids.last() == Some(&row.finding_id) && keys.last() == Some(&key) => {
                    of_group.push(row.example);
                }
                _ => {
                    ids.push(row.finding_id);
                    keys.push(key);
                    examples.push(vec![row.example]);
                }
            }
        }
        Ok(Nested::of(ids, keys, examples))
    }

    /// By a finding's id, and then by the chain: its runs.
    pub fn chains(&self) -> Result<Nested<Name, CauseChain, u64>> {
        let (mut ids, mut chains, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for (_, row) in self.chains_by::<()>()? {
            ids.push(row.finding_id);
            chains.push(row.chain);
            runs.push(row.runs);
        }
        Ok(Nested::of(ids, chains, runs))
    }

    pub(super) fn chains_by<K: Row>(&self) -> Result<impl Iterator<Item = (K, CauseRow)> + use<K>> {
        let keys = [K::column_names(), ["finding_id", "causes", "harms"].map(String::from).to_vec()].concat();
        let sums = add_up(self.0.causes.clone(), keys, vec!["runs".into()]).collect()?;
        Ok(K::from_frame(&sums)?.into_iter().zip(CauseRow::from_frame(&sums)?))
    }

    /// The same, but `kinds` has only the kinds that have a finding. That is all that a finding's rates need, and with
    /// thousands of versions most of the work is in the other kinds' rows.
    pub fn without_silent_kinds(&self) -> Result<Self> {
        let fired = self.0.findings.clone().select([col("kind").unique()]);
        let kinds = self.0.kinds.clone().inner_join(fired, "kind", "kind").collect()?;
        Ok(Self(RollupTables { kinds: kinds.lazy(), ..self.0.clone() }))
    }
}

/// Times keep their least or greatest value, and all other figures add up.
pub fn aggregates_for(figures: &[String]) -> Vec<Expr> {
    let aggregate = |name: &String| match name.as_str() {
        "at_ns" | "first_start_ns" => col(name).min(),
        "last_start_ns" => col(name).max(),
        _ => col(name).sum(),
    };
    figures.iter().map(aggregate).collect()
}

/// One row for each value of the keys.
pub fn add_up(table: LazyFrame, keys: Vec<String>, figures: Vec<String>) -> LazyFrame {
    let aggregates = aggregates_for(&figures);
    if keys.is_empty() {
        // Unlike a plain `select`, a constant key gives no row for an empty table.
        return table.with_column(lit(true).alias("all")).group_by(["all"]).agg(aggregates);
    }
    table.group_by(keys.iter().map(col).collect::<Vec<_>>()).agg(aggregates)
}

/// The newest rows for each value of the keys, newest first.
pub fn newest_examples(table: LazyFrame, keys: Vec<String>) -> LazyFrame {
    let newest_first = SortMultipleOptions::default().with_order_descending(true);
    let keys: Vec<Expr> = keys.iter().map(col).collect();
    table.sort(["start_ns", "run_id"], newest_first).group_by(keys).head(Some(EXAMPLES))
}
