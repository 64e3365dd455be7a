//! A file's text without its secrets, and the way back.
//!
//! ```text
//! the file     client = Client(api_key="sk-4f9…", timeout=5)
//! shown        client = Client(api_key="[hidden:1]", timeout=5)
//! edited       client = Client(api_key="[hidden:1]", timeout=30)
//! restored     client = Client(api_key="sk-4f9…", timeout=30)
//! ```
//!
//! Masking says only what a text becomes. So the places of the secrets are found by comparing the two, and all that is
//! shown is also in the masked text.

use similar::{Algorithm, DiffTag};

use crate::secrets::MARKER_START;

const PLACEHOLDER_START: &str = "[hidden:";
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Default)]
pub struct MaskedText {
    pub shown: String,
    /// Each placeholder, and what it stands for.
    hidden: Vec<(String, String)>,
    has_byte_order_mark: bool,
}

impl MaskedText {
    pub fn new(original: &str, mask: impl Fn(&str) -> String) -> Self {
        let mut text = Self { has_byte_order_mark: original.starts_with(BYTE_ORDER_MARK), ..Self::default() };
        let original = original.strip_prefix(BYTE_ORDER_MARK).unwrap_or(original);
        let masked = mask(original);
        let old: Vec<&str> = original.split_inclusive('\n').collect();
        let new: Vec<&str> = masked.split_inclusive('\n').collect();
        let mut unused =
            (1..).map(|n| format!("{PLACEHOLDER_START}{n}]")).filter(|it| !original.contains(it));
        for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (old, new) = (&old[change.old_range()], &new[change.new_range()]);
            if change.tag() == DiffTag::Equal {
                text.shown += &old.concat();
            } else if old.len() == new.len() {
                for (old, new) in old.iter().zip(new) {
                    text.push_hiding_difference(old, new, unused.next().unwrap_or_default());
                }
            } else {
                text.push_hiding_difference(&old.concat(), &new.concat(), unused.next().unwrap_or_default());
            }
        }
        text
    }

    /// Hides all from the first difference to the last.
    fn push_hiding_difference(&mut self, original: &str, masked: &str, placeholder: String) {
        let start = shared_bytes(original.chars(), masked.chars());
        let end =
            original.len() - shared_bytes(original[start..].chars().rev(), masked[start..].chars().rev());
        self.shown.extend([&original[..start], &placeholder, &original[end..]]);
        self.hidden.push((placeholder, original[start..end].to_owned()));
    }

    /// Puts the secrets back into an edited [`Self::shown`]. An error completes the sentence "The editor …".
    pub fn restore(&self, edited: &str, file: &str) -> Result<String, String> {
        for (placeholder, _) in &self.hidden {
            if edited.matches(placeholder).count() != 1 {
                return Err(format!(
                    "removed or repeated {placeholder}, which stands for a secret in {file}"
                ));
            }
        }
        for marker in [PLACEHOLDER_START, MARKER_START, "[secret]"] {
            if edited.matches(marker).count() > self.shown.matches(marker).count() {
                return Err(format!("wrote the marker of a masked value into {file}"));
            }
        }
        let mut restored = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" }.to_owned() + edited;
        for (placeholder, secret) in &self.hidden {
            restored = restored.replace(placeholder, secret);
        }
        Ok(restored)
    }
}

fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn mask(text: &str) -> String {
        text.replace("BEGIN\nkéy\nEND", "[masked:0]").replace("hunter2", "[secret]")
    }

    #[test]
    fn no_secret_is_shown_and_every_byte_comes_back() {
        let pieces = [
            "hunter2",
            "BEGIN\nkéy\nEND",
            "\n",
            "\n",
            "\r\n",
            "é",
            "[",
            "]",
            "[secret]",
            "[hidden:1]",
            "\u{feff}",
        ];
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..2000 {
            let length = random.random_range(0..14);
            let original: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let text = MaskedText::new(&original, mask);
            assert!(!text.shown.contains("hunter") && !text.shown.contains("kéy"), "{original:?}");
            assert_eq!(text.restore(&format!("{}!", text.shown), "a").unwrap(), original + "!");
        }
    }

    #[test]
    fn an_edit_can_neither_drop_a_secret_nor_copy_it_nor_write_a_marker() {
        let text = MaskedText::new("key=hunter2 n=1\n", mask);
        assert_eq!(text.shown, "key=[hidden:1] n=1\n");
        for edited in
            ["key=[secret]", "", "[hidden:1] [hidden:1]", "[hidden:1] [hidden:2]", "[hidden:1] [masked:0]"]
        {
            assert!(text.restore(edited, "a").is_err(), "{edited}");
        }
    }
}
