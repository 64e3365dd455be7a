//! Runs in groups, the report, and what the traces lack.

use anyhow::Result;
use chrono::Utc;

use super::request::{ViewRequest, ViewResponse};
use crate::render::page::{self, DEFAULT_GROUPING};
use crate::service::{DoctorQuestion, MIN_RUNS, Period, ReportQuestion, StatsQuestion};
use crate::tables::in_parallel;

pub fn stats(request: &ViewRequest) -> Result<ViewResponse> {
    let service = request.service;
    let by = request.here.get("by").unwrap_or(DEFAULT_GROUPING).into();
    let question = StatsQuestion { filter: request.filter()?, by, limit: None };
    if request.here.path() == "/stats.csv" {
        return Ok(ViewResponse::Csv(page::stats_csv(&service.stats(&question)?)?));
    }
    let (stats, own_fields) =
        in_parallel(|| service.stats(&question), || service.own_fields(&question.filter.without_query()));
    let stats = stats?;
    if stats.runs == 0 {
        return request.no_runs(&question.filter, &stats.notes);
    }
    Ok(page::stats(request.here, &stats, &own_fields?).with_notes(&stats.notes).into())
}

pub fn report(request: &ViewRequest) -> Result<ViewResponse> {
    let filter = request.filter()?;
    let Ok(period) = Period::between(filter.since, filter.until, Utc::now()) else {
        let why = "a report's period must begin before it ends, and without a last day it ends now";
        return Ok(page::notice(request.here, "No such period", why).into());
    };
    let mondays = request.service.weeks_with_runs(&filter)?;
    let report = request.service.report(&ReportQuestion { filter, period, min_runs: MIN_RUNS })?;
    Ok(page::report(request.here, &report, &mondays).into())
}

pub fn doctor(request: &ViewRequest) -> Result<ViewResponse> {
    let question = DoctorQuestion { filter: request.filter()?, check_files: false };
    let diagnosis = request.service.doctor(&question)?;
    if diagnosis.agents.is_empty() && diagnosis.refused.is_empty() {
        return request.no_runs(&question.filter, &diagnosis.notes);
    }
    Ok(page::doctor(request.here, &diagnosis, request.page()?).with_notes(&diagnosis.notes).into())
}
