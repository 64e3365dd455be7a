//! One span or log record to typed facts. Framework attribute names stop here.
//!
//! ```text
//!        conventions/                  derive
//! span ───────────────▶ SpanFields ─┬──────────▶ Facts      digests and outcomes, for the store
//!                                   └──────────▶ SpanText   words, for people
//! ```
//!
//! A convention knows which attribute means what, and leaves the content unread. `messages` and `payload` take
//! that content apart, and `classify` judges it. [`Normaliser`] is the way in.

mod attachment;
mod attribute_keys;
mod attributes;
mod billing;
mod coding_agents;
mod connection;
mod content_keys;
mod control;
mod conventions;
mod cost;
mod defaults;
mod derive;
mod digest;
mod ending;
mod evaluation;
mod event_score;
mod exchange;
mod facts;
mod fields;
mod finish;
mod harness;
mod ids;
mod labels;
mod messages;
mod normaliser;
mod origin;
mod payload;
mod run_attributes;
mod scalar;
mod session;
mod span_text;
mod tool_hints;
mod truth;
mod usage;
mod user;

pub use self::attribute_keys::KeptKeys;
pub use self::billing::Billing;
pub use self::coding_agents::is_session_event;
pub use self::content_keys::{AttributeText, SpanSide};
pub use self::control::Control;
pub use self::digest::{Digest, DigestKey, is_stand_in};
pub use self::evaluation::{Evaluation, Grade};
pub use self::event_score::EventScore;
pub use self::exchange::{ToolAnswer, ToolExchange, ToolRequest};
pub use self::facts::{Facts, SpanDetail};
pub use self::finish::FinishReason;
pub use self::ids::{MAX_IDS, SpanIds};
pub use self::labels::{
    IdSearch, Labels, Mapped, Nesting, ReplyLink, Role, TaskResult, Transport, VersionSource,
};
pub use self::normaliser::{Normaliser, Sender};
pub use self::origin::{Convention, Framework, Origin};
pub use self::run_attributes::RunAttributes;
pub use self::session::{EventPlace, SessionLabels, SessionPart, trace_of_events};
pub use self::span_text::SpanText;
pub use self::usage::Tokens;

/// Raise this whenever a span could read, or a run be assembled, differently: stored spans are then
/// derived again. A test in `ingest/known_facts.rs` fails when facts change and this does not.
pub const VERSION: u32 = 9;
