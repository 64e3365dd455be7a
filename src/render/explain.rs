//! What `explain` prints.
