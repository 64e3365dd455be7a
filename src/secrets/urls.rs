//! What stands before the `@` of an address: `postgres://bob:…@db`, `https://…@github.com`, `bob:…@tcp(db)`.

use super::commands::user_and_password;
use super::marker::MARKER_START;
use super::scan::{ends_bare_value, skip_back_while, skip_while};
use super::secret::Secret;

pub fn find(text: &[u8], secrets: &mut Vec<Secret>) {
    let is_in_authority = |byte: u8| !ends_bare_value(byte) && byte != b'/';
    let mut from = 0;
    while let Some(offset) = memchr::memchr(b'@', &text[from..]) {
        let start = skip_back_while(text, from + offset, is_in_authority);
        from = skip_while(text, from + offset, is_in_authority);
        // A password may hold an `@` of its own.
        let at = skip_back_while(text, from, |byte| byte != b'@') - 1;
        let slashes = &text[skip_back_while(text, start, |byte| b"/\\".contains(&byte))..start];
        let follows_scheme = slashes.ends_with(b"/")
            && slashes.iter().filter(|&&byte| byte == b'/').count() == 2
            && text[..start - slashes.len()].ends_with(b":");
        let is_go_database = text[at..].starts_with(b"@tcp(") || text[at..].starts_with(b"@unix(");
        if text[start..].starts_with(MARKER_START.as_bytes()) {
            continue;
        }
        if follows_scheme {
            secrets.extend(user_and_password(text, start, at));
        } else if is_go_database {
            let colon = skip_while(&text[..at], start, |byte| byte != b':');
            secrets.extend(user_and_password(text, colon, at));
        }
    }
}
