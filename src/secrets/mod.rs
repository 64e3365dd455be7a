//! Finds the secrets in a text.
//!
//! A few secrets show by themselves, such as `ghp_…`. Most need two signs together: a sensitive name or place, and a
//! value that could be a secret there.
//!
//! ```text
//! password: str                   a type        stays
//! password = form["pw"]           code          stays
//! "password": "swordfish"         a literal     is a secret
//! "secret": "my-tls-cert"         plain words   stay, since `secret` has other meanings
//! the key is Zx81Qm4Lp0Vw7Ty2Kd9R random        is a secret, even beside a word as weak as `key`
//! ```
//!
//! Every byte of every span comes through here. So vectorised searches find the few places worth a look, and each
//! look reads a bounded stretch unless it finds a secret.

mod commands;
mod finder;
mod marker;
mod names;
mod nearby;
mod pairs;
mod scan;
mod secret;
mod tokens;
mod urls;
mod values;
mod words;

pub use self::finder::{SecretFinder, may_name_a_secret};
pub use self::marker::{MARKER_BYTES, MARKER_START, is_marker};
pub use self::names::{Secrecy, built_in_secrecy};
pub use self::scan::run_length;
pub use self::secret::Secret;
pub use self::values::secret_in_literal;
pub use self::words::is_stock_word;
