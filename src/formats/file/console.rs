//! Finds where a record of Python's console exporters starts, among a program's other output.
//!
//! ```text
//! Thinking...{                 the program's last line was not ended
//!     "name": "chat",
//!
//! app-1  | {                   Docker Compose, kubectl and CI put a margin before each line
//! app-1  |     "name": "chat",
//! ```

/// The second line of a span, and of a log record.
const FIRST_FIELDS: [&[u8]; 2] = [b"    \"name\": ", b"    \"body\": "];

/// What stands before each line of a record. Its digits may change, since it may hold the time.
pub struct Margin(Vec<u8>);

/// If `line` is a record's second, gives the record's margin. Its first was `before_brace` and `{`.
pub fn margin_of_record(before_brace: &[u8], line: &[u8]) -> Option<Margin> {
    let find = |field: &&[u8]| {
        memchr::memmem::find(&line[..line.len().min(before_brace.len() + field.len())], field)
    };
    let start = FIRST_FIELDS.iter().filter_map(find).min()?;
    let margin = Margin(line[..start].to_vec());
    // With a deeper indent, it is a field of some other object.
    let is_indent = start > 0 && margin.0.trim_ascii().is_empty();
    (!is_indent && margin.strip(before_brace).is_some()).then_some(margin)
}

impl Margin {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` for a line with another margin.
    pub fn strip<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let (margin, rest) = line.split_at_checked(self.0.len())?;
        let is_alike = |(a, b): (&u8, &u8)| a == b || (a.is_ascii_digit() && b.is_ascii_digit());
        margin.iter().zip(&self.0).all(is_alike).then_some(rest)
    }
}
