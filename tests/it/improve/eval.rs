//! `tracemend eval`
