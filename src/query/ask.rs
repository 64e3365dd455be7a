//! The questions that commands, the page and the APIs share.
