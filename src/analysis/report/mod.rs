//! One period against what came before.
