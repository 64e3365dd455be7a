//! The messages of the log and of a segment's index, generated from `proto/`.

include!(concat!(env!("OUT_DIR"), "/tracemend.store.v1.rs"));
