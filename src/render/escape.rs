//! Keeps text from traces from steering a terminal, or from turning round the text beside it.

use std::borrow::Cow;

/// Makes text from a trace safe to print on one line: control and direction codes are spelled out.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_or_direction) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_control_or_direction(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// As [`escape_controls`], in JSON's own escapes. A JSON writer has already escaped the ASCII ones.
pub fn escape_controls_in_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_control_or_direction(c) && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn is_control_or_direction(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_for_a_terminal_keeps_its_value_and_loses_its_control_codes() {
        let json = serde_json::to_string_pretty(&["a\u{9b}\u{202e}\u{1b}\né"]).unwrap();
        assert_eq!(super::escape_controls_in_json(&json), "[\n  \"a\\u009b\\u202e\\u001b\\né\"\n]");
    }
}
