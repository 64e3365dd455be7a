//! Detectors, from traces to findings.
