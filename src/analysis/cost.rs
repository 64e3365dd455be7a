//! What each run cost, at the user's prices.

use anyhow::Result;
use polars::prelude::*;

use crate::config::Prices;
use crate::tables::joins::join_in_order;
use crate::tables::{Row, RunTables, columns, values_of};
use crate::text::Name;

/// For a million tokens.
#[derive(Default)]
struct PriceRow {
    model: Name,
    input: f64,
    cached_input: f64,
    cache_write: f64,
    output: f64,
}

columns!(PriceRow {
    "model" => model,
    "input_price" => input,
    "cached_input_price" => cached_input,
    "cache_write_price" => cache_write,
    "output_price" => output,
});

/// The columns `run` and `cost`. A run's cost is unknown unless every model that replied has a price and its tokens.
pub fn run_costs(tables: &RunTables, prices: &Prices) -> Result<DataFrame> {
    let price_row = |model: Name| {
        let price = prices.of(&model)?;
        Some(PriceRow {
            input: price.input.0,
            cached_input: price.cached_input.unwrap_or(price.input).0,
            cache_write: price.cache_write.unwrap_or(price.input).0,
            output: price.output.0,
            model,
        })
    };
    let price_rows: Vec<PriceRow> =
        models_that_replied(&tables.models)?.into_iter().filter_map(price_row).collect();
    let priced = join_in_order(
        replies(&tables.models),
        PriceRow::to_frame(&price_rows)?.lazy(),
        JoinType::Left,
        "model",
    );
    let by_run = priced
        .with_column(cost_of_tokens().alias("cost"))
        .group_by(["run"])
        .agg([col("cost").sum(), col("cost").null_count().alias("unknown_costs")]);

    let runs = tables.runs.select(["run", "llm_calls"])?.lazy();
    let is_known = col("llm_calls").is_not_null().and(col("unknown_costs").fill_null(lit(0)).eq(lit(0)));
    let cost = when(is_known).then(col("cost").fill_null(lit(0.0))).otherwise(lit(NULL));
    Ok(runs.left_join(by_run, "run", "run").select([col("run"), cost]).collect()?)
}

/// Of a row of `models` that has its prices. Cached and newly cached tokens are part of the input, at their own price.
fn cost_of_tokens() -> Expr {
    let tokens = |column: &str| col(column).cast(DataType::Float64);
    let at_most =
        |value: Expr, limit: Expr| when(value.clone().gt(limit.clone())).then(limit).otherwise(value);
    let input = tokens("input_tokens");
    let read = at_most(tokens("cached_input_tokens").fill_null(lit(0.0)), input.clone());
    let written = at_most(tokens("cache_write_tokens").fill_null(lit(0.0)), input.clone() - read.clone());
    let millionths = (input - read.clone() - written.clone()) * col("input_price")
        + read * col("cached_input_price")
        + written * col("cache_write_price")
        + tokens("output_tokens") * col("output_price");
    millionths / lit(1e6)
}

/// Among these rows of `models`. A model without a name is the empty text.
pub fn unpriced_models(models: &DataFrame, prices: &Prices) -> Result<Vec<Name>> {
    Ok(models_that_replied(models)?.into_iter().filter(|model| prices.of(model).is_none()).collect())
}

fn models_that_replied(models: &DataFrame) -> Result<Vec<Name>> {
    values_of(&replies(models).select([col("model").unique()]).collect()?, "model")
}

/// A model that never replied used no tokens, and needs no price.
fn replies(models: &DataFrame) -> LazyFrame {
    let replied = models.clone().lazy().filter(col("unanswered_calls").neq(col("calls")));
    replied.with_column(col("model").fill_null(lit("")))
}
