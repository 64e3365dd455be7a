//! A text's digest, and its spelling in JSON.

use sha2::{Digest, Sha256};

/// SHA-256, in hex.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// The text as it stands between the quotes of a JSON string.
pub fn as_in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
