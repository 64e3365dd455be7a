//! The frame and style of every page.
