//! One span or log record to typed facts. Framework attribute names stop here.

mod facts;
mod outcome;

pub use self::{facts::*, outcome::*};
use crate::config::Config;
use crate::otlp::{InstrumentationScope, LogRecord, Resource, Span};

/// Raise this whenever a span could read differently: stored spans are then derived again.
pub const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Normaliser {}

impl Normaliser {
    pub fn new(_config: &Config, _key: DigestKey) -> Self {
        Self {}
    }

    /// Prepares for the spans and log records that share a resource and a scope.
    pub fn sender<'a>(&'a self, resource: &'a Resource, scope: &'a InstrumentationScope) -> Sender<'a> {
        Sender { resource, scope }
    }
}

pub struct Sender<'a> {
    resource: &'a Resource,
    scope: &'a InstrumentationScope,
}

impl Sender<'_> {
    pub fn span(&self, _span: &Span) -> Facts {
        Facts::default()
    }

    pub fn log(&self, _log: &LogRecord) -> Facts {
        Facts::default()
    }
}
