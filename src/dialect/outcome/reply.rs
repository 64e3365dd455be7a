//! What a model's last words say about the work.

use super::Closing;

pub fn closing(_text: &str) -> Option<Closing> {
    None
}
