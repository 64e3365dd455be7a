//! Tables and escaping for Markdown.
