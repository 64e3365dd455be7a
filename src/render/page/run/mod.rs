//! One run: as a transcript, as a waterfall, or within its conversation.

mod conversation;
mod entries;
mod facts;
mod frame;
mod review;
mod transcript;
mod waterfall;

pub use self::conversation::CONVERSATION_STEP_CHARS;
pub use self::frame::{RunPage, RunTab};
pub use self::review::{REVIEW_SCORE, ReviewRights};
