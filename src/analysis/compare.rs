//! Two harness versions, side by side.
