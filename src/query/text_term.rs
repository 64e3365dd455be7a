//! A term of a query that looks at what was said in a run.

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TextTerm {
    pub place: TextPlace,
    /// As typed, and never empty. It is sought in any letter case, and a `*` in it is a `*`.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TextPlace {
    /// What the user said in this run; not the instructions, nor the conversation's earlier messages.
    Input,
    /// What the agent said in this run.
    Output,
    /// The arguments of this run's tool calls.
    Arguments,
    /// Their results, and the errors that they ended in.
    Result,
    /// Any of those four.
    Anywhere,
}

/// A regular expression for a term's text. Phones turn one apostrophe into the other.
pub fn text_pattern(text: &str) -> String {
    regex::escape(text).replace(['\'', '’'], "['’]")
}
