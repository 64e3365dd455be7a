//! The weekly report: as a page, as Markdown, for the terminal and for a chat channel.

mod blocks;
mod charts;
mod notices;
mod opening;
mod page;
pub mod releases;
mod sentences;
mod slack;
mod tables;

pub use self::blocks::{markdown, text};
pub use self::charts::{Axis, trends_of_selection};
pub use self::opening::summary;
pub use self::page::{body, page};
pub use self::sentences::title;
pub use self::slack::slack;
