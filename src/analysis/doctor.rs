//! What the traces lack.
