//! Metric families as an OTLP request, under the names that Prometheus sees.

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Gauge, Histogram, HistogramDataPoint, Metric, NumberDataPoint, ResourceMetrics,
    ScopeMetrics,
};

use crate::analysis::metrics::{Family, FamilyKind, Series};
use crate::otlp::{AnyValue, InstrumentationScope, KeyValue, Resource, any_value};

/// The figures cover the time from `start_ns` to `now_ns`.
pub fn request(families: &[Family], start_ns: u64, now_ns: u64) -> ExportMetricsServiceRequest {
    let name = env!("CARGO_PKG_NAME");
    let version = env!("CARGO_PKG_VERSION");
    let scope = ScopeMetrics {
        scope: Some(InstrumentationScope {
            name: name.into(),
            version: version.into(),
            ..Default::default()
        }),
        metrics: families.iter().map(|family| metric(family, start_ns.min(now_ns), now_ns)).collect(),
        ..Default::default()
    };
    let resource = Some(Resource { attributes: vec![attribute("service.name", name)], ..Default::default() });
    ExportMetricsServiceRequest {
        resource_metrics: vec![ResourceMetrics {
            resource,
            scope_metrics: vec![scope],
            ..Default::default()
        }],
    }
}

fn metric(family: &Family, start_time_unix_nano: u64, time_unix_nano: u64) -> Metric {
    let attributes = |series: &Series| series.labels.iter().map(|(key, text)| attribute(key, text)).collect();
    let number = |series: &Series| NumberDataPoint {
        attributes: attributes(series),
        time_unix_nano,
        value: Some(Value::AsDouble(series.value)),
        ..Default::default()
    };
    let histogram = |series: &Series| HistogramDataPoint {
        attributes: attributes(series),
        start_time_unix_nano,
        time_unix_nano,
        count: series.buckets.iter().map(|&(_, count)| count).sum(),
        sum: Some(series.value),
        bucket_counts: series.buckets.iter().map(|&(_, count)| count).collect(),
        explicit_bounds: series
            .buckets
            .iter()
            .map(|&(bound, _)| bound)
            .filter(|bound| bound.is_finite())
            .collect(),
        ..Default::default()
    };
    let data = if family.kind == FamilyKind::Histogram {
        Data::Histogram(Histogram {
            data_points: family.series.iter().map(histogram).collect(),
            aggregation_temporality: AggregationTemporality::Cumulative.into(),
        })
    } else {
        Data::Gauge(Gauge { data_points: family.series.iter().map(number).collect() })
    };
    let unit = if family.name.ends_with("_seconds") { "s" } else { "" };
    Metric {
        name: family.name.into(),
        description: family.help.into(),
        unit: unit.into(),
        data: Some(data),
        ..Default::default()
    }
}

fn attribute(key: &str, text: &str) -> KeyValue {
    let value = Some(AnyValue { value: Some(any_value::Value::StringValue(text.into())) });
    KeyValue { key: key.into(), value, ..Default::default() }
}
