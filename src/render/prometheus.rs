//! Metric families in the Prometheus text format, version 0.0.4.

use crate::analysis::metrics::{Family, FamilyKind, Series};

pub fn text(families: &[Family]) -> String {
    let mut text = String::new();
    for Family { name, help, kind, series } in families.iter().filter(|family| !family.series.is_empty()) {
        let type_name = match kind {
            FamilyKind::Gauge => "gauge",
            FamilyKind::Counter => "counter",
            FamilyKind::Histogram => "histogram",
        };
        text += &format!("# HELP {name} {help}\n# TYPE {name} {type_name}\n");
        text.extend(series.iter().map(|series| match kind {
            FamilyKind::Histogram => histogram(name, series),
            _ => line(name, &series.labels, series.value),
        }));
    }
    text
}

fn histogram(name: &str, series: &Series) -> String {
    let mut text = String::new();
    let mut count = 0;
    for &(bound, own) in &series.buckets {
        count += own;
        let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
        text +=
            &line(&format!("{name}_bucket"), &[&series.labels[..], &[("le", bound)]].concat(), count as f64);
    }
    text + &line(&format!("{name}_sum"), &series.labels, series.value)
        + &line(&format!("{name}_count"), &series.labels, count as f64)
}

fn line(name: &str, labels: &[(&str, String)], value: f64) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let pairs: Vec<String> =
        labels.iter().map(|(label, text)| format!("{label}=\"{}\"", escaped(text))).collect();
    if pairs.is_empty() {
        format!("{name} {value}\n")
    } else {
        format!("{name}{{{}}} {value}\n", pairs.join(","))
    }
}
