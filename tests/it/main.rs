//! End-to-end tests: each runs the built binary in a folder of its own. One target, because linking is slow.

mod alerts;
mod analysis;
mod attributes;
mod coding_agents;
mod collector;
mod delete;
mod detectors;
mod dialects;
mod files;
mod golden;
mod improve;
mod judge;
mod languages;
mod layers;
mod monday;
mod page;
mod queries;
mod released;
mod risk;
mod scores;
mod search;
mod store;
mod support;
