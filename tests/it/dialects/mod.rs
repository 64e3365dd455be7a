//! Frameworks' traces and `doctor`.
