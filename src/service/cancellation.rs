//! Stopping work that nobody waits for any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::QuestionError;

/// A flag that the asker sets, and that the work looks at between its steps. Clones share it.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), QuestionError> {
        if self.0.load(Ordering::Relaxed) { Err(QuestionError::Cancelled) } else { Ok(()) }
    }
}
