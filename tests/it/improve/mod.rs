//! The demo, editors and the gate.
