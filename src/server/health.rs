//! `/healthz`, and `/metrics`: the collector's own health, then the stored figures.

use std::sync::Arc;

use axum::Extension;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodFilter;
use tracing::warn;

use super::access::Permission;
use super::connections::Connections;
use super::routes::RouteBuilder;
use crate::analysis::metrics::Family;
use crate::collector::{Collector, Reason};
use crate::ingest::Ingest;
use crate::query::Filter;
use crate::render::prometheus;
use crate::service::{QuestionError, Service};

#[derive(Clone)]
pub struct CollectorHealth {
    pub ingest: Arc<Ingest>,
    pub collector: Arc<Collector>,
    pub connections: Arc<Connections>,
}

pub fn readiness(ingest: &Ingest) -> (StatusCode, &'static str) {
    if ingest.health().writable {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the store cannot be written\n")
    }
}

pub fn add_routes(routes: &mut RouteBuilder, health: CollectorHealth) {
    routes.add(Permission::Scrape, MethodFilter::GET, "/metrics", move |Extension(service)| {
        metrics(health, service)
    });
}

async fn metrics(health: CollectorHealth, service: Service) -> Response {
    match tokio::task::spawn_blocking(move || health.scrape(&service)).await {
        Ok(text) => {
            ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

impl CollectorHealth {
    /// Health matters most when the store is in trouble, so a failed read costs only the stored figures.
    fn scrape(&self, service: &Service) -> String {
        let stored = service.metrics(&Filter::default());
        if let Err(error) = &stored
            && !matches!(error.downcast_ref(), Some(QuestionError::Cancelled))
        {
            warn!("/metrics cannot read the store: {error:#}");
        }
        let readable = gauge(
            "tracemend_collector_store_readable",
            "1 if this scrape could read the store.",
            flag(stored.is_ok()),
        );
        let damaged = gauge(
            "tracemend_collector_store_damage",
            "Damaged or missing parts of the store that the figures leave out.",
            stored.is_ok().then(|| service.known_damage().len() as f64),
        );
        let mut families = Vec::from(self.traffic());
        families.extend(self.store());
        families.extend([readable, damaged]);
        if let Ok(stored) = stored {
            families.extend(stored.metrics);
        }
        prometheus::text(&families)
    }

    fn traffic(&self) -> [Family; 7] {
        let counts = self.collector.counts();
        let mut refused =
            Family::counter("tracemend_collector_requests_refused_total", "Requests refused whole.");
        for (reason, count) in Reason::ALL.iter().zip(counts.refused_requests) {
            refused = refused.with(&[("reason", reason.status().0)], count as f64);
        }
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
            refused,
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
