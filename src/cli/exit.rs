//! How a command that did its job ends. One that could not gives an error instead, and exits with 2.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    /// Status 0.
    Success,
    /// Status 1: a check or a gate said no.
    CheckFailed,
}
