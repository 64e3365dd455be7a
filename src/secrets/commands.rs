//! Flags that take a secret only in some programs: `-p` is a password to `sshpass`, and a port to `ssh`.

use super::names::Secrecy;
use super::scan::{Quote, ends_bare_value, skip_while};
use super::secret::Secret;

/// The start of each flag below, after a space or as an item of a list.
pub const FLAG_STARTS: &[&str] =
    &[" -u", " -p", " -P", " -a", " -b", " --user", "\"-u", "\"-p", "'-u", "'-p"];

/// The program is looked for this far before its flag.
const MAX_COMMAND_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum FlagValue {
    Password,
    /// MySQL's `-psecret`. After a space comes the database.
    GluedPassword,
    UserAndPassword,
    Cookies,
}

/// A part of the program's name or of its command, the flag, and what that takes.
const FLAGS: [(&str, &str, FlagValue); 14] = [
    ("curl", "-u", FlagValue::UserAndPassword),
    ("curl", "--user", FlagValue::UserAndPassword),
    ("curl", "-b", FlagValue::Cookies),
    ("http ", "-a", FlagValue::UserAndPassword),
    ("login", "-p", FlagValue::Password),
    ("sshpass", "-p", FlagValue::Password),
    ("mongo", "-p", FlagValue::Password),
    ("mysql", "-p", FlagValue::GluedPassword),
    ("mariadb", "-p", FlagValue::GluedPassword),
    ("redis-cli", "-a", FlagValue::Password),
    ("sqlcmd", "-P", FlagValue::Password),
    ("mosquitto_", "-P", FlagValue::Password),
    ("zip", "-P", FlagValue::Password),
    ("7z", "-p", FlagValue::GluedPassword),
];

pub fn secret_after_flag(text: &[u8], flag_start: usize) -> Option<Secret> {
    let command = command_before(text, flag_start);
    let (_, flag, flag_value) = FLAGS.into_iter().find(|(program, flag, _)| {
        text[flag_start..].starts_with(flag.as_bytes())
            && memchr::memmem::find(command, program.as_bytes()).is_some()
    })?;
    let flag_end = flag_start + flag.len();
    let mut start = flag_end;
    // In a list, the flag's own quote and a comma come first.
    let is_list_item = text[flag_start - 1] != b' ';
    let item_quote = if is_list_item { Quote::at(text, flag_end) } else { None };
    if flag_value != FlagValue::GluedPassword {
        start += item_quote.map_or(0, Quote::length);
        start = skip_while(text, start, |byte| b" ,=".contains(&byte));
    }
    let is_longer_flag = start == flag_end && flag.starts_with("--");
    let quote = Quote::at(text, start);
    if item_quote.is_some() && quote != item_quote {
        return None;
    }
    start += quote.map_or(0, Quote::length);
    let end = skip_while(text, start, |byte| !ends_bare_value(byte));
    let value = &text[start..end];
    if is_longer_flag || value.first().is_none_or(|first| b"-,:]}".contains(first)) {
        return None;
    }
    match flag_value {
        FlagValue::UserAndPassword => user_and_password(text, start, end),
        FlagValue::Cookies => {
            (value.contains(&b'=') && Secrecy::Likely.makes_secret(value, true)).then(|| (start..end).into())
        }
        FlagValue::Password | FlagValue::GluedPassword => {
            let is_port = value
                .split(|&byte| byte == b':')
                .all(|part| part.len() <= 5 && part.iter().all(u8::is_ascii_digit));
            (!is_port && Secrecy::Certain.makes_secret(value, true)).then(|| (start..end).into())
        }
    }
}

/// The secret in `user:password`. Some APIs take their key as the user, with no password.
pub fn user_and_password(text: &[u8], start: usize, end: usize) -> Option<Secret> {
    let user_end = skip_while(&text[..end], start, |byte| byte != b':');
    let password = end.min(user_end + 1)..end;
    if Secrecy::Likely.makes_secret(&text[start..user_end], true) && user_end - start >= 20 {
        return Some((start..if password.is_empty() { user_end } else { end }).into());
    }
    Secrecy::Certain.makes_secret(&text[password.clone()], true).then(|| password.into())
}

/// The text back to the start of the command. A line that ends in a backslash goes on.
fn command_before(text: &[u8], at: usize) -> &[u8] {
    let earlier = &text[at.saturating_sub(MAX_COMMAND_BYTES)..at];
    let starts_command = |start: &usize| match earlier[..*start] {
        [.., b'\\', b'\n'] | [.., b'\\', b'\\', b'n'] => false,
        [.., b'\n' | b'|'] | [.., b'\\', b'n'] | [.., b'&', b'&'] | [.., b';', b' '] => true,
        _ => false,
    };
    &earlier[(0..=earlier.len()).rfind(starts_command).unwrap_or(0)..]
}
