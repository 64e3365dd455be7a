//! Named places at which tests make the store fail or crash. Other builds compile them away.

use std::io;

/// With `FAILPOINTS=name=return(crash)` the process dies here; with `name=return` the disk seems full.
pub fn reach(_name: &str) -> io::Result<()> {
    fail::fail_point!(_name, |how: Option<String>| match how.as_deref() {
        Some("crash") => std::process::abort(),
        _ => Err(io::ErrorKind::StorageFull.into()),
    });
    Ok(())
}
