//! `/healthz`, and `/metrics`: the collector's own health, then the stored figures.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tracing::warn;

use super::connections::Connections;
use crate::analysis::metrics::Family;
use crate::collector::{Collector, Reason};
use crate::ingest::Ingest;
use crate::query::{Filter, Query};
use crate::render::prometheus;

#[derive(Clone)]
pub struct Sources {
    pub ingest: Arc<Ingest>,
    pub collector: Arc<Collector>,
    pub connections: Arc<Connections>,
    pub query: Query,
}

pub fn readiness(ingest: &Ingest) -> (StatusCode, &'static str) {
    if ingest.health().writable {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the store cannot be written\n")
    }
}

pub fn routes(sources: Sources) -> Router {
    Router::new().route("/metrics", get(metrics)).with_state(sources)
}

async fn metrics(State(sources): State<Sources>) -> Response {
    match tokio::task::spawn_blocking(move || sources.scrape()).await {
        Ok(text) => {
            ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

impl Sources {
    /// Health matters most when the store is in trouble, so a failed read costs only the stored figures.
    fn scrape(&self) -> String {
        let stored = self
            .query
            .metrics(&Filter::default())
            .inspect_err(|error| warn!("/metrics cannot read the store: {error:#}"));
        let readable = gauge(
            "tracemend_collector_store_readable",
            "1 if this scrape could read the store.",
            flag(stored.is_ok()),
        );
        let damaged = gauge(
            "tracemend_collector_store_damage",
            "Damaged or missing parts of the store that the figures leave out.",
            stored.is_ok().then(|| self.query.known_damage().len() as f64),
        );
        let families: Vec<_> =
            self.traffic().into_iter().chain(self.store()).chain([readable, damaged]).collect();
        prometheus::text(&families)
            + &stored.map(|stored| prometheus::text(&stored.families)).unwrap_or_default()
    }

    fn traffic(&self) -> [Family; 7] {
        let counts = self.collector.counts();
        let refused =
            Family::counter("tracemend_collector_requests_refused_total", "Requests refused whole.");
        let by_reason = Reason::ALL.iter().zip(counts.refused_requests);
        [
            counter(
                "tracemend_collector_spans_accepted_total",
                "Spans acknowledged, repeats included.",
                counts.accepted_spans as f64,
            ),
            counter(
                "tracemend_collector_spans_refused_total",
                "Spans refused for a bad id.",
                counts.refused_spans as f64,
            ),
            counter(
                "tracemend_collector_log_records_accepted_total",
                "Log records acknowledged.",
                counts.accepted_logs as f64,
            ),
            counter(
                "tracemend_collector_requests_accepted_total",
                "Requests that brought spans or logs.",
                counts.stored_requests as f64,
            ),
            by_reason.fold(refused, |family, (reason, count)| {
                family.with(&[("reason", reason.status().0)], count as f64)
            }),
            gauge(
                "tracemend_collector_queue_bytes",
                "Requests being received or stored.",
                self.collector.queued_bytes() as f64,
            ),
            gauge("tracemend_collector_connections", "Open connections.", self.connections.count() as f64),
        ]
    }

    fn store(&self) -> [Family; 8] {
        let health = self.ingest.health();
        [
            gauge(
                "tracemend_collector_writable",
                "0 after a failed write, until there is room for as much again.",
                flag(health.writable),
            ),
            counter("tracemend_collector_syncs_total", "Syncs of the write-ahead log.", health.syncs as f64),
            counter(
                "tracemend_collector_sync_seconds_total",
                "Time spent in those syncs.",
                health.sync_seconds,
            ),
            counter(
                "tracemend_collector_flush_failures_total",
                "Failed tries to write a segment.",
                health.flush_failures as f64,
            ),
            gauge(
                "tracemend_collector_log_bytes",
                "Acknowledged data that is not yet in a segment.",
                health.log_bytes as f64,
            ),
            gauge("tracemend_collector_segments", "This writer's Parquet files.", health.segments as f64),
            gauge("tracemend_collector_segment_bytes", "Their size.", health.segment_bytes as f64),
            gauge(
                "tracemend_collector_disk_free_bytes",
                "Free space where the log is.",
                health.disk_free_bytes.map(|bytes| bytes as f64),
            ),
        ]
    }
}

fn counter(name: &'static str, help: &'static str, value: f64) -> Family {
    Family::counter(name, help).with(&[], value)
}

fn gauge(name: &'static str, help: &'static str, value: impl Into<Option<f64>>) -> Family {
    Family::gauge(name, help).with(&[], value)
}

fn flag(value: bool) -> f64 {
    u8::from(value).into()
}
