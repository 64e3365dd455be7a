//! Editors and agents that reach for what is not theirs.
