//! Scores on their way in.
