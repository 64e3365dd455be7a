//! Attributes, users and evaluations, as spans carry them.
