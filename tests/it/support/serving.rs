//! A running `serve`.
