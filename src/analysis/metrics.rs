//! Figures for Prometheus and OTLP.
