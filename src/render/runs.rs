//! A list of runs.
