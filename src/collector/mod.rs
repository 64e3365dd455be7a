//! The OTLP services and their limits.
