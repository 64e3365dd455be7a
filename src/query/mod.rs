//! What selects runs: a filter, the times in it, and the polars expression that it compiles to.

mod filter;
mod text_term;
mod time;

pub use self::filter::{Filter, lit_u64};
pub use self::text_term::{TextPlace, TextTerm};
pub use self::time::{DAY_NS, date_of, day_of, nanoseconds_of, parse_time, time_of};
