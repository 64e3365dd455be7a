//! Collect AI agents' traces, find what keeps going wrong, and test a fix on held-out tasks.
//!
//! The product is the `tracemend` binary; this library only exposes its entry point.
//! `ARCHITECTURE.md` describes the modules.

mod alert;
mod analysis;
mod classify;
mod cli;
mod collector;
mod config;
mod demo;
mod detect;
mod dialect;
mod formats;
mod improve;
mod ingest;
mod json;
mod judge;
mod llm;
mod otlp;
mod prices;
mod query;
mod render;
mod retention;
mod run;
mod score;
mod search;
mod secrets;
mod server;
mod service;
mod stats;
mod store;
mod tables;
mod text;
mod value;

pub use cli::main;
