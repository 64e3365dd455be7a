//! The service's answers as the messages of `proto/query.proto`.
//!
//! Each message is written out in full, so a field that is added to the schema or renamed in an answer fails to compile.

mod comparison;
mod doctor;
mod findings;
mod groups;
mod problems;
mod releases;
mod report;
mod runs;
mod values;
