//! The files that the page loads. All are inside the binary.

use crate::render::html;

pub const ICON: &str = include_str!("icon.svg");

pub fn stylesheet() -> String {
    [html::STYLESHEET, include_str!("frame.css"), include_str!("lists.css"), include_str!("run.css")].concat()
}

/// One file, so that a view costs one request. Each script gets a block, in which its names stay its own.
pub fn script() -> String {
    let scripts = [
        include_str!("keys.js"),
        include_str!("live.js"),
        include_str!("place.js"),
        include_str!("review.js"),
        include_str!("search.js"),
    ];
    scripts.map(|script| format!("{{\n{script}}}\n")).concat()
}
