//! `tracemend delete`
