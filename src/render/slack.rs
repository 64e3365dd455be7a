//! Messages for Slack's incoming webhooks.
//!
//! Text from traces goes only into `plain_text` blocks, where it can neither format, link nor notify.

use serde_json::{Value, json};

use super::escape::escape_controls;
use crate::service::wording::clip;

/// Slack's limits, in characters.
const HEADER_LIMIT: usize = 150;
pub const SECTION_LIMIT: usize = 3000;

/// `notification` is what a phone shows.
pub fn message(notification: &str, blocks: Vec<Value>) -> Value {
    json!({ "text": escape(notification, SECTION_LIMIT), "mrkdwn": false, "unfurl_links": false, "blocks": blocks })
}

pub fn header(text: &str) -> Value {
    plain_block("header", escape(&text.replace('\n', " "), HEADER_LIMIT))
}

pub fn section(text: &str) -> Value {
    plain_block("section", escape(text, SECTION_LIMIT))
}

/// An address's names are percent-encoded, so they cannot end the link. `None` if it is too long to send.
pub fn link(address: &str) -> Option<Value> {
    let link = format!("<{}|Open in tracemend>", address.replace('&', "&amp;"));
    (link.len() <= SECTION_LIMIT)
        .then(|| json!({ "type": "section", "text": { "type": "mrkdwn", "text": link, "verbatim": true } }))
}

fn plain_block(kind: &str, text: String) -> Value {
    json!({ "type": kind, "text": { "type": "plain_text", "text": text, "emoji": false } })
}

/// Slack reads `<!channel>` and `<url|label>` as commands. The result has at most `limit` characters.
fn escape(text: &str, limit: usize) -> String {
    let lines: Vec<_> = text.lines().map(escape_controls).collect();
    clip(&lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), limit)
        .into_owned()
}
