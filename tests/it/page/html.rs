//! Reads the served page without a browser.

use regex::Regex;

use super::address;
use crate::support::Serving;

#[track_caller]
pub fn page(serving: &Serving, address: &str) -> String {
    let reply = serving.get(address, &[]);
    assert_eq!(reply.status, 200, "{address}: {}", reply.text());
    reply.text()
}

/// What the first group of `pattern` matches, each time.
pub fn all(pattern: &str, html: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(html).map(|found| found[1].replace("&amp;", "&")).collect()
}

pub fn words(html: &str) -> String {
    Regex::new("<[^>]*>").unwrap().replace_all(html, "").replace("&quot;", "\"")
}

/// The address of the first link that has just this text.
#[track_caller]
pub fn link(html: &str, text: &str) -> String {
    let links = all(r#"(<a [^>]*href=".*?</a>)"#, html);
    let link = links.iter().find(|link| words(link) == text).unwrap_or_else(|| panic!("no {text} in {html}"));
    all(r##"href="([^"#]*)"##, link).remove(0)
}

pub fn listed_runs(html: &str) -> Vec<String> {
    all(r#"class="request" href="/run\?(?:[^"]*&amp;)?id=([^"&]+)"#, html)
}

/// The address of the view, as its search form has it.
pub fn own_address(html: &str) -> String {
    all(r#"name="on" value="([^"]*)""#, html).remove(0)
}

/// Sends these fields of the search form of the view at `on`.
#[track_caller]
pub fn submit(serving: &Serving, on: &str, fields: &[(&str, &str)]) -> String {
    page(serving, &address("/search", &[&[("on", on)], fields].concat()))
}

/// The id of the run that is open.
pub fn open_run(html: &str) -> String {
    all(r#"<dt>run</dt><dd><code>(.*?)</code>"#, html).remove(0)
}
